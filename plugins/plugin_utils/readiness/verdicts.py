"""From a host's evidence to a verdict on each technology, root causes first. Nothing here touches a machine."""

from __future__ import annotations

from dataclasses import dataclass

from ansible_collections.cvm.lab.plugins.module_utils import encryption
from ansible_collections.cvm.lab.plugins.module_utils.registers import AMD, FEATURES, INTEL, TME_ACTIVATE
from ansible_collections.cvm.lab.plugins.plugin_utils import values
from ansible_collections.cvm.lab.plugins.plugin_utils.readiness import amd, intel
from ansible_collections.cvm.lab.plugins.plugin_utils.readiness.findings import FAIL, NAMES, PASS, UNKNOWN, Finding
from ansible_collections.cvm.lab.plugins.plugin_utils.readiness.host import Host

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
    memory_encryption: values.Record

    @property
    def ready(self) -> bool:
        return all(self.verdicts[name].state == READY for name in self.required)


def technologies(where: str, given: object) -> list[str]:
    words = (word.lower().replace("-", "_").replace("sev_snp", "snp") for word in values.words(where, given))
    return list(dict.fromkeys(values.choice(where, "technology", word, NAMES) for word in words))


def judge(host: Host) -> Readiness:
    if host.vendor == AMD:
        chains = {kind: amd.launch(host, kind) for kind in ("sev", "sev_es", "snp")}
        chains.update(svsm=amd.svsm(host), attestation=amd.attestation(host))
    elif host.vendor == INTEL:
        chains = {"tdx": intel.launch(host), "attestation": intel.attestation(host)}
    else:
        chains = {}
    values.whole("guests", host.guests, 1, MAX_GUESTS)
    return Readiness(
        host,
        technologies("require", host.require) or ["tdx" if host.vendor == INTEL else "snp"],
        {name: _fold(chains.get(name) or [_vendor(host, name)]) for name in NAMES},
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
        if cause and finding.status != PASS:
            cause.consequences.append(finding)
            blamed[finding.check] = cause
        elif finding.status != PASS:
            causes.append(Cause(finding, []))
            if finding.status == FAIL:
                blamed[finding.check] = causes[-1]
    causes.sort(
        key=lambda cause: (cause.finding.status != FAIL, cause.finding.status == UNKNOWN and not cause.finding.decisive)
    )
    undecided = any(cause.finding.decisive for cause in causes)
    return Verdict(NOT_READY if blamed else UNKNOWN if undecided else READY, causes, chain)
