"""One guest as its host sees it: its files, its QEMU and the way in."""

from __future__ import annotations

import math
import os
import re
import shlex
import time
from contextlib import suppress
from pathlib import Path

from ..system.lease import FOLDER, uptime
from ..system.machine import cpu_list, read
from ..system.shell import Failure, Job, Shell, Variables, attempt, tail
from . import console, placement, timeline
from .results import NativeEvidence, QemuEvidence
from .spec import GuestSpec

VIRSH = "virsh --connect qemu:///system"
STATE = Path("/run/libvirt/qemu")
_ANSWER_LIMIT = 15
_SSH_FAILED = 255
_ENDED = "its QEMU has ended"


def public_key(home: str) -> str:
    """Each host makes the key to its own guests, so no private key ever travels."""
    key = Path(home, "keys", "guest")
    if not key.with_suffix(".pub").exists():
        key.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        key.unlink(missing_ok=True)
        Shell.local({"key": key}).run("ssh-keygen", 'ssh-keygen -q -t ed25519 -N "" -C cvmlab -f "$key"', 30)
    return key.with_suffix(".pub").read_text().split()[1]


class Guest:
    DMESG = "dmesg"

    def __init__(self, spec: GuestSpec, home: str) -> None:
        self.spec, self.name, self.dir = spec, spec.name, Path(spec.dir)
        self.home, self._key = home, Path(home, "keys", "guest")
        self._socket = FOLDER / f"{spec.domain}.ssh"

    def removal(self) -> str:
        """A shell command that leaves nothing of this guest, whatever state it is in."""
        domain, socket = shlex.quote(self.spec.domain), shlex.quote(str(self._socket))
        return (
            f"{self._hang_up()}; "
            f"{VIRSH} {shlex.quote(f'destroy {domain}; undefine {domain}')}; "
            f"rm -rf {shlex.quote(str(self.dir))} {socket}"
        )

    def _hang_up(self) -> str:
        socket = shlex.quote(str(self._socket))
        return f"[ ! -S {socket} ] || ssh -F none -S {socket} -O exit guest"

    def remove(self, limit: float = 60) -> None:
        Shell.local().start(f"set +e; {self.removal()}", limit).wait()

    def prepare(self, image: str, limit: float) -> None:
        if self.dir.exists():
            self.remove()  # The host went down in mid-boot, and with it the lease that would have removed this.
        self.dir.mkdir(parents=True)
        for folder in (self.dir.parent, self.dir):
            folder.chmod(0o755)
        for overlay, base in (("root.qcow2", f"{image}/root.img"), ("system.qcow2", self.spec.system_disk)):
            if base:
                Shell.local({"base": base, "overlay": self.dir / overlay}).run(
                    "qemu-img", 'qemu-img create -q -f qcow2 -F raw -b "$base" "$overlay"', 60
                )
        (self.dir / "console.log").touch()
        also = timeline.Launch(self.spec.domain, self.dir, STATE).look if self.spec.timed else None
        # Filling a test disk may come first, and take hours. The recorder ends with the folder at the latest.
        console.record(self.dir / "console.log", self.dir / "console.stamped", math.inf, also)

    def launch(self, domain: str, limit: float) -> None:
        """Through virsh, as two calls of Ansible's libvirt module would add a second to every boot."""
        (self.dir / "domain.xml").write_text(domain, encoding="utf-8")
        # A definition of this name, such as a release that defined its guests may have left, has another UUID.
        script = f'{VIRSH} create "$file" || {{ {VIRSH} undefine "$name" &>/dev/null && {VIRSH} create "$file"; }}'
        job = Shell.local({"name": self.spec.domain, "file": self.dir / "domain.xml"}).start(script, limit).wait()
        if job.problem:
            # Without virsh's own first line, which only says that it failed.
            said = re.sub(r"\Aerror: Failed to .*\nerror: ", "", job.err).strip()
            raise Failure(said or f"launching {self.name} {job.problem}; if it is just slow, raise lab_boot_limit")

    @property
    def pid(self) -> int:
        """QEMU's process, or 0 from when it begins to exit. departure.py knows when it has gone."""
        with suppress(OSError, ValueError):
            pid = int((STATE / f"{self.spec.domain}.pid").read_text())
            if Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
        return 0

    def console(self, last: int = 2**20) -> str:
        return console.clean(_end_of(self.dir / "console.log", last))

    def trouble(self) -> str:
        """Why the guest is dead, or nothing."""
        alive = self.pid
        cause = console.fatal(self.console(2**15))
        return cause or (self._paused() if alive else _ENDED)

    def _paused(self) -> str:
        """When KVM cannot run a vCPU, QEMU stops the guest and stays."""
        found = re.search(r"<domstatus state='paused' reason='([^']*)'", read(STATE / f"{self.spec.domain}.xml"))
        if not found:
            return ""
        said = re.search(r"KVM internal error.*|KVM: entry failed.*|kvm run failed.*", self._qemu_log())
        return f"it is paused ({said[0][:200] if said else f'libvirt gives the reason as {found[1]}'})"

    def failure(self, cause: str) -> Failure:
        if lines := tail(self.console(), 12):
            return Failure(f"guest {self.name}: {cause}. The console's last lines:\n{lines}")
        silence = " before any of its code printed a line" if cause == _ENDED else ". None of its code printed a line"
        return Failure(f"guest {self.name}: {cause}{silence}.")

    def shell(self, variables: Variables | None = None) -> Shell:
        return Shell(self.ssh(), variables)

    def privileged(self, variables: Variables | None = None) -> Shell:
        """A shell that may mount, for the lab's own scripts. In a guest, every shell may."""
        return self.shell(variables)

    def ssh(self) -> list[str]:
        options = {
            "UserKnownHostsFile": f'"{self.dir / "known_hosts"}"',
            "StrictHostKeyChecking": "yes",
            "HostKeyAlias": "guest",
            "BatchMode": "yes",
            "IdentitiesOnly": "yes",
            "ConnectTimeout": _ANSWER_LIMIT,
            "LogLevel": "ERROR",
            "ControlMaster": "auto",
            "ControlPath": self._socket,
            "ControlPersist": "yes",
            # The default, post-quantum exchange takes an emulated guest seconds.
            "KexAlgorithms": "curve25519-sha256",
        }
        flags = [f"-o{key}={value}" for key, value in options.items()]
        return [
            "ssh",
            "-F",
            "none",
            "-i",
            str(self._key),
            *flags,
            f"root@{self.spec.control.ip}",
        ]

    def await_ready(self, limit: float) -> None:
        deadline = time.monotonic() + limit
        while console.READY.encode() not in (stamped := (self.dir / "console.stamped").read_bytes()):
            cause = self.trouble()
            if cause:
                time.sleep(0.2)  # The rest of a panic's message is still on its way.
                raise self.failure(self.trouble() or cause)
            if time.monotonic() > deadline:
                raise self.failure(f"it was not ready after {limit:g} s; if it is just slow, raise lab_boot_limit")
            self._await_growth(len(stamped))
        key = console.host_key(stamped.decode(errors="replace"))
        if not key:
            raise self.failure("it showed no SSH host key")
        (self.dir / "known_hosts").write_text(f"guest {key}\n")
        # Or the first connection could inherit a failing ARP look-up from the guest that had this address before.
        nic = self.spec.control
        attempt("ip", "neighbour", "replace", nic.ip, "lladdr", nic.mac, "dev", nic.bridge, "nud", "stale", limit=30)

    def first_job(self, shell: Shell, script: str, limit: float) -> Job:
        """It makes the connection that later ones share. The script must bear being run again."""
        deadline = time.monotonic() + _ANSWER_LIMIT
        while (job := shell.start(script, limit).wait(self.trouble)).status == _SSH_FAILED:
            if self.trouble() or time.monotonic() > deadline:
                silence = f"it booted but does not answer on {self.spec.control.bridge}: ssh {job.problem}"
                raise self.failure(self.trouble() or silence)
            time.sleep(0.1)
        return job

    def _await_growth(self, known: int) -> None:
        """Of the stamped console, for a moment. That is far cheaper to watch than the guest's health."""
        for _ in range(20):
            time.sleep(0.005)
            if (self.dir / "console.stamped").stat().st_size != known:
                return

    def from_outside(self) -> QemuEvidence | NativeEvidence:
        """Evidence that the guest cannot give. The threads that libvirt cannot pin are pinned on the way."""
        if not self.pid:
            raise self.failure(_ENDED)
        process = Path(f"/proc/{self.pid}")
        status = (STATE / f"{self.spec.domain}.xml").read_text()
        threads = [int(pid) for _, pid in re.findall(r"<vcpu id='(\d+)' pid='(\d+)'", status)]
        open_files = []
        for descriptor in (process / "fd").iterdir():
            with suppress(OSError):
                open_files.append(str(descriptor.readlink()))
        ticks = int((process / "stat").read_text().rpartition(")")[2].split()[19])
        vhost_devices = open_files.count("/dev/vhost-net")
        return QemuEvidence(
            argv=(process / "cmdline").read_text().rstrip("\0").split("\0"),
            launched=ticks / os.sysconf("SC_CLK_TCK"),
            proved=uptime(),
            vcpu_threads=threads,
            vcpu_affinity=[_affinity(process / "task" / str(thread)) for thread in threads],
            vhost_devices=vhost_devices,
            placement=placement.settle(self.pid, self.spec.cpus, vhost_devices),
        )

    def live_domain(self) -> str:
        return Shell.local({"domain": self.spec.domain}).run("virsh", f'{VIRSH} dumpxml "$domain"', 60).out

    def _qemu_log(self) -> str:
        """Of the latest launch."""
        qemu = _end_of(Path("/var/log/libvirt/qemu", f"{self.spec.domain}.log"), 2**16).decode(errors="replace")
        starts = [found.start() for found in re.finditer(r"^.*: starting up libvirt", qemu, re.MULTILINE)]
        return qemu[starts[-1] if starts else 0 :]

    def logs(self) -> dict[str, str]:
        return {
            f"{self.name}.console.log": self.console(),
            f"{self.name}.console.stamped": _end_of(self.dir / "console.stamped", 2**20).decode(errors="replace"),
            f"{self.name}.qemu.log": self._qemu_log(),
        }


def _end_of(path: Path, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - count))
            return file.read()
    except FileNotFoundError:
        return b""


def _affinity(task: Path) -> list[int]:
    found = re.search(r"^Cpus_allowed_list:\s*(\S+)", (task / "status").read_text(), re.MULTILINE)
    return cpu_list(found[1]) if found else []
