"""The three steps of a trial: prepare and collect on the host, drive on the host or the client."""

from __future__ import annotations

import io
import shlex
import tarfile
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..guests import attached_disk, disk, disk_safety, native
from ..guests.guest import Guest
from ..images.supplied import IN_GUEST
from ..system.lease import uptime
from ..system.shell import Failure, Job, Shell, Variables, Watch
from . import certificates, container, driver_programs, fetching, jobs, load, service
from .spec import Observation, TrialSpec, Workload

COLLECT_LIMIT = 60
_IN_GUEST = "/run/cvmlab-trial"
_WORK = "/var/tmp/trial"
_OWN_ROOT = "/proc/1/root"  # of the user's own image, as the lab's tools beside it see that
# Renews the lease for so many seconds of work. Guests take their turns, each under a limit of its own.
Cover = Callable[[float], None]


def start_limit(case: Workload) -> float:
    """For all that lasts for a boot. The wait for a service ends first, since it can tell what the log says."""
    return case.patience * (bool(case.service) + bool(case.once)) + COLLECT_LIMIT


def extra_limit(case: Workload) -> float:
    """What a step may take for each guest, beside the case's own commands."""
    starting = start_limit(case) + COLLECT_LIMIT if case.lasts else 0
    return case.patience + 2 * COLLECT_LIMIT + starting + (2 * fetching.LIMIT if case.fetch else 0)


def host_limits(case: Workload) -> tuple[float, float]:
    """The most that the host's steps before and after the tool may take, for one guest."""
    on_disk = disk.LIMIT if case.disk else 0
    before = 2 * (case.limit + case.patience) + (start_limit(case) + COLLECT_LIMIT if case.lasts else 0)
    return before + on_disk, 2 * COLLECT_LIMIT + (fetching.LIMIT if case.fetch else 0) + on_disk


class Trial:
    def __init__(self, spec: TrialSpec, lost: Watch, on_client: bool = False) -> None:
        self.spec, self.case, self._lost, self._on_client = spec, spec.case, lost, on_client
        self.guests = [native.guest_of(guest, spec.home) for guest in spec.guests]
        self.files: dict[str, str] = {}
        self.fetched: dict[str, str] = {}
        self.service_lost = False
        self.seen = {guest.name: Observation() for guest in self.guests}

    def _note(self, guest: Guest, seen: Observation) -> None:
        self.seen[guest.name] = self.seen[guest.name].updated(seen)

    @property
    def _interval(self) -> float:
        """Twenty readings a trial, but at most ten a second, and for long trials one a second or 600 in all."""
        return max(min(max(self.case.seconds / 20, 0.1), 1), self.case.seconds / 600)

    def _variables(self, guest: Guest, **more: str | int | Path) -> Variables:
        return {**self.case.variables, **self._facts(guest), **more}

    def _facts(self, guest: Guest) -> Variables:
        interval = self._interval
        return {
            "LAB_ADDRESS": guest.spec.link.ip,
            "LAB_HOST_ADDRESS": guest.spec.link.host,
            "LAB_PORT": self.case.port,
            "LAB_VCPUS": guest.spec.vcpus,
            "LAB_MEMORY": guest.spec.memory,
            "LAB_ARRAY_MIB": guest.spec.array_mib,
            "LAB_INTERVAL": f"{interval:.2f}",
            "LAB_INTERVAL_MS": round(1000 * interval),
            **attached_disk.variables(guest),
        }

    def _guest_variables(self, guest: Guest, lasting: bool = False) -> Variables:
        case = self.case
        places = {**(certificates.IN_GUEST if case.tls else {}), **({"LAB_KEPT": service.KEPT} if case.lasts else {})}
        return {**(case.lasting_variables if lasting else case.variables), **self._facts(guest), **places}

    def _in_guest(self, guest: Guest, lasting: bool = False) -> Shell:
        return guest.shell({**self._guest_variables(guest, lasting), "LAB_JOBS": _IN_GUEST})

    def _bash(self, guest: Guest, lasting: bool = False) -> jobs.Bash:
        """For the case's own scripts in the guest."""
        if not self.case.container:
            return jobs.in_image if self.case.in_image else jobs.bash
        return container.bash({**self.case.container.env, **self._guest_variables(guest, lasting)})

    def _on_host(self, guest: Guest) -> Shell:
        folder, spec = jobs.host_folder(guest.name), guest.spec
        variables = self._variables(guest, LAB_JOBS=folder, LAB_QEMU_PID=guest.pid, LAB_DOMAIN=spec.domain)
        return Shell.local(variables, spec.cpus.emulator)

    def _probes(self, place: str) -> list[str]:
        if self.guests[0].spec.native:
            # They would take the whole host for the guest.
            absent = "echo 'absent: native has no guest to watch'"
            return [f'{absent} >"$LAB_JOBS"/{p.name}.out' for p in self.spec.probes if place == "guest"]
        start = jobs.forked if place == "guest" else jobs.background
        return [start(p.name, p.script) for p in self.spec.probes if p.place == place]

    def _watch(self, guest: Guest) -> Watch:
        def watch() -> str:
            cause = "" if self._on_client else guest.trouble()
            return self._lost() or (cause and f"was stopped, as the guest died: {cause}")

        return watch

    def _require(self, what: str, guest: Guest, job: Job) -> None:
        """The cause holds only the last lines, which for a traceback are too few."""
        if job.problem:
            self.files.update({f"{guest.name}.failed.out": job.out, f"{guest.name}.failed.err": job.err})
            raise Failure(f"{what} {job.problem}")

    def _start_what_lasts(self, guest: Guest, cover: Cover) -> None:
        case, watch = self.case, self._watch(guest)
        own = [service.KEPT, *([disk_safety.MOUNT_POINT] if case.disk == "files" and guest.spec.disk else [])]
        lines = [f'mkdir -p "$LAB_KEPT"; chmod 1777 {shlex.join(own)}', *([certificates.MAKE] if case.tls else [])]
        if case.container:
            cover(COLLECT_LIMIT)
            mounts = container.mounts([*own, IN_GUEST, certificates.FOLDER])
            guest.privileged().run("mounting in the container", mounts, COLLECT_LIMIT, watch)
            lines += [container.ANY_PORT, *(['chmod a+r "$LAB_KEY"'] if case.tls else [])]
        lines.append(service.start(case, self._bash(guest, lasting=True)))
        cover(limit := start_limit(case))
        job = self._in_guest(guest, lasting=True).start("\n".join(lines), limit).wait(watch)
        self._require("starting what lasts for the boot", guest, job)
        service.marker(guest).touch()

    def _preparation(self, guest: Guest) -> str:
        case, bash = self.case, self._bash(guest)
        lines = [jobs.empty_folders(_WORK), f"cd {_WORK}; {self.guests[0].DMESG} --clear"]
        if case.tls:
            lines += [certificates.MAKE, 'echo "$(<"$LAB_CA")"']
        if case.setup:
            lines.append(f"{bash(case.setup)} >&2")
        lines.append("set -m")
        if case.serve:
            lines += [jobs.background("serve", case.serve, bash), "_server=$!"]
            lines.append(jobs.await_server(case, bash, '"$LAB_JOBS"/serve.{out,err}'))
        return "\n".join([*lines, *self._probes("guest"), 'read -r _now _ </proc/uptime; echo "$_now"'])

    def prepare(self, cover: Cover) -> None:
        case = self.case
        for guest in self.guests:
            under_way = case.lasts and service.marker(guest).exists()
            if guest.spec.disk:
                cover(disk.LIMIT)
                attached_disk.before_trial(guest, files=case.disk == "files" and not under_way)
            if case.lasts and not under_way:
                self._start_what_lasts(guest, cover)
            limit = case.limit + case.patience
            cover(limit)
            preparing = self._in_guest(guest).start(self._preparation(guest), limit)
            # The probes would record all of a long set-up. Without one, the trial need not wait for them in turn.
            probing = None if case.setup else self._start_probes(guest, limit)
            job = preparing.wait(self._watch(guest))
            if case.setup and not job.problem:
                cover(limit)
                probing = self._start_probes(guest, limit)
            problem = probing.wait().problem if probing else ""
            self._require("preparing the guest", guest, job)
            if problem:
                raise Failure(f"starting the probes {problem}")
            authority, _, now = job.out.strip().rpartition("\n")
            booted = {"guest": job.ended - float(now), "host": time.time() - uptime()}
            self._note(guest, Observation(ca=authority if case.tls else "", booted=booted))

    def _start_probes(self, guest: Guest, limit: float) -> Job | None:
        """Those on the host, if there are any."""
        if not (probes := self._probes("host")):
            return None
        script = ['rm -rf "$LAB_JOBS"; mkdir "$LAB_JOBS"; cd "$LAB_JOBS"; set -m', *probes]
        script += [f"_deadline={int(self.case.limit)}", jobs.AWAIT_PROBES]
        return self._on_host(guest).start("\n".join(script), limit)

    def drive(self) -> None:
        built = [driver_programs.build(program, self.spec.home) for program in self.spec.programs]
        path = "".join(f'PATH={shlex.quote(str(folder))}:"$PATH"\n' for folder in built)
        with tempfile.TemporaryDirectory(prefix="cvmlab-") as scratch:
            if self.case.warm:
                for guest, job in self._together(path + self.case.warm, scratch):
                    self._require("the warm-up", guest, job)
            ran = self._together(path + self.case.run, scratch)
            relative = [f"./{pattern}" for pattern in self.case.fetch if pattern[0] not in "/$"]
            for guest in self.guests if relative and self.spec.client else []:
                self._fetch(f"{guest.name}-client", Shell.local(), f"{scratch}/{guest.name}", relative, self._lost)
        for guest, job in ran:
            self.files.update({f"{guest.name}.out": job.out, f"{guest.name}.err": job.err})
            self._note(guest, Observation(window=(job.started, job.ended)))
        for _, job in ran:
            if job.problem:
                raise Failure(f"the tool {job.problem}")

    @property
    def _root(self) -> str:
        """Of the case's own scripts in the guest."""
        return container.ROOT if self.case.container else _OWN_ROOT if self.case.in_image else ""

    def _fetch(self, place: str, shell: Shell, folder: str, patterns: list[str], watch: Watch) -> None:
        found, trouble = fetching.fetch(shell, folder, patterns, watch)
        self.fetched |= {f"{place}/{path.removeprefix(self._root)}": text for path, text in found.items()}
        if trouble:
            self.files[f"{place}.fetch.err"] = trouble

    def _fetch_from(self, guest: Guest) -> None:
        root, start = self._root, container.START if self.case.container else _WORK
        patterns = [fetching.located(pattern, self._guest_variables(guest), root) for pattern in self.case.fetch]
        self._fetch(guest.name, guest.shell(), start, patterns, self._watch(guest))

    def _send_load(self, guest: Guest, script: str, folder: Path) -> Job:
        folder.mkdir(exist_ok=True)
        tls = {"LAB_CA": folder / "ca.crt"} if self.case.tls else {}
        if tls:
            tls["LAB_CA"].write_text(self.seen[guest.name].ca or self.spec.prepared[guest.name].ca)
        meter = load.Meter(load.nic_towards(guest.spec.link.ip) if self._on_client else "", round(self._interval, 2))
        shell, trouble = Shell.local(self._variables(guest, **tls), self.spec.load_cpus), self._watch(guest)
        job = shell.start(f"cd {shlex.quote(str(folder))}\n{script}", self.case.limit)

        def watch() -> str:
            meter.sample(job.pid)
            return trouble()

        job.wait(watch)
        self._note(guest, Observation(load=meter.result(job.ended - job.started, job.cpu_seconds)))
        return job

    def _together(self, script: str, scratch: str) -> list[tuple[Guest, Job]]:
        def run(guest: Guest) -> tuple[Guest, Job]:
            if self.spec.client:
                return guest, self._send_load(guest, script, Path(scratch, guest.name))
            text = f'cd {_WORK}; echo $$ >"$LAB_JOBS/run.pid"; exec {self._bash(guest)(script)}'
            return guest, self._in_guest(guest).start(text, self.case.limit).wait(self._watch(guest))

        with ThreadPoolExecutor(len(self.guests)) as pool:
            return list(pool.map(run, self.guests))

    def collect(self, cover: Cover) -> None:
        in_guest = f"""
            [[ -d $LAB_JOBS ]] || mkdir "$LAB_JOBS"
            cd "$LAB_JOBS"
            if read -r _pid <serve.pid && ! kill -0 "$_pid"; then echo >serve.ended; fi 2>/dev/null
            {service.collect() if self.case.lasts else ""}
            {self.guests[0].DMESG} >kernel.log{jobs.STOP}exec tar --remove-files -c -- *"""
        for guest in self.guests:
            cover(COLLECT_LIMIT)
            job = None if guest.trouble() else self._in_guest(guest).start(in_guest, COLLECT_LIMIT)
            if self._probes("host"):
                self._unpack(guest, self._on_host(guest).start(jobs.STOP_ON_HOST + jobs.PACK, COLLECT_LIMIT).wait())
            if job:
                job.wait(self._watch(guest))
            if job is None or job.problem:
                raise guest.failure(guest.trouble() or f"it stopped answering: ssh {job and job.problem}")
            self._unpack(guest, job)
            if self.case.fetch:
                cover(fetching.LIMIT)
                self._fetch_from(guest)
            if self.case.lasts:
                self.service_lost |= f"{guest.name}.service.ended" in self.files or not service.marker(guest).exists()
            if guest.spec.disk and not self.service_lost:
                cover(disk.LIMIT)
                attached_disk.after_trial(guest, files=self.case.disk == "files", keep=self.case.lasts)

    def _unpack(self, guest: Guest, job: Job) -> None:
        if job.problem:
            return
        with tarfile.open(fileobj=io.BytesIO(job.data)) as archive:
            for member in archive:
                file = archive.extractfile(member) if member.isfile() and member.size else None
                if file and not member.name.endswith(".pid"):
                    self.files[f"{guest.name}.{member.name.rpartition('/')[2]}"] = file.read().decode(errors="replace")
