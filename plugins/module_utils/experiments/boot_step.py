"""The host's part of a boot."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ..guests import attached_disk, departure, disk, kernel_log, native, placement
from ..guests.guest import Guest, public_key
from ..guests.results import BootResult, Departure, GuestEvidence, StepResult
from ..guests.spec import BootSpec
from ..system import machine
from ..system.holder import Terms
from ..system.lease import Busy, Lost, StepLease
from ..system.records import JsonObject, dump, load
from ..system.shell import Failure
from ..trials import jobs

_EVIDENCE_LIMIT = 60


def lock(boot: BootSpec, guests: list[Guest], lease: StepLease) -> Departure:
    lease.begin(inherit=True)
    return Departure()


def hold(boot: BootSpec, guests: list[Guest], lease: StepLease) -> Departure:
    lease.cover()
    return Departure()


def prepare(boot: BootSpec, guests: list[Guest], lease: StepLease) -> Departure:
    lease.begin(inherit=True)
    kernel_log.mark(lease.folder)
    if going := departure.clear(lease):
        return going
    needed, free = sum(guest.spec.memory for guest in guests), machine.meminfo("MemAvailable")
    if needed > free:
        raise Failure(f"the guests need {needed >> 20} MiB of memory, and other work leaves only {free >> 20} MiB")
    for guest in guests:
        lease.cover(boot.limit)
        lease.on_release(f"{jobs.removal(guest.name)}\n{guest.removal()}")
        guest.prepare(boot.image, 2 * boot.limit)
    # Starting a large guest can take minutes, as its memory is allocated first.
    lease.cover(boot.limit)
    return BootResult(key=public_key(boot.home))


def start(boot: BootSpec, guests: list[Guest], lease: StepLease) -> Departure:
    for guest in guests:
        lease.cover(boot.limit)
        guest.launch(boot.domains[guest.name], boot.limit)
    return Departure()


def prove(boot: BootSpec, guests: list[Guest], lease: StepLease) -> Departure:
    seen = {}
    for guest in guests:
        lease.cover(boot.limit)
        guest.await_ready(boot.limit)
    for guest in guests:
        lease.cover(2 * _EVIDENCE_LIMIT)
        shell = guest.shell({"LAB_HOST_ADDRESS": guest.spec.link.host})
        with ThreadPoolExecutor(1) as meanwhile:
            domain = meanwhile.submit(guest.live_domain)
            job = guest.first_job(shell, boot.evidence, _EVIDENCE_LIMIT)
        if job.problem:
            raise guest.failure(f"gathering its evidence {job.problem}")
        lease.cover(disk.LIMIT)
        inside = job.out + attached_disk.attach(guest, boot.attach)
        seen[guest.name] = GuestEvidence(inside=inside, outside=guest.from_outside(), domain=domain.result())
    lease.cover()
    return BootResult(guests=seen)


def end(boot: BootSpec, guests: list[Guest], lease: StepLease) -> Departure:
    # Without the lease, guests of these names are somebody else's.
    if not lease.is_mine():
        return BootResult()
    lease.cover(boot.limit)
    files = {name: text for guest in guests for name, text in guest.logs().items()}
    if boot.launch_failed and (said := kernel_log.since_mark(lease.folder)):
        files["host.kernel.log"] = said
    # Memory that is not preallocated has a place only once the trials have touched it.
    for guest in guests:
        if guest.pid and not guest.spec.native:
            # Looking at every page of a large guest takes its time.
            lease.cover(boot.limit)
            files[f"{guest.name}.memory.json"] = json.dumps(dump(placement.memory(guest.pid)))
    left = leave(boot, guests, lease)
    return BootResult(files=files, going=left.going, held=left.held)


def leave(boot: BootSpec, guests: list[Guest], lease: StepLease) -> Departure:
    """The host stays locked until its guests have gone. If the lease is lost, the next holder waits for them."""
    with suppress(Lost):
        if going := departure.clear(lease, [guest.spec.domain for guest in guests]):
            return going
    return release(boot, guests, lease)


def release(boot: BootSpec, guests: list[Guest], lease: StepLease) -> Departure:
    lease.release()
    return Departure()


STEPS = {step.__name__: step for step in (lock, hold, prepare, start, prove, end, leave, release)}


def answer(params: JsonObject) -> JsonObject:
    boot, lease = load(BootSpec, params["boot"]), StepLease(load(Terms, params["lease"]))
    guests = [native.guest_of(spec, boot.home) for spec in boot.guests]
    try:
        result: StepResult = STEPS[str(params["step"])](boot, guests, lease)
    except Busy as busy:
        result = StepResult(busy=busy.holder)
    except (Failure, Lost) as failure:
        result = StepResult(problem=str(failure))
    return {"changed": not result.busy, **dump(result)}
