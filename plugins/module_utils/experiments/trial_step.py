"""One or all steps of a trial."""

from __future__ import annotations

import time
from dataclasses import replace

from ..system import conditions
from ..system.facts import Reading
from ..system.holder import Terms
from ..system.lease import Busy, Lost, StepLease
from ..system.records import JsonObject, dump, load
from ..system.shell import Failure
from ..trials import fetching
from ..trials.observers.base import Observer
from ..trials.observers.registry import OBSERVERS
from ..trials.peer import PeerTrial
from ..trials.results import TrialResult
from ..trials.spec import TrialSpec
from ..trials.trial import COLLECT_LIMIT, Trial, host_limits

_PEER = ("clear", "send")
STEPS = ("whole", "prepare", "drive", "hold", "collect", *_PEER)


def on_client(trial: Trial, lease: StepLease, driving: float) -> TrialResult:
    lease.begin(driving)
    try:
        before = conditions.reading([])
        trial.drive()
        return TrialResult(readings=[before, conditions.reading([])])
    finally:
        lease.release()


def on_peer(step: str, trial: PeerTrial, lease: StepLease, driving: float) -> TrialResult:
    preparing, collecting = host_limits(trial.case)
    lease.cover(COLLECT_LIMIT + (driving if step == "send" else 0))
    try:
        if step == "clear":
            trial.clear()
            return TrialResult()
        before = conditions.reading([trial.sender.pid])
        trial.drive()
        return TrialResult(readings=[before, conditions.reading([trial.sender.pid])])
    except Failure as failure:
        return TrialResult(problem=str(failure), guest_lost=trial.sender_lost)
    finally:
        lease.cover(preparing if step == "clear" else collecting)


def on_host(step: str, trial: Trial, lease: StepLease, driving: float) -> TrialResult:
    observer = (OBSERVERS[trial.case.observe] if trial.case.observe else Observer)(trial, lease)
    readings: list[Reading] = []
    problem, guest_lost = "", False

    def look_round() -> None:
        readings.append(conditions.reading([guest.pid for guest in trial.guests if guest.pid]))

    try:
        if step in ("whole", "prepare"):
            trial.prepare(lease.cover)
            observer.before()
            look_round()
        if step != "collect":
            lease.cover(driving + lease.terms.wait)
        if step == "whole":
            with observer.during():
                trial.drive()
    except Failure as failure:
        problem = str(failure)
    if step in ("whole", "collect"):
        look_round()
        try:
            trial.collect(lease.cover)
            if not problem:
                observer.after()
        except Failure as failure:
            problem, guest_lost = str(failure), True
        lease.cover()
    return TrialResult(readings=readings, problem=problem, guest_lost=guest_lost)


def answer(params: JsonObject) -> JsonObject:
    entered = time.time()
    step, lease = str(params["step"]), StepLease(load(Terms, params["lease"]))
    spec = load(TrialSpec, params["trial"])

    def lost() -> str:
        return "" if lease.is_mine() else "lost its lease"

    trial = PeerTrial(spec, lost) if step in _PEER else Trial(spec, lost, step == "drive")
    driving = trial.case.limit * (2 if trial.case.warm else 1)
    driving += fetching.LIMIT * len(spec.guests) if trial.case.fetch else 0
    try:
        if isinstance(trial, PeerTrial):
            result = on_peer(step, trial, lease, driving)
        else:
            result = on_client(trial, lease, driving) if step == "drive" else on_host(step, trial, lease, driving)
    except Busy as busy:
        result = TrialResult(busy=busy.holder)
    except (Failure, Lost) as failure:
        result = TrialResult(problem=str(failure), guest_lost=isinstance(failure, Lost))
    result = replace(result, files=trial.files, fetched=trial.fetched, service_lost=trial.service_lost)
    return {"changed": True, **dump(replace(result, guests=trial.seen, clock=(entered, time.time())))}
