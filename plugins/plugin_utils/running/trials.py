"""The steps of a trial. The last one turns the output into samples and stores the trial."""

from __future__ import annotations

import base64
import time
from dataclasses import dataclass, field, replace

from ...module_utils.guests import limits
from ...module_utils.system.facts import Reading
from ...module_utils.system.holder import Terms
from ...module_utils.system.records import JsonObject, load
from ...module_utils.trials.results import TrialResult
from ...module_utils.trials.spec import Observation, PeerSpec, TrialSpec
from ...module_utils.trials.trial import extra_limit
from ..common import wording
from ..measuring import figures, noise, probes
from ..model.outcomes import TrialRecord
from ..model.plan import Trial
from ..results import store
from .action_base import Busy, LabAction, StepFailed, describe
from .campaign import Campaign, as_text
from .launch import Launch

# If the client is busy for longer, the step `hold` stretches the host's lease, and `retry` waits in earnest.
_SHORT_WAIT = 15.0


@dataclass
class _Gathered:
    files: dict[str, str] = field(default_factory=dict)
    guests: dict[str, Observation] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    host: list[Reading] = field(default_factory=list)
    client: list[Reading] = field(default_factory=list)
    offset: float = 0.0  # of the host's clock
    waiting: bool = False  # for the client
    guest_lost: str = ""  # why, by the last step
    service_lost: bool = False
    peer_lost: bool = False  # or its guest
    fetched: dict[str, bytes] = field(default_factory=dict)


# All items of a task's loop run in one process, so the steps of a trial meet here.
_under_way: dict[str, _Gathered] = {}


def clock_offset(sent: float, entered: float, left: float, received: float) -> float:
    """How far a machine's clock is ahead of ours: the least that one call's four time stamps allow."""
    return min(max(0.0, left - received), entered - sent)


class TrialSteps:
    def __init__(self, action: LabAction, campaign: Campaign, trial: Trial) -> None:
        self._action, self._campaign, self._trial, self._case = action, campaign, trial, campaign.case(trial)
        self._gathered = _under_way.setdefault(trial.id, _Gathered())
        self._lock_wait = campaign.common.policy.lock_wait
        # An examination happens after the probes have stopped.
        self._probes = [] if self._case.examine else probes.of_case(campaign.common.probes, self._case)

    def needs(self, step: str) -> bool:
        gathered = self._gathered
        if step in ("whole", "collect"):
            return True
        return not gathered.problems and (gathered.waiting or step not in ("hold", "retry"))

    def do(self, step: str) -> bool:
        """Returns whether the boot is of no more use, which the last step of a trial can find."""
        match step:
            case "whole" | "collect":
                self._call(step)
                return self._finish()
            case "prepare":
                self._call(step, _SHORT_WAIT)
            case "hold":
                self._call(step, self._lock_wait)
            case "drive":
                self._drive(min(_SHORT_WAIT, self._lock_wait), last=False)
            case "retry":
                self._drive(self._lock_wait, last=True)
            case _:
                self._on_peer(step)
        return False

    def _on_peer(self, step: str) -> None:
        gathered, machine = self._gathered, self._action.machine
        try:
            self._call(step)
            gathered.peer_lost = bool(gathered.guest_lost)
        except StepFailed as error:
            gathered.problems.append(str(error))
            gathered.peer_lost = True
        if gathered.peer_lost:
            gathered.problems = [f"the peer {machine}: {problem}" for problem in gathered.problems]

    def _call(self, step: str, wait: float = 0, dead: str = "") -> JsonObject:
        campaign, case, gathered = self._campaign, self._case, self._gathered
        plan, setup = campaign.common, campaign.setup
        spec = TrialSpec(
            case=case,
            client=self._trial.client,
            guests=setup.guests,
            load_cpus=setup.load_cpus if self._trial.client == "local" else plan.client_cpus,
            home=plan.home,
            probes=probes.scripts(self._probes, campaign.root),
            programs=plan.programs.get(case.benchmark, []),
            prepared=gathered.guests,
        )
        if step in ("clear", "send") and setup.peer:
            sender = PeerSpec(guest=setup.peer.guest, nic=setup.peer.nic)
            spec = replace(spec, home=setup.peer.home, probes=[], programs=[], peer=sender)
        lease = Terms(holder=campaign.holder, margin=plan.policy.lease, wait=wait, dead=dead)
        limit = 3 * case.limit + len(setup.guests) * (case.limit + extra_limit(case))
        if case.observe == "life":
            limit += sum(limits.shutdown(0, guest.memory) for guest in setup.guests)
        sent = time.time()
        answer = self._action.call("trial_step", limit + _SHORT_WAIT, step=step, trial=spec, lease=lease)
        received, result = time.time(), load(TrialResult, answer)
        assert result.clock
        offset = clock_offset(sent, *result.clock, received)
        outside = step in ("drive", "send")
        if step == "prepare":
            gathered.offset = offset
        for name, seen in result.guests.items():
            if outside and seen.window:
                began, ended = (stamp - offset + gathered.offset for stamp in seen.window)
                seen = replace(seen, window=(began, ended))
            gathered.guests[name] = gathered.guests.get(name, Observation()).updated(seen)
        gathered.files.update(result.files)
        gathered.fetched |= {f"fetched/{path}": base64.b64decode(text) for path, text in result.fetched.items()}
        gathered.service_lost = result.service_lost
        (gathered.client if outside else gathered.host).extend(result.readings)
        gathered.problems += [result.problem] if result.problem else []
        gathered.guest_lost = result.problem if result.guest_lost else ""
        return answer

    def _drive(self, patience: float, last: bool) -> None:
        gathered = self._gathered
        gathered.waiting = False
        try:
            self._action.when_free(lambda *turn: self._call("drive", *turn), patience, quiet=not last)
        except Busy as busy:
            gathered.waiting = not last
            if last:
                gathered.problems.append(f"the client was not free within lab_lock_wait: {describe(busy.holder)}")
        except StepFailed as error:
            # The client's trouble fails this trial, but not the boot.
            gathered.problems.append(str(error))

    def _finish(self) -> bool:
        campaign, trial, case, gathered = self._campaign, self._trial, self._case, _under_way.pop(self._trial.id)
        files, setup = gathered.files, campaign.setup
        series = [text for name, text in files.items() if name.endswith(".guest_cpu.out")]
        doubts = noise.judge(gathered.host, gathered.client, campaign.common.tuning, series)
        if setup.peer:
            doubts = noise.with_peer(doubts, gathered.client, setup.peer.tuning)
        record = TrialRecord(
            labels=campaign.trial_labels(trial),
            case=case,
            probes=self._probes,
            guests=gathered.guests,
            marks=[*setup.marks, *doubts],
            noise=doubts,
        )
        files["trial.json"] = as_text(record)
        try:
            if gathered.problems:
                # A dead guest explains the tool's failure, and not the other way round.
                lost = "" if gathered.peer_lost else gathered.guest_lost
                raise figures.Invalid(lost or figures.explain(case, files, gathered.problems[0]))
            if case.examine:
                Launch.of(self._action, campaign).examiner.trial(campaign, case, files)
            rows = figures.samples(record, files)
        except figures.Invalid as error:
            self._action.say(campaign.fail("trial", str(error), {**files, **gathered.fetched}, trial), "red")
        else:
            files["trial.json"] = as_text(replace(record, absent=figures.absent(record, files)))
            files["samples.csv"] = store.samples_csv(rows)
            campaign.run.put(campaign.host, "trials", trial.id, {**files, **gathered.fetched})
            campaign.advance(trial)
            shown = next((row for row in rows if row.better), rows[0])
            marks = "".join(f" [{mark}]" for mark in shown.marks.split(";") if mark not in ("", *setup.marks))
            self._action.say(campaign.line(wording.quantity(float(shown.value), shown.unit) + marks, trial))
        campaign.save()
        return bool(gathered.guest_lost) or gathered.service_lost or gathered.peer_lost
