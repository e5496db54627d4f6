"""A pool's hosts take turns at its work. Each claims the next share when it is free, so none is left with a backlog.

A share is one round of set-ups that are compared with each other. A host is a member for as long as its file
member.json exists and its controller lives. Leaving deletes that, which works on a full disk too.
"""

from __future__ import annotations

import fcntl
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...module_utils.system.holder import Holder
from ..common import controller, files
from ..model.plan import Boot, Plan
from ..results import schedule, store
from ..results.intervals import FIRST_STAGE
from ..results.standing import Place, Side, Standing
from .campaign import Campaign, as_text, streak_key

_LOOK_EVERY = 0.2


@dataclass(frozen=True, kw_only=True)
class Member:
    """member.json: what a host tells the others. It changes only between turns."""

    holder: Holder
    share: str = ""  # the one that it is working on
    failures: int = 0  # its count when it claimed that
    tries: dict[str, int] = field(default_factory=dict)  # turns in which something failed, by share
    dropped: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Offer:
    group: str
    round: int
    trials: set[str]
    begun: bool  # by the host that it is for

    @property
    def share(self) -> str:
        return _share(self.round, self.group)


def _share(number: int, group: str) -> str:
    return f"{number} {group}"


def groups(plan: Plan) -> dict[str, str]:
    """For each set-up, the name of those that stay together: all that have one benchmark in one size and device set."""
    together = {name: {name} for name in plan.setups}
    first: dict[tuple[str, str, str], str] = {}
    for name, setup in plan.setups.items():
        for benchmark in {plan.cases[trial.case].benchmark for trial in setup.trials}:
            other = first.setdefault((setup.size.name, setup.devices.name, benchmark), name)
            if name not in together[other]:
                joined = together[other] | together[name]
                together.update(dict.fromkeys(joined, joined))
    return {name: min(members) for name, members in together.items()}


def shares(plan: Plan) -> int:
    return plan.rounds * len(set(groups(plan).values()))


def turns(plan: Plan) -> int:
    """The most that one host can need: every share with all its retries, and once more for a case that unsettled."""
    return shares(plan) * (plan.policy.retries + 2)


class Offers:
    """What each member could do now."""

    def __init__(self, plan: Plan, standing: Standing, members: dict[str, Member]) -> None:
        self._plan, self._standing, self._members = plan, standing, members
        group_of = groups(plan)
        self._places: dict[str, list[Place]] = {}
        for place, sides in standing.places.items():
            self._places.setdefault(group_of[next(iter(sides.values())).setup], []).append(place)
        self.claimed = {member.share for member in members.values()} - {""}

    def to(self, host: str, seed: int) -> list[Offer]:
        """Each group's earliest round, best first. Hosts go round the groups, so each case meets every host."""

        def rank(offer: Offer) -> tuple[bool, bool, int, int]:
            holders = (self._standing.holders(place).items() for place in self._places[offer.group])
            own = {number for held in holders for number, holder in held if holder == host}
            # A round that is still under way may make this one needless.
            under_way = any(share.partition(" ")[2] == offer.group for share in self.claimed)
            risky = bool(self._plan.precision) and offer.round > FIRST_STAGE and under_way
            return not offer.begun, risky, len(own), offer.round

        found = (self._earliest(host, group) for group in schedule.shuffled(self._places, str, seed, host))
        return sorted(filter(None, found), key=rank)

    def _earliest(self, host: str, group: str) -> Offer | None:
        places = self._places[group]
        for number in range(1, self._plan.rounds + 1):
            if (share := _share(number, group)) in self.claimed:
                continue
            if trials := {trial for place in places for trial in self._wanted(host, place, number, share)}:
                return Offer(group, number, trials, any(self._standing.ran(host, place, number) for place in places))
        return None

    def _wanted(self, host: str, place: Place, number: int, share: str) -> set[str]:
        """The host that has begun a place finishes it. If it cannot, another runs all of it anew."""
        standing, sides = self._standing, self._standing.places[place]
        holder = standing.holders(place).get(number, "")
        had = standing.ran(holder, place, number)
        lacking = {name for name, side in sides.items() if side.stem not in standing.settled} - had
        if not lacking:
            return set()
        able = {
            name: {variant for variant in lacking | had if self._can(member, share, place, sides[variant])}
            for name, member in self._members.items()
        }
        if able.get(holder, set()) & lacking:
            chosen = able[host] if host == holder else set()
        else:
            # What keeps failing on one host is left to the others, unless it fails there too.
            best = len(able[host]) == max(map(len, able.values()))
            chosen = able[host] if best and len(able[host]) > len(had) else set()
        return {schedule.in_round(number, sides[name].stem) for name in chosen - standing.ran(host, place, number)}

    def _can(self, member: Member, share: str, place: Place, side: Side) -> bool:
        keys = {side.setup, streak_key(side.setup, place.case, place.client)}
        return member.tries.get(share, 0) <= self._plan.policy.retries and keys.isdisjoint(member.dropped)


class Pool:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign, self._run, self._host = campaign, campaign.run, campaign.host

    def _file(self, host: str) -> Path:
        return self._run.work / host / "member.json"

    def _write(self, member: Member) -> None:
        files.replace(self._file(self._host), chunks=[as_text(member)], durable=False)

    def join(self) -> None:
        self._write(Member(holder=self._campaign.holder))

    def leave(self) -> None:
        self._file(self._host).unlink(missing_ok=True)

    def members(self) -> dict[str, Member]:
        found = {}
        for host in self._campaign.hosts:
            with suppress(FileNotFoundError, ValueError):  # A crash may have emptied an earlier start's file.
                found[host] = store.read(Member, self._file(host))
        return {host: member for host, member in found.items() if controller.is_alive(member.holder)}

    def turn(self) -> tuple[list[Boot], dict[str, Member]]:
        """Give the last share back and claim the next. Without one, returns the members to wait for, or leaves."""
        campaign, state = self._campaign, self._campaign.state
        with self._run.locked():
            members = self.members()
            if not (me := members.get(self._host)):
                return [], {}
            failed = {me.share: me.tries.get(me.share, 0) + 1} if me.share and state.failures > me.failures else {}
            me = replace(me, share="", failures=state.failures, tries=me.tries | failed, dropped=state.dropped)
            members[self._host], state.sharing = me, len(members)
            standing = campaign.recount()
            offers = Offers(campaign.plan, standing, members)
            own = offers.to(self._host, campaign.seed)
            for offer in own:
                attempt = me.tries.get(offer.share, 0) + 1
                boots = campaign.boots(offer.round, attempt, _not_among(offer.trials))
                if attempt > 1 or campaign.fits(campaign.price(boots)):
                    self._write(replace(me, share=offer.share))
                    state.done -= len(offer.trials & standing.counted.keys())  # another host's, to be run anew
                    return boots, {}
            if own:
                state.stopped = f"stopped before round {own[0].round}, which would not end in time for lab_until"
            elif offers.claimed or any(offers.to(host, campaign.seed) for host in members.keys() - {self._host}):
                self._write(me)
                return [], members
            self.leave()
            return [], {}

    def next(self, forks: int, tell: Callable[[str], None], check: Callable[[], None]) -> list[Boot]:
        """Empty when this host is done. Until the others are too it stands by, as one of them may be lost."""
        boots, members = self.turn()
        with _seat(self._run, forks if members else 0) as seated:
            if members and seated:
                tell("standing by while the pool's other hosts finish")
            while members and seated:
                while self.members() == members:
                    check()
                    time.sleep(_LOOK_EVERY)
                boots, members = self.turn()
        if not boots:
            self.leave()
        return boots


def _not_among(trials: Collection[str]) -> Callable[[str], bool]:
    return lambda trial: trial not in trials


@contextmanager
def _seat(run: store.Run, forks: int) -> Iterator[bool]:
    """A waiting host takes up one of Ansible's forks. One must stay free, or those that it waits for would stall."""
    with ExitStack() as stack:
        for number in range(1, forks):
            seat = stack.enter_context((run.work / f".seat-{number}").open("a"))
            try:
                fcntl.flock(seat, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield True
            return
        yield False
