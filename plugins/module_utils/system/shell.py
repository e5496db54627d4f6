"""The one way to start a process: a command, or a script on this machine or in one of its guests."""

from __future__ import annotations

import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

MAX_OUTPUT = 64 * 2**20
_WATCH_EVERY = 0.25
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Ends a job's process group at the limit even if this module is killed, unless a line on the input calls that off.
# It waits beside the job, as a wrapper's delay would count as the job's: Rust's `timeout` looks only every 0.1 s.
# Opened for writing too, the pipe does not end with the module.
_LAST_RESORT = '({ read -rt "$0" <>/dev/fd/3 || kill -KILL 0; } &) 3<&0 &>/dev/null; exec "$@" </dev/null'

# Returns a reason to stop waiting, such as a guest that has died, or nothing.
Watch = Callable[[], str]
Variables = Mapping[str, str | float | Path]


class Failure(Exception):
    """A step failed for a reason that the user can be told."""


def tail(text: str, lines: int = 5) -> str:
    return "\n".join([line[:300] for line in text.splitlines() if line.strip()][-lines:])


class Done(NamedTuple):
    """A command that has ended. One that is not installed has the status 127."""

    status: int
    data: bytes
    err: str

    @property
    def out(self) -> str:
        return self.data.decode(errors="replace")


def environment() -> dict[str, str]:
    """For the system's own tools: found where root has them, in English, and with no questions."""
    # After every run of apt, Ubuntu's needrestart would restart other people's services.
    return {**os.environ, "LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1", "PATH": _PATH}


def attempt(
    *argv: str | Path,
    limit: float | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    log: IO[bytes] | None = None,
) -> Done:
    """Fails only at `limit`. `env` stands in for `environment()`, and `log` takes all output as it comes."""
    try:
        done = subprocess.run(
            argv,
            cwd=cwd,
            env=environment() if env is None else env,
            stdin=subprocess.DEVNULL,
            stdout=log or subprocess.PIPE,
            stderr=log or subprocess.PIPE,
            timeout=limit,
        )
    except FileNotFoundError as error:
        problem = f"{argv[0]} is not installed" if str(error.filename) == str(argv[0]) else str(error)
        if log:
            log.write(f"{problem}\n".encode())
        return Done(127, b"", problem)
    except subprocess.TimeoutExpired:
        raise Failure(f"{argv[0]} did not end within {limit:g} s") from None
    return Done(done.returncode, done.stdout or b"", (done.stderr or b"").decode(errors="replace"))


def run(*argv: str | Path, limit: float | None = None) -> str:
    """What a command prints that must succeed."""
    done = attempt(*argv, limit=limit)
    if done.status:
        raise Failure(f"`{' '.join(map(str, argv))}` failed:\n{tail(done.out + done.err, 12)}")
    return done.out


def succeeds(*argv: str | Path) -> bool:
    return not attempt(*argv).status


def output(*argv: str) -> str:
    """What a command on the caller's own path prints, or nothing if it does not run."""
    with suppress(OSError, Failure):
        return attempt(*argv, limit=60, env={**os.environ, "LC_ALL": "C"}).out
    return ""


def detach(work: Callable[[], object]) -> None:
    """Do this in a process that outlives the module."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            # Ansible waits for the module's own streams to close.
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nothing, stream)
            os.chdir("/")
            work()
    finally:
        os._exit(0)


class Job:
    """A running script. Its output goes to files, because a child that outlives it would hold a pipe open."""

    def __init__(self, argv: Sequence[str], limit: float) -> None:
        self._files = [_scratch(), _scratch()]
        self.limit, self.problem = limit, ""
        self.started = self.ended = time.time()
        self._deadline = time.monotonic() + limit
        self._process = subprocess.Popen(
            ["bash", "-c", _LAST_RESORT, f"{limit + 5:.3f}", *argv],
            stdin=subprocess.PIPE,
            stdout=self._files[0],
            stderr=self._files[1],
            env={"PATH": _PATH, "HOME": "/root"},
            cwd="/",
            start_new_session=True,
        )
        self.pid = self._process.pid

    def wait(self, watch: Watch | None = None) -> Job:
        """Afterwards `problem` says what went wrong, if anything did."""
        # A blocking wait, as Popen's wait with a time-out polls and would blur the end's time stamp.
        descriptor = os.pidfd_open(self._process.pid)
        try:
            while not select.select([descriptor], [], [], _WATCH_EVERY)[0]:
                self.problem = (watch() if watch else "") or self._excess()
                if self.problem:
                    with suppress(ProcessLookupError):
                        os.killpg(self._process.pid, signal.SIGKILL)
                    break
        finally:
            os.close(descriptor)
        _, waited, usage = os.wait4(self.pid, 0)
        self.ended, self.cpu_seconds = time.time(), usage.ru_utime + usage.ru_stime
        self.status = self._process.returncode = os.waitstatus_to_exitcode(waited)
        self._process.communicate(b"\n")
        self.problem = self.problem or self._too_long()
        self.data, errors = (_drain(file) for file in self._files)
        self.out, self.err = self.data.decode(errors="replace"), errors.decode(errors="replace")
        if self.status and not self.problem:
            said = tail(self.err, 3) or tail(self.out, 3) or "no output"
            self.problem = f"ended with status {self.status}: {said}"
        return self

    def _excess(self) -> str:
        return f"did not end within {self.limit:g} s" if time.monotonic() > self._deadline else self._too_long()

    def _too_long(self) -> str:
        if max(os.fstat(file.fileno()).st_size for file in self._files) > MAX_OUTPUT:
            return f"printed more than {MAX_OUTPUT >> 20} MiB"
        return ""


def _scratch() -> IO[bytes]:
    return tempfile.TemporaryFile()


def _drain(file: IO[bytes]) -> bytes:
    with file:
        file.seek(0)
        return file.read(MAX_OUTPUT)


class Shell:
    """A place to run bash scripts. Values reach a script as variables, and so are never read as code."""

    def __init__(self, prefix: Sequence[str], variables: Variables | None = None) -> None:
        self._prefix, self._variables = list(prefix), {"LC_ALL": "C", **(variables or {})}

    @classmethod
    def local(cls, variables: Variables | None = None, cpus: Sequence[int] = ()) -> Shell:
        pin = ["taskset", "--cpu-list", ",".join(map(str, cpus))] if cpus else []
        return cls([*pin, "bash", "-c"], variables)

    def start(self, script: str, limit: float) -> Job:
        exports = " ".join(f"{key}={shlex.quote(str(value))}" for key, value in self._variables.items())
        return Job([*self._prefix, f"set -eu -o pipefail; export {exports}\n{script}"], limit)

    def run(self, what: str, script: str, limit: float, watch: Watch | None = None) -> Job:
        job = self.start(script, limit).wait(watch)
        if job.problem:
            raise Failure(f"{what} {job.problem}")
        return job
