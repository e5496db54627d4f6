"""The kind `native`: the guest's image, unpacked and run on the host's own kernel.

It has a guest's addresses, sshd and console lines, so the rest of the lab treats it as one. files/native/init
builds it, inside a transient systemd unit.
"""

from __future__ import annotations

import shlex
import time
from contextlib import suppress
from pathlib import Path

from ..system.lease import uptime
from ..system.shell import Failure, Shell, Variables
from . import attached_disk, console, disk_safety
from .guest import Guest
from .results import NativeEvidence
from .spec import GuestSpec

_START_LIMIT = 60


def guest_of(spec: GuestSpec, home: str) -> Guest:
    return Native(spec, home) if spec.native else Guest(spec, home)


def _has_memory(pid: int) -> bool:
    """False from when it begins to exit. Its cmdline would not do, being empty for a moment at each exec."""
    return Path(f"/proc/{pid}/statm").read_text().split()[0] != "0"


class Native(Guest):
    # The kernel's log is the host's.
    DMESG = ":"

    @property
    def _unit(self) -> str:
        return f"cvmlab-native-{self.name}.service"

    def _peer(self, nic: str) -> str:
        return f"cvmn-{self.name}-{nic[0]}"

    @property
    def _files(self) -> str:
        """Where the target is a file, a folder beside it stands in for a file system on it."""
        target = self.spec.disk
        return f"{target.path}.files" if target and not target.real else ""

    def removal(self) -> str:
        mapping = self.spec.disk.mapping if self.spec.disk else ""
        steps = [
            self._hang_up(),
            f"systemctl stop {shlex.quote(self._unit)}",
            *(f"ip link delete {shlex.quote(self._peer(nic))}" for nic in ("control", "link")),
            *([f"dmsetup remove --retry --deferred {shlex.quote(mapping)}"] if mapping else []),
            # The folder of files may be elsewhere, and is the lab's only if this link to it was made.
            *([f"[ ! -L {shlex.quote(f'{self.dir}/files')} ] || {_remove(self._files)}"] if self._files else []),
            _remove(str(self.dir), str(self._socket)),
        ]
        return "; ".join(steps)

    def prepare(self, image: str, limit: float) -> None:
        if self.dir.exists():
            self.remove()
        self.dir.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
        self.dir.mkdir(mode=0o700)
        (self.dir / "root").mkdir()
        (self.dir / "console.log").touch()
        # debugfs reads the image without a mount or a loop device, but ends with 0 whatever happens.
        script = 'cd "$root"; chmod 755 .; umask 022; debugfs -R "rdump / ." "$image"; sync --file-system .'
        shell = Shell.local({"root": self.dir / "root", "image": f"{image}/root.img"})
        job = shell.run("unpacking the image", script, limit / 2)
        errors = [line for line in job.err.splitlines()[1:] if line.strip()]
        if errors:
            raise Failure(f"the image could not be unpacked into {self.dir}: {errors[0]}")

    def start(self, init: str, key: str, limit: float) -> None:
        target = self.spec.disk
        if target and target.real:
            disk_safety.Device(target).check()
        if self._files:
            try:
                Path(self._files).mkdir(mode=0o700)
            except FileExistsError:
                raise Failure(f"{self._files} is in the way. Move it, or choose another lab_disk_folder.") from None
            (self.dir / "files").symlink_to(self._files)
        (self.dir / "init").write_text(init)
        console.record(self.dir / "console.log", self.dir / "console.stamped", limit)
        settings = {"root": self.dir / "root", "key": key, "name": self.name, "raw": attached_disk.RAW}
        settings.update(disk=target.path if target else "", files=self._files, files_at=disk_safety.MOUNT_POINT)
        for name, nic, mtu in (("control", self.spec.control, 1500), ("link", self.spec.link, self.spec.link.mtu)):
            settings[name] = f"{self._peer(name)},{nic.bridge},{nic.mac},{nic.address},{mtu}"
        cpus = ",".join(map(str, self.spec.cpus.vcpus))
        properties = {
            # Beside the guests, and not among the host's services, which may be kept off these CPUs.
            "Slice": "machine.slice",
            "CPUAffinity": cpus,
            "AllowedCPUs": cpus,
            "MemoryMax": self.spec.memory,
            "MemorySwapMax": 0,
            "TasksMax": "infinity",
            "LimitMEMLOCK": "infinity",
            "OOMPolicy": "kill",
            "KillSignal": "SIGKILL",
            "IgnoreSIGPIPE": "no",
            "StandardOutput": f"append:{self.dir}/console.log",
        }
        if nodes := self.spec.cpus.nodes:
            # As templates/pinning.xml.j2 places a guest's memory.
            spread = len(nodes) > 1 and not self.spec.cpus.cells
            properties.update(NUMAPolicy="interleave" if spread else "bind", NUMAMask=",".join(map(str, nodes)))
        command = [
            *("systemd-run", "--quiet", "--collect", f"--unit={self._unit}"),
            *(f"--property={name}={value}" for name, value in properties.items()),
            *(f"--setenv={name}={value}" for name, value in settings.items()),
            *("unshare", "--mount", "--pid", "--net", "--ipc", "--uts", "--fork", "--kill-child"),
            *("bash", str(self.dir / "init")),
        ]
        script = f'{shlex.join(command)}; systemctl show --value --property=MainPID "$unit"'
        parent = Shell.local({"unit": self._unit}).run("systemd-run", script, _START_LIMIT).out.strip()
        deadline = time.monotonic() + _START_LIMIT
        try:
            while not (child := Path(f"/proc/{parent}/task/{parent}/children").read_text().strip()):
                if time.monotonic() > deadline:
                    raise self.failure("its init did not start")
                time.sleep(0.01)
        except OSError:
            raise self.failure("its init ended at once") from None
        (self.dir / "pid").write_text(child)

    @property
    def pid(self) -> int:
        """Its process 1, or 0."""
        with suppress(OSError, ValueError):
            pid = int((self.dir / "pid").read_text())
            if self._unit in Path(f"/proc/{pid}/cgroup").read_text() and _has_memory(pid):
                return pid
        return 0

    def trouble(self) -> str:
        alive = self.pid
        return console.fatal(self.console(2**15)) or ("" if alive else "it has ended, perhaps for lack of memory")

    def privileged(self, variables: Variables | None = None) -> Shell:
        if not self.pid:
            raise self.failure(self.trouble())
        return Shell(["nsenter", f"--target={self.pid}", "--mount", "--pid", "--ipc", "bash", "-c"], variables)

    def from_outside(self) -> NativeEvidence:
        if not self.pid:
            raise self.failure(self.trouble())
        group = Path(f"/proc/{self.pid}/cgroup").read_text().partition("0::/")[2].strip()
        limit = Path("/sys/fs/cgroup", group, "memory.max")
        return NativeEvidence(
            proved=uptime(),
            memory_limit=limit.read_text().strip() if limit.exists() else "",
            in_image=Path(f"/proc/{self.pid}/root").samefile(self.dir / "root"),
        )

    def live_domain(self) -> str:
        return ""

    def logs(self) -> dict[str, str]:
        return {f"{self.name}.console.log": self.console()}


def _remove(*paths: str) -> str:
    return f"rm -rf --one-file-system {shlex.join(paths)}"
