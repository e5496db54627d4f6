"""CPUID and MSRs. What cannot be read is None, which must never be taken for "off"."""

from __future__ import annotations

import ctypes
import mmap
import os
import struct
from functools import cache
from pathlib import Path

from ..system import machine
from ..system.shell import output

AMD, INTEL = "AuthenticAMD", "GenuineIntel"
FEATURES, SEV_LEAF = 0x7, 0x8000001F

VM_CR, SYSCFG, HWCR = 0xC0010114, 0xC0010010, 0xC0010015
RMP_BASE, RMP_END, RMP_CFG = 0xC0010132, 0xC0010133, 0xC0010136

FEATURE_CONTROL, KEY_SPLIT, MCHECK, PLATFORM_INFO = 0x3A, 0x87, 0xA0, 0xCE
SGX_DEBUG, TME_ACTIVATE, SEAM_RANGE = 0x503, 0x982, 0x1401

MSRS = {
    AMD: (VM_CR, SYSCFG, HWCR, RMP_BASE, RMP_END, RMP_CFG),
    INTEL: (FEATURE_CONTROL, KEY_SPLIT, MCHECK, PLATFORM_INFO, SGX_DEBUG, TME_ACTIVATE, SEAM_RANGE),
}

# void f(uint32 leaf, uint32 out[4]): the instruction needs neither root nor a kernel module.
_CPUID = bytes.fromhex(
    "53"  # push rbx
    "89f8"  # mov eax, edi
    "31c9"  # xor ecx, ecx
    "0fa2"  # cpuid
    "8906"  # mov [rsi], eax
    "895e04"  # mov [rsi+4], ebx
    "894e08"  # mov [rsi+8], ecx
    "89560c"  # mov [rsi+12], edx
    "5b"  # pop rbx
    "c3"  # ret
)


def bits(value: int | None, high: int, low: int | None = None) -> int | None:
    """Bits high:low, or the one bit."""
    low = high if low is None else low
    return None if value is None else value >> low & (1 << high - low + 1) - 1


def cpuid(leaf: int) -> list[int] | None:
    """EAX, EBX, ECX and EDX of subleaf 0. A leaf that the CPU lacks is all zero."""
    highest = _leaf(leaf & 0x80000000)
    if highest is None:
        return None
    # Past its highest leaf, an Intel CPU answers with another leaf's data.
    return _leaf(leaf) if leaf <= highest[0] else [0, 0, 0, 0]


def msr(number: int) -> int | None:
    data = _device("msr", number, 8)
    return int.from_bytes(data, "little") if data else None


def _leaf(leaf: int) -> list[int] | None:
    if os.uname().machine != "x86_64":
        return None
    try:
        page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    except OSError:  # A security module forbids executable memory.
        data = _device("cpuid", leaf, 16)
        return list(struct.unpack("<4I", data)) if data else None
    with page:
        page.write(_CPUID)
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        found = (ctypes.c_uint32 * 4)()
        ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_void_p)(address)(leaf, found)
        return list(found)


def _device(driver: str, offset: int, size: int) -> bytes | None:
    path = Path("/dev/cpu/0", driver)
    if not path.exists():
        _load(driver)
    try:
        with path.open("rb", buffering=0) as device:
            return os.pread(device.fileno(), size, offset)
    except OSError:
        return None


@cache
def _load(driver: str) -> None:
    """A container's kernel is somebody else's, and a guest that cannot run guests has nothing to tell."""
    could_host = machine.has_virtualisation() or not machine.is_guest()
    if os.geteuid() == 0 and could_host and not machine.is_container():
        output("modprobe", driver)
