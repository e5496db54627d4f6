"""What keeps an OVMF image from starting a guest. The rules are those of QEMU's x86-common.c, sev.c and tdvf.c."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from uuid import UUID

# Entries of the table at the end of an image. QEMU starts no such guest without its entry.
_TABLES = {
    "sev_es": UUID("00f771de-1a7e-4fcb-890e-68c77e2fb44e").bytes_le,
    "snp": UUID("dc886566-984a-4798-a75e-5585a7bf67cc").bytes_le,
    "tdx": UUID("e47a6535-984a-4798-865e-4685a7bf8ec2").bytes_le,
}
_HASHES = UUID("7255371f-3a3b-4b04-927b-1da6efa8d454").bytes_le
_FOOTER = UUID("96b582de-1fb2-45f7-baea-a366c55a082d").bytes_le
_AUTHENTICATED_STORE = UUID("aaf32c78-947b-439a-a180-2e144ec37792").bytes_le
_PLATFORM_KEY = UUID("8be4df61-93ca-11d2-aa0d-00e098032b8c").bytes_le + "PK\0".encode("utf-16-le")
_SWITCH = UUID("f0a30bc7-af08-4556-99c4-001009c93a44").bytes_le + "SecureBootEnable\0".encode("utf-16-le")
_PAGE, _ROM_UNIT, _MAX_FLASH, _MAX_IMAGE = 4096, 65536, 8 * 2**20, 64 * 2**20
_HASH_TABLE_BYTES = 176


def read(path: str) -> bytes | None:
    with suppress(OSError):
        if Path(path).is_file():
            # Nothing that large is firmware.
            return Path(path).read_bytes() if Path(path).stat().st_size <= _MAX_IMAGE else b""
    return None


def tables(image: bytes) -> list[str]:
    """The kinds of guest that it has tables for."""
    entries = _entries(image)
    return [kind for kind, guid in _TABLES.items() if guid in entries]


def faults(image: bytes) -> dict[str, str]:
    """By kind of guest, and under `measured` for a launch with kernel hashes. Each reads on from the file's name."""
    rules: dict[str, tuple[Callable[[bytes], str], ...]] = {
        "sev": (_flash, _secure_boot),
        "sev_es": (_flash, _reset_block, _secure_boot),
        "snp": (_rom, _reset_block, _sev_metadata, _secure_boot),
        "tdx": (_rom, _tdx_metadata, _secure_boot),
        "measured": (_hashes,),
    }
    found = {}
    for kind, own in rules.items():
        try:
            found[kind] = next(filter(None, (rule(image) for rule in own)), "")
        except struct.error:
            found[kind] = "is damaged: a table points past its end"
    return {kind: why for kind, why in found.items() if why}


def _entries(image: bytes) -> dict[bytes, bytes]:
    """The table is read backwards: each entry ends with its length and its GUID."""
    if len(image) < _PAGE or image[-48:-32] != _FOOTER:
        return {}
    end = len(image) - 50
    table, found = image[max(end + 18 - int.from_bytes(image[end : end + 2], "little"), 0) : end], {}
    while 18 <= (length := int.from_bytes(table[-18:-16], "little")) <= len(table):
        found[table[-16:]] = table[-length:-18]
        table = table[:-length]
    return found


def _metadata(image: bytes, kind: str) -> bytes:
    (from_end,) = struct.unpack_from("<I", _entries(image).get(_TABLES[kind], bytes(4)))
    return image[len(image) - from_end :] if from_end <= len(image) else b""


def _flash(image: bytes) -> str:
    fits = 0 < len(image) <= _MAX_FLASH and not len(image) % _PAGE
    return "" if fits else "is not whole pages of 4 KiB up to 8 MiB, which QEMU needs of a flash"


def _rom(image: bytes) -> str:
    fits = image and not len(image) % _ROM_UNIT
    return "" if fits else "is no multiple of 64 KiB, which QEMU needs of a ROM; an OVMF_CODE file is only a part"


def _reset_block(image: bytes) -> str:
    return "" if any(_entries(image).get(_TABLES["sev_es"], b"")[:4]) else "has no reset address for further vCPUs"


def _sev_metadata(image: bytes) -> str:
    return "" if _metadata(image, "snp").startswith(b"ASEV") else "has no SEV metadata"


def _tdx_metadata(image: bytes) -> str:
    metadata = _metadata(image, "tdx")
    if not metadata.startswith(b"TDVF"):
        return "has no TDVF metadata"
    length, version, count = struct.unpack_from("<III", metadata, 4)
    if version != 1 or count < 2 or length != 16 + 32 * count or length > len(metadata):
        return "has TDVF metadata that QEMU cannot read"
    for offset, stored, address, size, kind, _ in struct.iter_unpack("<IIQQII", metadata[16:length]):
        if kind > 3:
            return f"has a TDVF section of type {kind}, which QEMU does not know"
        # Types 0 and 1 are copied from the image; 2 and 3 are empty memory.
        if size < stored or address % _PAGE or size % _PAGE or bool(stored) != (kind < 2):
            return "has a TDVF section that QEMU refuses"
        if offset + stored > len(image):
            return "has a TDVF section past its end, as an OVMF_CODE file without its variables does"
    return ""


def _hashes(image: bytes) -> str:
    base, size = struct.unpack_from("<II", _entries(image).get(_HASHES, bytes(8)))
    return "" if base and size >= _HASH_TABLE_BYTES else "has no room for the kernel's hashes, which `measured` needs"


def _variables(image: bytes) -> Iterator[tuple[bytes, bytes]]:
    """GUID and name, and the value, from the store that a whole image begins with (edk2's VariableFormat.h)."""
    start = int.from_bytes(image[48:50], "little")
    if image[start : start + 16] != _AUTHENTICATED_STORE:
        return
    at = start + 28
    while image[at : at + 2] == b"\xaa\x55":
        state, name, size = struct.unpack_from("<2xB33xII", image, at)
        value = at + 60 + name
        if state == 0x3F:  # added, and not deleted since
            yield image[at + 44 : value], image[value : value + size]
        at = (value + size + 3) // 4 * 4


def _secure_boot(image: bytes) -> str:
    variables = dict(_variables(image))
    enforced = _PLATFORM_KEY in variables and variables.get(_SWITCH) != b"\0"
    return "enforces Secure Boot, which will not start the lab's kernel" if enforced else ""
