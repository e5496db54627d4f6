"""cvmlab explain, and the table of failures behind it."""

import gzip
import io
import json
import runpy
import textwrap
import tracemalloc

import hosts
import pytest
from ansible_collections.cvm.lab.plugins.module_utils.hardware import evidence
from ansible_collections.cvm.lab.plugins.plugin_utils.common.paths import ROOT
from ansible_collections.cvm.lab.plugins.plugin_utils.readiness import diagnosis, known, launch_errors
from cvmlab.cli import main
from hypothesis import given
from hypothesis import strategies as st

QEMU = "qemu-system-x86_64: -accel kvm: "
GAVE_UP = f"{QEMU}failed to initialize kvm: Operation not permitted"
SNP_START = "ccp 0000:01:00.5: SEV-SNP: SNP_INIT_EX failed rc -5, error 0x3"
SEV_START = "ccp 0000:01:00.5: SEV: INIT_EX failed 0x1, rc -5"
NO_TDX = "Parameter 'qom-type' does not accept value 'tdx-guest'"


def roots(*chunks):
    return [one.root for one in diagnosis.diagnose(diagnosis.sightings(chunks))]


def names(*lines):
    return [root.failure.name for root in roots("\n".join(lines))]


@pytest.fixture
def explain(tmp_path, capsys):
    def run(*contents):
        paths = [tmp_path / f"{number}.log" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main(["explain", *map(str, paths)])
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return run


def test_the_manuals_page_is_current():
    page = runpy.run_path(str(ROOT / "scripts/failures.py"))["page"]()
    assert (ROOT / "docs/failures.md").read_text() == page, "run python scripts/failures.py"


def test_no_message_is_hidden_by_an_earlier_one_or_lost_to_the_evidence():
    for failure in known.failures():
        for message in failure.messages:
            line = message.replace("*", "9z").format(sev="9", tdx="0xc000010000000000")
            assert failure.name in names(line), line
            if failure.is_one_of("sev-*", "snp-*", "tdx-module-*"):
                assert evidence.relevant(f"{'virt/tdx' if 'tdx' in failure.name else 'ccp'}: {line}")


def test_every_named_cause_comes_earlier_in_the_table():
    for place, failure in enumerate(known.failures()):
        for name in failure.after:
            assert any(cause.is_one_of(name) for cause in known.failures()[:place]), (failure.name, name)
        assert set(failure.statuses) <= set(known.statuses()["sev"])
    assert len({failure.name for failure in known.failures()}) == len(known.failures())


@pytest.mark.parametrize(
    ("lines", "said", "unsaid"),
    [
        ([f"{QEMU}sev_launch_start: LAUNCH_START ret=-5 fw_error=21 ''", GAVE_UP], "AMD-SB-3023", "BAD_SVN"),
        ([f"{QEMU}sev_snp_launch_start: SNP_LAUNCH_START ret=-5 fw_error=21 ''"], "UNSUPPORTED", "SEV-ES"),
        ([f"{QEMU}SNP_LAUNCH_FINISH ret=-5 fw_error=11 'Bad measurement'"], "ID block", "INVALID_COMMAND"),
        (["ccp: SEV: failed to INIT error 0x11, rc -5"], "INVALID_COMMAND", "BAD_MEASUREMENT"),
        (["ccp: SEV: failed to INIT error 0x13, rc -5"], "set SMEE to Enable", "0x14"),
        (["ccp: SEV: INIT failed 0x8003, rc -5"], "not among the published", "SMEE"),
        ([SNP_START, SEV_START], "UEFI", "INVALID_PLATFORM_STATE"),
        (
            ["kvm_amd: SEV-ES disabled (ASIDs 0 - 0)", "failed to initialize ret=-25 fw_error=0"],
            "Space Limit",
            "or has",
        ),
        (["failed to initialize ret=-255 fw_error=0 ''"], "A command to the SEV firmware failed", "ASID"),
        (["AMD-Vi: SNP: IOMMU configured in passthrough mode", "vm-type SEV-SNP not supported by KVM"], "=pt", "fork"),
        (["tdx: SEAMCALL failed: CPU 3: leaf 33, error 0xc000090100000000."], "Limit CPUID", "outdated"),
        (["SEAMCALL (0x000000000000001c) failed: 0xc000030000000001"], "PAGE_METADATA", "being started"),
        (["virt/tdx: module initialization failed (-5)"], "does not tell why", "outdated"),
        (["TDX ioctl KVM_TDX_INIT_VM failed, hw_errors: 0x0: No space left on device"], "key split", "mid-launch"),
        (["KVM_SET_USER_MEMORY_REGION2 failed, slot=1, flags=0x2, guest_memfd=-1: Invalid argument"], "ROM", "decide"),
        (["KVM_SET_USER_MEMORY_REGION2 failed, slot=1, flags=0x4, guest_memfd=9: Invalid argument"], "decide", "ROM"),
        (["Invalid value for attribute 'type' in element 'launchSecurity': 'sev-snp'."], "10.5", "11.6"),
        (["[QCNL] Encountered CURL error: (7) refused", "tee_att_init_quote return 0x11001"], "Start pccs", "TLS"),
        ([GAVE_UP], "says nothing of permissions", "group kvm"),
    ],
)
def test_a_log_gets_its_own_cause_and_no_other(explain, lines, said, unsaid):
    status, printed = explain("\n".join(lines))
    assert (status, printed.count("cause:"), said in printed, unsaid in printed) == (0, 1, True, False), printed


HEALTHY = [
    hosts.amd()["log"],
    hosts.intel()["log"],
    [*hosts.amd()["log"], "virt/tdx: TDX not supported by the host platform"],
    ["kvm_amd: SEV unusable (ASIDs 1007 - 1006)", "kvm_amd: SEV-SNP enabled (ASIDs 1 - 1006)"],
    ["ccp 0000:a2:00.1: ccp: unable to access the device: you might be running a broken BIOS."],
    ["ccp: SEV: retrying INIT command because of SECURE_DATA_INVALID error.", "ccp: SEV API:1.55 build:24"],
    ["virt/tdx: SEAMCALL (0x0000000000000022) failed: 0xc0000c0000000000", "virt/tdx: module initialized"],
    ["tee_att_get_quote_size return 0x1100f", "call tee_att_init_quote", "tee_att_get_quote return Success"],
    ["qemu-system-x86_64: warning: TDX doesn't support requested feature: CPUID.07H:EBX.intel-pt [bit 25]"],
    ["pci 0000:01:00.0: error at [io 0xe011]", "nvme: status error 0xb033", "severity=3 failed to initialize"],
    [],
]


@pytest.mark.parametrize("lines", HEALTHY)
def test_a_healthy_log_raises_no_alarm(explain, lines):
    status, printed = explain("\n".join(lines))
    assert (status, printed[:16]) == (1, "No known failure")


@pytest.mark.parametrize(
    "saved",
    [
        f"> Mar 02 10:00:00 amd1 libvirtd[7]: internal error: exited#012qemu: {NO_TDX}#012more\r\n".encode(),
        json.dumps({"MESSAGE": f"exited\nqemu: {NO_TDX}"}).encode(),
        repr(f'"qemu": {NO_TDX}').encode(),
        NO_TDX.replace("tdx", "\x1b[01;31m\x1b[Ktdx\x1b[m\x1b[K").encode(),
        NO_TDX.replace(" '", "\xa0\u2018").replace("'", "\u2019").encode(),
        textwrap.fill(NO_TDX, 30, subsequent_indent="    ", break_on_hyphens=False).encode(),
        f"caf\xe9\n{NO_TDX}".encode("cp1252"),
        f"{NO_TDX}\r\n".encode("utf-16"),
        b"\0" * 9 + b"x" * 200_000 + NO_TDX.encode(),
    ],
    ids=range(9),
)
def test_a_message_is_found_however_it_was_saved(explain, saved):
    status, printed = explain(saved)
    assert (status, "This QEMU lacks the object" in printed, len(printed) < 900) == (0, True, True)


def test_the_hosts_failure_leads_whichever_file_has_it(explain):
    _, printed = explain(f"{QEMU}vm-type SEV-SNP not supported by KVM\n{GAVE_UP}\n", f"\n{SNP_START}\n{SNP_START}\n")
    assert printed.index("1.log:2, 2 times:") < printed.index("cause:") < printed.index("0.log:1")
    assert printed.count("cause:") == 1


def test_a_failure_of_an_earlier_boot_is_not_blamed_for_todays():
    log = f"{SNP_START}\n-- Boot 5f3c --\n{QEMU}vm-type SEV-SNP not supported by KVM\n"
    seen = [(root.failure.name, root.number, root.earlier_boot) for root in roots(log)]
    assert seen == [("qemu-no-type", 3, False), ("snp-start", 1, True)]


def test_standard_input_is_read_and_cannot_steer_the_terminal(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"\x1b]0;x\x07{SNP_START}".encode())))
    assert main(["explain"]) == 0
    assert "\x1b" not in capsys.readouterr().out


def test_a_compressed_or_missing_file_does_not_pass_for_a_healthy_one(explain, tmp_path):
    status, printed = explain(gzip.compress(SNP_START.encode()))
    assert (status, "zcat" in printed, main(["explain", str(tmp_path / "none")])) == (2, True, 2)


def test_an_empty_log_is_called_so(explain):
    assert "is empty" in explain("")[1]


@given(st.lists(st.text(max_size=30), max_size=5), st.integers(1, 80))
def test_noise_and_the_size_of_reads_change_nothing(noise, size):
    log = "\n".join([*(line.replace("\r", "") for line in noise), SNP_START, *noise, SEV_START]).replace("\r", "")
    (root,) = roots(*(log[start : start + size] for start in range(0, len(log), size)))
    assert (root.line, root.number) == (SNP_START, log[: log.index(SNP_START)].count("\n") + 1)


def test_memory_does_not_grow_with_the_log():
    def peak(blocks):
        chunks = ("".join(f"SEV: INIT failed {n * 99 + i + 999:#x}\n" for i in range(99)) for n in range(blocks))
        tracemalloc.start()
        (seen,) = diagnosis.sightings(chunks)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert seen.times == 99 * blocks
        return size

    peak(1)
    assert peak(30) < 2 * peak(3)


def test_a_failed_boot_is_blamed_on_what_the_hosts_kernel_said():
    cause = f"{QEMU}failed to initialize ret=-16 fw_error=0 ''\n{GAVE_UP}"
    told = launch_errors.explain(cause, cause, "kvm_amd: SEV-SNP: DF_FLUSH failed, ret=-5, error=0xe\n")
    assert "The log says: kvm_amd: SEV-SNP: DF_FLUSH failed" in told
    assert ("Bring every CPU online" in told, "End other" in told) == (True, False)
