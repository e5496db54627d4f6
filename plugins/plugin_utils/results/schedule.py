"""The order of boots and trials, and their names."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from ..model.plan import PEER, Boot, Plan, Setup, Trial

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    trial: Trial
    step: str
    machine: str


def _digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()


def shuffled(items: Iterable[T], name: Callable[[T], str], *salt: object) -> list[T]:
    """Sorting by a hash is a shuffle that no Python version changes, and in which newcomers reorder nobody."""
    return sorted(items, key=lambda item: _digest(*salt, name(item)))


def _stem(*parts: str) -> str:
    """Readable, and unique by its hash even where it is cut short or the file system ignores case."""
    readable = re.sub(r"[^A-Za-z0-9+=@.-]", "-", "_".join(filter(None, parts)))[:120]
    return f"{readable}-{_digest(*parts)[:8]}"


def stem(setup: Setup, trial: Trial) -> str:
    """What a trial's ids in all rounds have in common."""
    return _stem(setup.variant.name, setup.size.name, setup.devices.name, trial.case, trial.client)


def in_round(round_number: int, its_stem: str) -> str:
    return f"r{round_number}-{its_stem}"


def parted(identifier: str) -> tuple[int, str] | None:
    """Its round and stem, unless it is some other name."""
    found = re.fullmatch(r"r([0-9]{1,9})-(.+)", identifier)
    return (int(found[1]), found[2]) if found else None


def trial_id(round_number: int, setup: Setup, trial: Trial) -> str:
    return in_round(round_number, stem(setup, trial))


def boot_id(round_number: int, setup_name: str) -> str:
    return in_round(round_number, _stem(setup_name))


def boot_pattern(setup_name: str) -> str:
    """Matches the folders of a set-up's boots, in any round and attempt."""
    return f"r*-{_digest(setup_name)[:8]}-*"


def boots(plan: Plan, seed: int, round_number: int) -> list[Boot]:
    """One round. All its boots take their trials in the same order, so the two sides of a pair have the same past."""
    salt = (seed, plan.host, round_number)
    return [
        Boot(
            setup=name,
            round=round_number,
            trials=[
                replace(trial, id=trial_id(round_number, plan.setups[name], trial))
                for trial in shuffled(plan.setups[name].trials, lambda one: f"{one.case} {one.client}", *salt)
            ],
            peer=peer.host if (peer := plan.setups[name].peer) else "",
        )
        for name in shuffled(plan.setups, str, *salt)
    ]


def missing(plan: Plan, seed: int, round_number: int, is_finished: Callable[[str], bool]) -> list[Boot]:
    """A round less its finished trials, and less the boots that this leaves with nothing to do."""
    return [
        replace(boot, trials=left)
        for boot in boots(plan, seed, round_number)
        if (left := [trial for trial in boot.trials if not is_finished(trial.id)])
    ]


def steps(plan: Plan, trials: list[Trial], peer: str = "") -> list[Step]:
    """The steps of a boot's trials in their order, with those that only a busy client calls for."""
    host, client = plan.host, plan.client
    remote = (("prepare", host), ("drive", client), ("hold", host), ("retry", client), ("collect", host))
    ways = {"remote": remote, PEER: (("clear", peer), ("prepare", host), ("send", peer), ("collect", host))}
    return [
        Step(trial, step, machine) for trial in trials for step, machine in ways.get(trial.client, (("whole", host),))
    ]
