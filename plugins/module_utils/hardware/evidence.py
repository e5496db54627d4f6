"""Raw evidence on whether a host can run confidential guests. plugin_utils/readiness judges it.

What cannot be read is None. No setting is changed, though the `msr` driver is loaded if it is missing.
"""

from __future__ import annotations

import ctypes
import fcntl
import gzip
import os
import re
import shutil
import socket
import struct
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..system import machine
from ..system.machine import read
from ..system.records import JsonObject
from ..system.shell import output
from . import encryption, ovmf, registers
from .registers import AMD, INTEL

FORMAT = 1
FIRMWARE, QUOTE_SOCKET = "/usr/share/ovmf/OVMF.fd", "/var/run/tdx-qgs/qgs.socket"

_KVM = {AMD: "kvm_amd", INTEL: "kvm_intel"}
_DEVICES = ("/dev/kvm", "/dev/sev", "/dev/sgx_enclave", "/dev/sgx_provision")
_SYMBOLS = (
    "KVM_AMD|KVM_AMD_SEV|CRYPTO_DEV_CCP_DD|CRYPTO_DEV_SP_PSP|AMD_IOMMU|IOMMU_DEFAULT_PASSTHROUGH"
    "|KVM_INTEL|INTEL_TDX_HOST|KVM_INTEL_TDX|HIBERNATION|X86_MSR"
)
# Only these lines are kept, as the file is meant to be sent to others.
_TOPICS = re.compile(
    r"\bsev\b|\bsnp\b|\brmp\b|\bccp\b|\bpsp\b|AMD-Vi: (?!Event)|iommu: Default|\bkvm(_amd|_intel)?:|tdx|seamcall"
    r"|\b(mk)?tme\b|\bsgx\b|memory encryption|disabled by bios|\(by bios\)",
    re.IGNORECASE,
)
_MAX_LINES = 400
_FIRMWARE_FOLDERS = ("/usr/share/ovmf", "/usr/share/qemu", "/usr/share/edk2/ovmf")
_SEV_ISSUE_CMD, _SEV_PLATFORM_STATUS, _SNP_PLATFORM_STATUS = 0xC0105300, 1, 9


def glance() -> JsonObject:
    """The part that tells what KVM offers. It starts no program."""
    vendor = machine.cpuinfo("vendor_id")
    return {
        "cvmlab_evidence": FORMAT,
        "vendor": vendor,
        "flags": machine.cpuinfo("flags").split(),
        "kernel": os.uname().release,
        "cmdline": read("/proc/cmdline"),
        "devices": [device for device in _DEVICES if Path(device).exists()],
        **_kvm(_KVM.get(vendor, "kvm")),
    }


def gather(
    firmware: str = FIRMWARE,
    emulator: str = machine.QEMU,
    igvm: str = "",
    quote_socket: str = QUOTE_SOCKET,
    also: Sequence[str] = (),
) -> JsonObject:
    """`also` are further files that guests may be launched with."""
    vendor = machine.cpuinfo("vendor_id")
    return {
        **glance(),
        "host": socket.gethostname(),
        "taken": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "root": os.geteuid() == 0,
        "bios": " ".join(read(f"/sys/class/dmi/id/{key}") for key in ("product_name", "bios_version")).strip(),
        **_cpu(vendor),
        **_kernel(),
        **stack(emulator),
        **_firmware(firmware, igvm, also),
        **(_amd() if vendor == AMD else {}),
        **(_intel(quote_socket) if vendor == INTEL else {}),
    }


def _cpu(vendor: str) -> JsonObject:
    msrs = {number: registers.msr(number) for number in registers.MSRS.get(vendor, ())}
    return {
        "cpu": machine.cpuinfo("model name"),
        "model": [int(text) for key in ("cpu family", "model") if (text := machine.cpuinfo(key)).isdigit()],
        "offline": sorted(_cpus("present") - _cpus("online")),
        "cpuid": {hex(leaf): registers.cpuid(leaf) for leaf in (registers.FEATURES, registers.SEV_LEAF)},
        # As text, since many JSON tools round 64-bit numbers.
        "msr": {hex(number): None if value is None else hex(value) for number, value in msrs.items()},
    }


def _cpus(state: str) -> set[int]:
    return set(machine.cpu_list(read(f"/sys/devices/system/cpu/{state}")))


def _kernel() -> JsonObject:
    release = os.uname().release
    config = read(f"/boot/config-{release}")
    if not config:
        with suppress(OSError):
            config = gzip.decompress(Path("/proc/config.gz").read_bytes()).decode(errors="replace")
    log = output("dmesg", "--notime")
    if "Linux version" not in log:
        log = output("journalctl", "--dmesg", "--boot", "--quiet", "--output=cat") or log
    groups = Path("/sys/kernel/iommu_groups")
    return {
        "config": dict(re.findall(rf"^CONFIG_({_SYMBOLS})=(.*)", config, re.MULTILINE)) if config else None,
        "log": relevant(log),
        "log_complete": "Linux version" in log,
        "iommu_groups": dict(Counter(read(g / "type") for g in groups.iterdir())) if groups.is_dir() else None,
        "uefi": Path("/sys/firmware/efi").is_dir(),
        "hibernation": read("/sys/power/disk"),
    }


def relevant(log: str) -> list[str]:
    """The boot's lines and the latest, if there are too many."""
    lines = [line.strip()[:300] for line in log.splitlines() if _TOPICS.search(line)]
    return lines if len(lines) <= _MAX_LINES else lines[: _MAX_LINES // 2] + lines[-_MAX_LINES // 2 :]


def _kvm(driver: str) -> JsonObject:
    folder = Path("/sys/module", driver, "parameters")
    files = [path for top in ("/usr/lib", "/run", "/etc") for path in sorted(Path(top, "modprobe.d").glob("*.conf"))]
    pattern = rf"^\s*options\s+{driver.replace('_', '[-_]')}\s+([^#\n]*)"
    return {
        "vm_types": machine.vm_types(),
        "parameters": {path.name: read(path) for path in folder.iterdir()} if folder.is_dir() else None,
        "modprobe": [word for f in files for line in re.findall(pattern, read(f), re.M) for word in line.split()],
        "capacity": read(encryption.CAPACITY),
    }


def stack(emulator: str) -> JsonObject:
    binary = shutil.which(emulator)
    capabilities = ""
    # Asked by anybody else, libvirt may wait for a password.
    if binary and os.geteuid() == 0:
        kind = "kvm" if machine.accel() == "kvm" else "qemu"
        question = ("domcapabilities", "--emulatorbin", binary, "--machine", "q35", "--virttype", kind)
        answer = output("virsh", "--connect", "qemu:///system", *question)
        capabilities = "".join(re.findall(r"<features>.*</features>", answer, re.DOTALL))
    return {
        "emulator": binary or emulator,
        "qemu": machine.version(emulator),
        "qemu_objects": machine.qemu_objects(emulator),
        "libvirt": machine.version("virsh"),
        # The chip's id names the machine, and no check needs it.
        "capabilities": re.sub(r"<cpu0Id>.*</cpu0Id>", "", capabilities),
    }


def _firmware(firmware: str, igvm: str, also: Sequence[str]) -> JsonObject:
    others = [str(path) for folder in _FIRMWARE_FOLDERS for path in sorted(Path(folder).glob("OVMF*.fd"))]
    return {
        "firmware": firmware,
        **firmware_files([firmware, *others, *also]),
        "igvm": igvm,
        "igvm_found": bool(igvm) and Path(igvm).is_file(),
    }


def firmware_files(paths: list[str]) -> JsonObject:
    images = {path: ovmf.read(path) for path in paths}
    return {
        "firmware_files": {path: None if image is None else ovmf.tables(image) for path, image in images.items()},
        "firmware_faults": {path: ovmf.faults(image) for path, image in images.items() if image is not None},
    }


def _amd() -> JsonObject:
    sev = _ask_firmware(_SEV_PLATFORM_STATUS, "<BBBIB", ("major", "minor", "state", "flags", "build"))
    snp = None
    if read("/sys/module/kvm_amd/parameters/sev_snp") in ("Y", "1"):
        names = ("major", "minor", "state", "rmp", "build", "flags", "tcb")
        snp = _ask_firmware(_SNP_PLATFORM_STATUS, "<BBBBII4xQ", names)
    tcb = hex(snp.pop("tcb")) if snp else None
    ends = re.findall(r"^[0-9a-f]+-([0-9a-f]+) : System RAM", read("/proc/iomem"), re.MULTILINE)
    return {
        "sev_status": sev,
        "snp_status": snp,
        "snp_tcb": tcb,
        "sev_firmware_files": sorted(path.name for path in Path("/lib/firmware/amd").glob("amd_sev_*")),
        # Only root is shown the addresses.
        "last_ram_address": max((int(end, 16) for end in ends), default=0) or None,
        "tsme": encryption.tsme_status(),
    }


def _ask_firmware(command: int, layout: str, names: tuple[str, ...]) -> dict[str, int] | None:
    """Opened for reading, the driver refuses every command that would change something."""
    answer = ctypes.create_string_buffer(4096)
    with suppress(OSError), Path("/dev/sev").open("rb", buffering=0) as device:
        fcntl.ioctl(device, _SEV_ISSUE_CMD, struct.pack("<IQI", command, ctypes.addressof(answer), 0))
        return dict(zip(names, struct.unpack_from(layout, answer.raw), strict=True))
    return None


def _intel(quote_socket: str) -> JsonObject:
    fork = Path("/sys/firmware/tdx/tdx_module")
    parts = [read(fork / name) for name in ("major_version", "minor_version", "build_num")]
    # Errors from before the service's last start may have been mended since.
    start = output("systemctl", "show", "--value", "--property=InvocationID", "qgsd").strip()
    log = (
        output("journalctl", "--quiet", "--output=cat", "--lines=60", f"_SYSTEMD_INVOCATION_ID={start}")
        if start
        else ""
    )
    port = re.search(r"^\s*port\s*=\s*(\d+)", read("/etc/qgs.conf"), re.MULTILINE)
    return {
        "tdx_module": read("/sys/devices/faux/tdx_host/version") or ".".join(filter(None, parts)),
        "services": {unit: output("systemctl", "is-active", unit).strip() for unit in ("qgsd", "pccs")},
        "quote_socket": quote_socket,
        "quote_socket_found": Path(quote_socket).is_socket() if os.geteuid() == 0 else None,
        "quote_port": int(port[1]) if port else None,
        "pccs_local": is_local_pccs(read("/etc/sgx_default_qcnl.conf")),
        "quote_log": quote_errors(log),
    }


def is_local_pccs(conf: str) -> bool | None:
    """The address itself stays on the host. The file is JSON with comments or, in old versions, KEY=VALUE."""
    found = re.search(r"""^[\s{,]*"?pccs_url"?\s*[:=]\s*"?\w+://(\[[^]]*]|[^:/"\s]*)""", conf, re.I | re.M)
    return found[1].lower() in ("localhost", "127.0.0.1", "[::1]", socket.gethostname().lower()) if found else None


def quote_errors(log: str) -> list[str]:
    """Those since the last quote that was made."""
    lines = log.rpartition("tee_att_get_quote return Success")[2].splitlines()
    # 0x1100f only says that the first quote must make its key.
    errors = re.compile(r"error|fail|no certificate|cannot|couldn't|not authorized|return 0x(?!1100f)|be \[-", re.I)
    return [line[:300] for line in lines if errors.search(line)]
