"""A set-up's guests on their host, for an experiment or for work by hand: from making room to seeing them off."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ...module_utils.guests import limits
from ...module_utils.guests.results import BootResult, Departure, StepResult
from ...module_utils.guests.spec import BootSpec
from ...module_utils.system.holder import Holder, Terms
from ...module_utils.system.records import JsonObject, dump, load
from ..common import wording
from ..common.files import read_text
from ..guests import domain, own_image
from ..model.image import OWN
from ..model.outcomes import BootedGuest
from ..model.plan import AttestationTerms, Policy, Setup
from ..proof.boot import judge, read_evidence
from . import examine
from .action_base import LabAction, StepFailed
from .campaign import Campaign, as_text

R = TypeVar("R", bound=StepResult)
D = TypeVar("D", bound=Departure)
# libvirt asks QEMU to end for 10 s before it kills it.
_LEAST_TO_GO = 60
_SHOW_EVERY = 30


@dataclass(frozen=True)
class Proof:
    variant: str
    guests: dict[str, BootedGuest]
    files: dict[str, str]  # to store with it

    @property
    def problem(self) -> str:
        claims = (claim for guest in self.guests.values() for claim in guest.proof)
        broken = "; ".join(f"'{one.claim}' does not hold: {one.seen}" for one in claims if not one.holds)
        return broken and f"the guest is not the {self.variant} that was asked for: {broken}"


@dataclass(frozen=True, kw_only=True)
class Launch:
    action: LabAction
    setup: Setup
    image: str  # its folder
    home: str
    root: Path
    policy: Policy
    attest: AttestationTerms
    holder: Holder
    failed: bool = False  # so that the host's kernel log is wanted

    @classmethod
    def of(cls, action: LabAction, campaign: Campaign, failed: bool = False) -> Launch:
        """The campaign's open boot."""
        plan, setup = campaign.common, campaign.setup
        return cls(
            action=action,
            setup=own_image.launched(setup, plan.images.get(OWN)),
            image=plan.images[setup.image].dir,
            home=plan.home,
            root=campaign.root,
            policy=plan.policy,
            attest=plan.attest,
            holder=campaign.holder,
            failed=failed,
        )

    @property
    def limit(self) -> float:
        return limits.boot(self.policy.boot_limit, self.setup.memory)

    @property
    def examiner(self) -> examine.Examiner:
        return examine.Examiner(self.action, self.holder, self.policy.lease, self.home, self.root, self.attest)

    def terms(self, wait: float = 0, dead: str = "") -> Terms:
        return Terms(holder=self.holder, margin=self.policy.lease, wait=wait, dead=dead)

    def call(self, step: str, wait: float = 0, dead: str = "", key: str = "") -> JsonObject:
        guests = self.setup.guests
        boot = BootSpec(guests=guests, image=self.image, home=self.home, limit=self.limit, launch_failed=self.failed)
        if step == "start":
            boot = replace(boot, domains={one.name: domain.render(one, self.root, self.image, key) for one in guests})
        if step == "prove":
            evidence = read_text(self.root / "files" / ("native" if guests[0].native else "probes") / "evidence.sh")
            boot = replace(boot, evidence=evidence, attach=read_text(self.root / "files/storage/attach.sh"))
        limit = 900 + (len(guests) + 1) * self.limit
        return self.action.call("boot_step", limit, step=step, boot=boot, lease=self.terms(wait, dead))

    def step(self, step: str) -> BootResult:
        return load(BootResult, self.call(step))

    def start(self, key: str) -> None:
        """`key` is the host's public one. What is native runs by now."""
        if not self.setup.guests[0].native:
            checked(load(BootResult, self.call("start", key=key)))

    def prove(self) -> Proof:
        evidence, guests, files = checked(self.step("prove")).guests, {}, {}
        for guest in self.setup.guests:
            seen, variant = evidence[guest.name], self.setup.variant
            inside = read_evidence(seen.inside)
            claims = judge(self.setup, guest, inside, seen.outside, seen.domain)
            if self.attest.required and variant.confidential and all(claim.holds for claim in claims):
                result = self.examiner.attest(variant.kind, guest, inside, seen.domain, 1)
                claims.append(examine.as_claim(result))
                files[f"{guest.name}.attestation.json"] = as_text(result)
            if seen.domain:
                files[f"{guest.name}.domain.xml"] = seen.domain
            guests[guest.name] = BootedGuest(proof=claims, inside=inside, outside=dump(seen.outside))
        return Proof(self.setup.variant.name, guests, files)


def checked(result: R) -> R:
    if result.problem:
        raise StepFailed(result.problem)
    return result


def launch_logs(ended: BootResult) -> list[str]:
    """Those that can explain a failed launch."""
    return [text for name, text in ended.files.items() if name.endswith((".qemu.log", ".kernel.log"))]


def until_gone(result: D, again: Callable[[], D], boot_limit: float, show: Callable[[str], None]) -> D:
    """Repeat a step while it returns `going`. If time runs out, the result keeps that, and has a `problem`."""
    began, shown = time.monotonic(), -_SHOW_EVERY
    limit = max(limits.boot(boot_limit, result.held), _LEAST_TO_GO)
    while result.going:
        waited, what = int(time.monotonic() - began), f"QEMU (process {', '.join(map(str, result.going))})"
        if waited >= limit:
            fix = "Look at the host's kernel log. If the host is just slow to reclaim memory, raise lab_boot_limit."
            return replace(result, problem=f"{what} has not gone after {wording.span(waited)}. {fix}")
        if waited >= shown + _SHOW_EVERY:
            so_far = f"{wording.span(waited)} of " if waited else ""
            show(f"waiting for the last guest's {what} to go, {so_far}at most {wording.span(limit)}")
            shown = waited
        result = again()
    return result
