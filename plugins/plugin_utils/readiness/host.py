"""A host's evidence, as hardware/evidence.py gathers it. Files come from other people, so it is checked first."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...module_utils.hardware import registers
from ...module_utils.hardware.evidence import FORMAT
from ...module_utils.system import records
from ..common.refusal import Refusal

_ON, _OFF = ("y", "1", "on"), ("n", "0", "off")
_AGAIN = "Make one with playbooks/preflight.yml or `sudo cvmlab check --save FILE`."


@dataclass(frozen=True)
class Host:
    """None stands for what could not be read, and so does a key that the file lacks."""

    vendor: str
    flags: list[str]
    kernel: str
    cmdline: str
    devices: list[str]
    parameters: dict[str, str] | None
    host: str = ""
    taken: str = ""
    root: bool = True
    require: list[str] = field(default_factory=list)
    guests: int = 1
    cpu: str = ""
    model: list[int] = field(default_factory=list)
    offline: list[int] = field(default_factory=list)
    cpuid: dict[str, list[int] | None] = field(default_factory=dict)
    msr: dict[str, str | None] = field(default_factory=dict)
    config: dict[str, str] | None = None
    log: list[str] = field(default_factory=list)
    log_complete: bool = False
    iommu_groups: dict[str, int] | None = None
    uefi: bool | None = None
    hibernation: str = ""
    vm_types: int | None = None
    modprobe: list[str] = field(default_factory=list)
    capacity: str = ""
    emulator: str = "QEMU"
    qemu: str = ""
    qemu_objects: list[str] | None = None
    libvirt: str | None = None
    capabilities: str = ""
    firmware: str = ""
    firmware_files: dict[str, list[str] | None] = field(default_factory=dict)
    firmware_faults: dict[str, dict[str, str]] = field(default_factory=dict)
    measured: bool = False
    igvm: str = ""
    igvm_found: bool = False
    sev_status: dict[str, int] | None = None
    snp_status: dict[str, int] | None = None
    snp_tcb: str | None = None
    last_ram_address: int | None = None
    tsme: str | None = None
    tdx_module: str = ""
    services: dict[str, str] = field(default_factory=dict)
    quote_socket: str = ""
    quote_socket_found: bool | None = None
    quote_port: int | None = None
    pccs_local: bool | None = None
    quote_log: list[str] = field(default_factory=list)

    def leaf(self, number: int) -> list[int] | None:
        return self.cpuid.get(hex(number))

    def register(self, number: int, high: int = 63, low: int = 0) -> int | None:
        text = self.msr.get(hex(number))
        return registers.bits(None if text is None else int(text, 16), high, low)

    def bit(self, number: int, bit: int) -> int | None:
        return self.register(number, bit, bit)

    def logged(self, pattern: str) -> str:
        """The last line of the kernel's log that matches. That there is none proves nothing."""
        return next((line for line in reversed(self.log) if re.search(pattern, line, re.IGNORECASE)), "")

    def silence(self) -> str:
        return "the kernel's log does not say" if self.log_complete else "the kernel's log has wrapped or is unreadable"

    def parameter(self, name: str) -> bool | None:
        return _switch((self.parameters or {}).get(name))

    def asked(self, driver: str, name: str) -> bool | None:
        """What the owner set a module's parameter to. The command line comes last, and wins."""
        words = [f"{driver}.{word}" for word in self.modprobe] + self.cmdline.split()
        given = [word.partition("=") for word in words]
        found = [value or "1" for key, _, value in given if key.replace("-", "_") == f"{driver}.{name}"]
        return _switch(found[-1]) if found else None

    def arguments(self, pattern: str) -> list[str]:
        return [word for word in self.cmdline.split() if re.fullmatch(pattern, word)]

    def offers(self, bit: int) -> bool:
        return bool(registers.bits(self.vm_types, bit))


def _switch(text: str | None) -> bool | None:
    word = (text or "").lower()
    return True if word in _ON else False if word in _OFF else None


def version(text: str) -> tuple[int, int]:
    found = re.search(r"([0-9]{1,4})\.([0-9]{1,4})", text)
    return (int(found[1]), int(found[2])) if found else (0, 0)


def load(raw: object) -> Host:
    if not isinstance(raw, dict) or "cvmlab_evidence" not in raw:
        raise Refusal(f"this is not a host's evidence. {_AGAIN}")
    if raw["cvmlab_evidence"] != FORMAT:
        raise Refusal(f"the evidence is of format {raw['cvmlab_evidence']!r}, and this cvmlab reads {FORMAT}. {_AGAIN}")
    try:
        host = records.load(Host, raw)
    except records.Malformed as error:
        raise Refusal(f"the evidence is damaged in {error.path[0]}: {error}. {_AGAIN}") from None
    damaged = [name for name, value in vars(host).items() if not _fits_64_bits(value)]
    if any(leaf is not None and len(leaf) != 4 for leaf in host.cpuid.values()):
        damaged.append("cpuid")
    for name, texts in (("msr", list(host.msr.values())), ("snp_tcb", [host.snp_tcb])):
        if any(text is not None and not re.fullmatch("(0x)?[0-9a-fA-F]{1,16}", text) for text in texts):
            damaged.append(name)
    if damaged:
        raise Refusal(f"the evidence is damaged in {', '.join(damaged)}. {_AGAIN}")
    return host


def _fits_64_bits(value: object) -> bool:
    if isinstance(value, list | dict):
        return all(map(_fits_64_bits, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, int) or 0 <= value < 2**64
