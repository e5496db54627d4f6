"""What a host's memory encryption offers. `facts` reads; the other functions only decide."""

from __future__ import annotations

from pathlib import Path

from ..system import machine
from ..system.facts import MemoryEncryption
from . import registers
from .registers import AMD, INTEL, bits

CAPACITY = "/sys/fs/cgroup/misc.capacity"


def facts() -> tuple[int | None, dict[str, int | None], MemoryEncryption]:
    """The C-bit's position, the slots and the baseline."""
    vendor, flags = machine.cpuinfo("vendor_id"), machine.cpuinfo("flags").split()
    leaf = registers.cpuid(registers.SEV_LEAF) if vendor == AMD else None
    keys = registers.msr(registers.KEY_SPLIT) if vendor == INTEL else None
    tme = registers.msr(registers.TME_ACTIVATE) if vendor == INTEL else None
    plain = baseline(vendor, flags, registers.cpuid(registers.FEATURES), tme, tsme_status())
    return cbitpos(leaf), slots(machine.read(CAPACITY), leaf, keys), plain


def tsme_status() -> str | None:
    """What AMD's secure processor says of transparent SME, which the kernel cannot see otherwise."""
    return next((machine.read(path) for path in Path("/sys/bus/pci/drivers/ccp").glob("*/tsme_status")), None)


def cbitpos(leaf: list[int] | None) -> int | None:
    return bits(leaf[1], 5, 0) or None if leaf and bits(leaf[0], 1) else None


def slots(capacity: str, leaf: list[int] | None, key_split: int | None) -> dict[str, int | None]:
    """How many guests of each kind can run at once. SNP guests take the slots of `sev_es`."""
    found: dict[str, int | None] = {"sev": None, "sev_es": None, "tdx": None}
    if leaf and bits(leaf[0], 1):
        highest, first_plain = leaf[2], max(leaf[3], 1)
        found.update(sev=max(highest - first_plain + 1, 0), sev_es=min(first_plain - 1, highest))
    if key_split is not None:
        # The TDX module keeps one key for itself.
        found["tdx"] = max((key_split >> 32) - 1, 0)
    for name, _, number in (line.partition(" ") for line in capacity.splitlines()):
        if name in found and number.isdigit():
            found[name] = int(number)
    return found


def baseline(
    vendor: str, flags: list[str], features: list[int] | None, tme: int | None, tsme: str | None
) -> MemoryEncryption:
    """Whether a plain guest's memory is encrypted too, which hides that part of a confidential guest's cost."""
    if "hypervisor" in flags:
        encrypted, detail = None, "the host is itself a guest, and cannot see how its memory is kept"
    elif vendor == AMD:
        encrypted, detail = _amd(flags, tsme)
    elif vendor == INTEL:
        encrypted, detail = _intel(features, tme)
    else:
        encrypted, detail = None, "the CPU is neither AMD's nor Intel's"
    return MemoryEncryption(baseline_encrypted=encrypted, detail=detail)


def _amd(flags: list[str], tsme: str | None) -> tuple[bool | None, str]:
    if tsme == "1":
        return True, "the BIOS has transparent SME (TSME) on"
    # The kernel keeps this flag only where it runs encrypted itself.
    if "sme" in flags:
        return True, "the host's kernel runs with SME"
    if tsme == "0":
        return False, "SME and transparent SME (TSME) are off"
    return None, "SME is off, but the ccp driver does not say whether the BIOS has transparent SME (TSME) on"


def _intel(features: list[int] | None, tme: int | None) -> tuple[bool | None, str]:
    if tme is None:
        if features and not bits(features[2], 13):
            return False, "the CPU has no TME"
        return None, "MSR 0x982, which tells of TME and its bypass, cannot be read"
    if not bits(tme, 1):
        return False, "TME is off"
    return (False, "TME is on, with bypass") if bits(tme, 31) else (True, "TME is on, without bypass")
