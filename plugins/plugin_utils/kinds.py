"""What each kind of guest demands of its machine. The sources are libvirt's and QEMU's own validation."""

from __future__ import annotations

from dataclasses import dataclass

from ansible_collections.cvm.lab.plugins.plugin_utils.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record

PASSTHROUGH = "host-passthrough"
# EPYC-v4 hides these, which would slow numerical work. A guest gets those that its host has.
AVX512 = [f"avx512{part}" for part in ("f", "dq", "cd", "bw", "vl", "ifma", "vbmi", "vbmi2", "vnni", "bitalg")]


@dataclass(frozen=True)
class Shape:
    """The machine that a confidential kind and its plain twin share."""

    cpu: str = PASSTHROUGH
    loader: str = "rom"
    memory_backing: str = "anonymous"
    locked: bool = False
    split_irqchip: bool = False
    pmu_and_hpet: bool = True


@dataclass(frozen=True)
class Kind:
    shape: str
    security: str  # libvirt's launchSecurity type
    qemu_object: str
    policy: int
    vm_type: int  # its bit in KVM_CAP_VM_TYPES


SHAPES = {
    "plain": Shape(),
    "sev": Shape(cpu="host-model", loader="pflash", locked=True),
    "snp": Shape(cpu="EPYC-v4", memory_backing="memfd"),
    "svsm": Shape(cpu="EPYC-v4", memory_backing="memfd", split_irqchip=True),
    "tdx": Shape(split_irqchip=True, pmu_and_hpet=False),
}
CONFIDENTIAL = {
    "sev": Kind("sev", "sev", "sev-guest", 0x3, 2),
    "sev_es": Kind("sev", "sev", "sev-guest", 0x7, 3),
    "snp": Kind("snp", "sev-snp", "sev-snp-guest", 0x30000, 4),
    "svsm": Kind("svsm", "sev-snp", "sev-snp-guest", 0x30000, 4),
    "tdx": Kind("tdx", "tdx", "tdx-guest", 0x10000000, 5),
}
# These accept their memory page by page, and can fetch a signed report from inside.
ATTESTABLE = ("snp", "svsm", "tdx")


def offered(kind: str, facts: Record) -> bool:
    if (facts["vm_types"] or 0) >> CONFIDENTIAL[kind].vm_type & 1:
        return True
    # Older kernels run SEV and SEV-ES without naming any type beyond the default.
    legacy = facts["accel"] == "kvm" and (facts["vm_types"] or 0) < 4 and kind in ("sev", "sev_es")
    return legacy and bool(facts["slots"].get(kind))


def check_policy(where: str, kind: str, policy: int) -> None:
    """Refuse what would not launch, or would launch as something else than its name says."""
    if kind in ("sev", "sev_es"):
        rules = [
            (policy < 2**32, "it has 32 bits"),
            (policy & 1, "bit 0 must be set, or the host can read the guest's memory"),
            (bool(policy & 4) == (kind == "sev_es"), "bit 2 is set for sev_es, and only for it"),
        ]
    elif kind == "tdx":
        rules = [(policy == CONFIDENTIAL[kind].policy, "libvirt and QEMU accept no other for a guest without debug")]
    else:
        rules = [
            (policy >> 17 & 1, "bit 17 must be set"),
            (not policy >> 18 & 1, "KVM refuses bit 18, the migration agent"),
            (not policy >> 19 & 1, "bit 19 lets the host read the guest's memory"),
        ]
    broken = [why for holds, why in rules if not holds]
    if broken:
        usual = CONFIDENTIAL[kind].policy
        raise Refusal(f"{where}: {policy:#x} cannot be the policy of {kind}: {'; '.join(broken)}. Try {usual:#x}.")
