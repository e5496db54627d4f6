"""Firmware that QEMU cannot load, or that will not start the lab's kernel."""

import struct
from uuid import UUID

import hosts
import pytest
from ansible_collections.cvm.lab.plugins.module_utils.hardware import evidence, ovmf
from hypothesis import given, settings
from hypothesis import strategies as st

SIZE = 2**17
CODE, HOB = (0, SIZE, 2**32 - SIZE, SIZE, 0, 1), (0, 0, 0x809000, 0x2000, 2, 0)
PK = ("8be4df61-93ca-11d2-aa0d-00e098032b8c", "PK", b"a key")
OFF = ("f0a30bc7-af08-4556-99c4-001009c93a44", "SecureBootEnable", b"\0")
KINDS = ["sev", "sev_es", "snp", "tdx"]


def entry(guid, data):
    return data + struct.pack("<H", len(data) + 18) + UUID(guid).bytes_le


def variable(guid, name, value, state=0x3F):
    name = f"{name}\0".encode("utf-16-le")
    whole = struct.pack("<HB33xII", 0x55AA, state, len(name), len(value)) + UUID(guid).bytes_le + name + value
    return whole + b"\xff" * (-len(whole) % 4)


def image(sections=(CODE, HOB), variables=(), reset=0x80B004, sev=b"ASEV", hashes=0x810C00):
    store = struct.pack("<48xH22x", 72) + UUID("aaf32c78-947b-439a-a180-2e144ec37792").bytes_le + bytes(12)
    store += b"".join(variable(*one) for one in variables)
    tdvf = struct.pack("<4sIII", b"TDVF", 16 + 32 * len(sections), 1, len(sections))
    tdvf += b"".join(struct.pack("<IIQQII", *one) for one in sections)
    table = entry("00f771de-1a7e-4fcb-890e-68c77e2fb44e", struct.pack("<I", reset))
    table += entry("dc886566-984a-4798-a75e-5585a7bf67cc", struct.pack("<I", 2048))
    table += entry("e47a6535-984a-4798-865e-4685a7bf8ec2", struct.pack("<I", 4096))
    table += entry("7255371f-3a3b-4b04-927b-1da6efa8d454", struct.pack("<II", hashes, 1024))
    end = entry("96b582de-1fb2-45f7-baea-a366c55a082d", table) + bytes(32)
    return store.ljust(SIZE - 4096, b"\xff") + tdvf.ljust(2048, b"\0") + sev.ljust(2048 - len(end), b"\0") + end


FAULTS = {
    "whole": (image(), [], ""),
    "the code without its variables": (image()[4096:], ["snp", "tdx"], "64 KiB"),
    "the same, of a size that fits": (image()[65536:], ["tdx"], "past its end"),
    "permanent memory": (image([CODE, HOB, (0, 0, 0, 4096, 4, 2)]), ["tdx"], "type 4"),
    "one section": (image([CODE]), ["tdx"], "cannot read"),
    "an unaligned section": (image([CODE, (0, 0, 1, 4096, 2, 0)]), ["tdx"], "refuses"),
    "no reset address": (image(reset=0), ["sev_es", "snp"], "reset address"),
    "no SEV metadata": (image(sev=b""), ["snp"], "SEV metadata"),
    "no room for hashes": (image(hashes=0), ["measured"], "hashes"),
    "keys enrolled": (image(variables=[(OFF[0], "Other", b"1"), PK]), KINDS, "Secure Boot"),
    "keys enrolled, but switched off": (image(variables=[PK, OFF]), [], ""),
    "keys deleted": (image(variables=[(*PK, 0x3C)]), [], ""),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_stops_the_kinds_that_it_concerns(name, tmp_path):
    content, stopped, words = FAULTS[name]
    path = tmp_path / "OVMF.fd"
    path.write_bytes(content)
    assert list(ovmf.faults(content)) == stopped
    seen = {"firmware": str(path), **evidence.firmware_files([str(path)])}
    for kind in KINDS:
        verdict = hosts.judge((hosts.intel if kind == "tdx" else hosts.amd)(**seen)).verdicts[kind]
        assert verdict.state == ("not ready" if kind in stopped else "ready")
        if kind in stopped:
            assert words in verdict.causes[0].finding.seen
            assert verdict.causes[0].finding.fix == "Set lab_firmware to /usr/share/ovmf/OVMF.fd."
    measured = hosts.judge(hosts.amd(**seen, measured=True))
    assert measured.ready == (not {"snp", "measured"} & set(stopped))


def test_what_is_no_file_has_no_tables(tmp_path):
    paths = [str(tmp_path / "none"), str(tmp_path)]
    assert evidence.firmware_files(paths)["firmware_files"] == dict.fromkeys(paths)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.dictionaries(st.integers(-200, 200) | st.integers(-4096, -4000), st.integers(0, 255)), st.integers(0, SIZE))
def test_a_damaged_image_is_judged(damage, cut):
    content = bytearray(image(variables=[PK]))
    for at, value in damage.items():
        content[at] = value
    for one in (bytes(content), bytes(content[:cut])):
        assert set(ovmf._TABLES) - set(ovmf.tables(one)) <= set(ovmf.faults(one))
