"""A trial's steps on the peer, whose guest runs the load tool."""

from __future__ import annotations

import shlex

from ..guests.guest import Guest
from ..system.shell import Failure, Job, Shell, Watch
from . import jobs, load
from .spec import Observation, TrialSpec
from .trial import COLLECT_LIMIT, Trial

_WORK, _NOTES = "/var/tmp/trial", "/run/cvmlab-trial"
# With built-ins, as it falls into the tool's window.
_COUNT = 'while read -r _line && [[ $_line == cpu* ]]; do echo "$_line"; done </proc/stat >' + _NOTES


class PeerTrial(Trial):
    """`guests` are on the other host, and are only addressed from here."""

    def __init__(self, spec: TrialSpec, lost: Watch) -> None:
        super().__init__(spec, lost, on_client=True)
        assert spec.peer
        self.sender, self._nic = Guest(spec.peer.guest, spec.home), spec.peer.nic
        self.sender_lost = False

    def _trouble(self) -> str:
        cause = self.sender.trouble()
        return self._lost() or (cause and f"was stopped, as the peer's guest died: {cause}")

    def _own(self, script: str) -> Job:
        """One of the lab's own scripts. If that fails, the guest is of no more use."""
        job = self.sender.shell().start(script, COLLECT_LIMIT).wait(self._trouble)
        if job.problem:
            self.sender_lost = True
            raise self.sender.failure(self.sender.trouble() or f"it stopped answering: ssh {job.problem}")
        return job

    def clear(self) -> None:
        self._own(f"rm -rf {_WORK} {_NOTES}; mkdir {_WORK} {_NOTES}; {self.sender.DMESG} --clear")

    def drive(self) -> None:
        (target,), case = self.guests, self.case
        shell = self.sender.shell(self._variables(target, **({"LAB_CA": f"{_WORK}/ca.crt"} if case.tls else {})))
        if case.tls:
            self._own(f"echo {shlex.quote(self.spec.prepared[target.name].ca)} >{_WORK}/ca.crt")
        try:
            if case.warm:
                self._require("the warm-up", target, self._start(shell, case.warm).wait(self._trouble))
            meter = load.Meter(self._nic, self._interval)
            job = self._start(shell, case.run).wait(self._trouble)
            shares = meter.result(job.ended - job.started, 0)
            self.files.update({f"{target.name}.out": job.out, f"{target.name}.err": job.err})
        finally:
            self.files[f"{self.sender.name}.kernel.log"] = self._own(f"{self._stop()}{self.sender.DMESG}").out
        if relative := [f"./{pattern}" for pattern in case.fetch if pattern[0] not in "/$"]:
            self._fetch(f"{target.name}-client", self.sender.shell(), _WORK, relative, self._trouble)
        if job.problem:
            raise Failure(f"the tool {job.problem}")
        before, _, after = self._own(f'echo "$(<{_NOTES}/before);$(<{_NOTES}/after)"').out.partition(";")
        self._note(target, Observation(window=(job.started, job.ended), load=shares | load.of_guest(before, after)))

    def _start(self, shell: Shell, script: str) -> Job:
        """The session leads a process group, by which a tool that outlasts its limit is ended."""
        lines = [f"cd {_WORK}; echo $$ >{_NOTES}/$$.pid", f"{_COUNT}/before", jobs.bash(script), f"{_COUNT}/after"]
        return shell.start("\n".join(lines), self.case.limit)

    @staticmethod
    def _stop() -> str:
        return f"LAB_JOBS={_NOTES}{jobs.STOP}"
