"""What a boot needs between its lock and its start."""

from __future__ import annotations

from ..guests import disk
from ..guests.guest import public_key
from ..guests.native import Native
from ..guests.results import FixtureResult
from ..guests.spec import FixtureSpec
from ..system.holder import Terms
from ..system.lease import Lost, StepLease
from ..system.records import JsonObject, dump, load
from ..system.shell import Failure


def work(step: str, fixture: FixtureSpec, lease: StepLease) -> FixtureResult:
    if step == "native":
        lease.cover(fixture.limit)
        Native(fixture.guest, fixture.home).start(fixture.init, public_key(fixture.home), fixture.limit)
        return FixtureResult()
    lease.cover(disk.TURN + disk.LIMIT)
    done, total = disk.Target(fixture.guest.disk, fixture.home).fill(fixture.run) if fixture.guest.disk else (0, 0)
    lease.cover(fixture.limit)
    return FixtureResult(done=done, total=total)


def answer(params: JsonObject) -> JsonObject:
    fixture, lease = load(FixtureSpec, params["rig"]), StepLease(load(Terms, params["lease"]))
    try:
        result = work(str(params["step"]), fixture, lease)
    except (Failure, Lost, OSError) as failure:
        result = FixtureResult(problem=str(failure))
    return {"changed": True, **dump(result)}
