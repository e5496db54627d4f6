"""From a host's evidence to a verdict on each technology, root causes first. Nothing here touches a machine."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.hardware import encryption
from ...module_utils.hardware.registers import AMD, FEATURES, INTEL, TME_ACTIVATE
from ...module_utils.system.facts import MemoryEncryption
from ..common import values
from . import amd, intel
from .findings import FAIL, NAMES, NOTE, PASS, UNKNOWN, Finding
from .host import Host

READY, NOT_READY = "ready", "not ready"
OTHER_VENDOR = "vendor"
MAX_GUESTS = 1024


@dataclass(frozen=True)
class Cause:
    finding: Finding
    consequences: list[Finding]


@dataclass(frozen=True)
class Verdict:
    """`causes` has the failures that no other explains, then what is unknown and no failure explains."""

    state: str
    causes: list[Cause]
    findings: list[Finding]


@dataclass(frozen=True)
class Readiness:
    host: Host
    required: list[str]
    verdicts: dict[str, Verdict]
    memory_encryption: MemoryEncryption

    @property
    def ready(self) -> bool:
        return all(self.verdicts[name].state == READY for name in self.required)


def technologies(where: str, given: object) -> list[str]:
    words = (word.lower().replace("-", "_").replace("sev_snp", "snp") for word in values.words(where, given))
    return list(dict.fromkeys(values.choice(where, "technology", word, NAMES) for word in words))


def is_vendors(host: Host, name: str) -> bool:
    return host.vendor in {"tdx": (INTEL,), "attestation": (AMD, INTEL)}.get(name, (AMD,))


def verdict(host: Host, name: str) -> Verdict:
    """The one judgement. The preflight shows it; the planner and the self-test refuse only what is NOT_READY."""
    if not is_vendors(host, name):
        return _fold([_vendor(host, name)])
    if name == "attestation":
        return _fold(amd.attestation(host) if host.vendor == AMD else intel.attestation(host))
    if name == "tdx":
        return _fold(intel.launch(host))
    return _fold(amd.svsm(host) if name == "svsm" else amd.launch(host, name))


def judge(host: Host) -> Readiness:
    values.whole("guests", host.guests, 1, MAX_GUESTS)
    return Readiness(
        host,
        technologies("require", host.require) or ["tdx" if host.vendor == INTEL else "snp"],
        {name: verdict(host, name) for name in NAMES},
        encryption.baseline(host.vendor, host.flags, host.leaf(FEATURES), host.register(TME_ACTIVATE), host.tsme),
    )


def _vendor(host: Host, name: str) -> Finding:
    group = {AMD: "snp", INTEL: "tdx"}.get(host.vendor)
    fix = f"This host belongs in the inventory's group {group}." if group else "Use an EPYC or Xeon server."
    wanted = {"tdx": "an Intel Xeon", "attestation": "an AMD EPYC or Intel Xeon"}.get(name, "an AMD EPYC")
    return Finding(OTHER_VENDOR, FAIL, host.cpu or host.vendor or "not an x86 CPU", wanted, fix)


def _fold(chain: list[Finding]) -> Verdict:
    causes: list[Cause] = []
    blamed: dict[str, Cause] = {}
    for finding in chain:
        cause = next((known for check, known in blamed.items() if check in finding.after), None)
        if cause and finding.status == NOTE:
            continue
        if cause and finding.status != PASS:
            cause.consequences.append(finding)
            blamed[finding.check] = cause
        elif finding.status != PASS:
            causes.append(Cause(finding, []))
            if finding.status == FAIL:
                blamed[finding.check] = causes[-1]

    def undecides(cause: Cause) -> bool:
        return cause.finding.status == UNKNOWN and cause.finding.decisive

    causes.sort(key=lambda cause: (cause.finding.status != FAIL, not undecides(cause)))
    undecided = any(map(undecides, causes))
    return Verdict(NOT_READY if blamed else UNKNOWN if undecided else READY, causes, chain)
