"""Shell text that starts, awaits and ends a trial's background jobs: its server and its probes.

It shares its shell with the case's parameters, so its variables start with _, as no parameter can.
"""

from __future__ import annotations

import shlex
from collections.abc import Callable

from ..system.lease import FOLDER
from .spec import Workload

# From a script to the command that runs it.
Bash = Callable[[str], str]

# Every job leads a process group of its own. Built-ins only: each program costs an emulated guest tens of milliseconds.
# `_never` is a pipe that never ends, made without a fork: a here-string's, opened again for writing too.
STOP = """
_groups=()
for _file in "$LAB_JOBS"/*.pid; do
  if read -r _pid <"$_file" && kill -TERM "-$_pid"; then _groups+=("-$_pid"); fi
done 2>/dev/null
exec {_never}<<<''; exec {_never}<>"/dev/fd/$_never"; read -r -u "$_never"
_deadline=$((SECONDS + 6))
for _group in "${_groups[@]}"; do
  while kill -0 "$_group" && ((SECONDS < _deadline)); do read -r -t 0.003 -u "$_never" || :; done
  kill -KILL "$_group" || :
done 2>/dev/null
"""
# On a host, a job's environment tells it from a stranger that has got the same id.
STOP_ON_HOST = f"""
for _file in "$LAB_JOBS"/*.pid; do
  read -r _pid <"$_file" || continue
  [[ ! -d /proc/$_pid ]] || grep -qz ^LAB_JOBS= "/proc/$_pid/environ" || : >"$_file"
done 2>/dev/null{STOP}"""
PACK = 'tar -C "$LAB_JOBS" --exclude="*.pid" -c .'
_AWAIT_SERVER = """
_deadline=$((SECONDS + {limit}))
printf -v _hex %04X "$LAB_PORT"
until {{ [[ $LAB_PORT == 0 ]] || grep -qsE ":$_hex [0-9A-F]+:0000 0[A7]" /proc/net/{{tcp,udp}}{{,6}}; }} && {ready}; do
  if ((SECONDS > _deadline)); then _problem="never answered within start_limit, {limit} s"; fi
  kill -0 "$_server" 2>/dev/null || _problem=ended
  if [[ ${{_problem-}} ]]; then echo "the server $_problem: $(tail -qn 2 {logs})" >&2; exit 1; fi
  sleep {pause}
done
"""
# A tracer takes seconds to attach. One that fails or is too late costs its figures, not the trial.
AWAIT_PROBES = """
for _file in "$LAB_JOBS"/*.pid; do
  read -r _pid <"$_file"
  while [[ ! -s ${_file%.pid}.out ]] && kill -0 "$_pid" 2>/dev/null && ((SECONDS < _deadline)); do sleep 0.005; done
done
"""


def bash(script: str) -> str:
    return f"bash -eu -o pipefail -c {shlex.quote(script)}"


def in_image(script: str) -> str:
    return f"in-image {bash(script)}"


def await_server(case: Workload, bash: Bash, logs: str, pause: float = 0.02) -> str:
    """For the process $_server."""
    ready = f"{bash(case.ready)} &>/dev/null" if case.ready else ":"
    return _AWAIT_SERVER.format(ready=ready, limit=round(case.patience), logs=logs, pause=pause)


def background(name: str, script: str, bash: Bash = bash) -> str:
    place = f'"$LAB_JOBS"/{name}'
    return f"{bash(script)} >{place}.out 2>{place}.err </dev/null &\necho $! >{place}.pid"


def forked(name: str, script: str) -> str:
    """As `background`, without a new bash. One that ends early gives up its id, which a stranger may get."""
    place = f'"$LAB_JOBS"/{name}'
    job = f"set +e; (set -e; eval {shlex.quote(script)}); : >{place}.pid"
    return f"{{ {job}; }} >{place}.out 2>{place}.err </dev/null &\necho $! >{place}.pid"


def empty_folders(work: str) -> str:
    """That of the jobs, and this. Most trials leave both empty, and then no program has to start."""
    return f"""
        shopt -s dotglob nullglob; _left=("$LAB_JOBS"/* {work}/*); shopt -u dotglob nullglob
        if [[ ${{#_left[@]}} != 0 || ! -d $LAB_JOBS || ! -d {work} || -L {work} ]]; then
          rm -rf "$LAB_JOBS" {work}; mkdir "$LAB_JOBS" {work}
        fi"""


def host_folder(name: str) -> str:
    return f"{FOLDER}/jobs-{name}"


def removal(name: str) -> str:
    """A shell command that ends the probes that run on the host for this guest."""
    script = f'{STOP_ON_HOST}rm -rf "$LAB_JOBS"'
    return f"LAB_JOBS={shlex.quote(host_folder(name))} bash -c {shlex.quote(script)}"
