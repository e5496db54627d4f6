"""cvmlab check, and the gathering of evidence."""

import contextlib
import json

import hosts
import pytest
from ansible_collections.cvm.lab.plugins.module_utils.hardware import evidence, registers
from ansible_collections.cvm.lab.plugins.module_utils.system import machine
from ansible_collections.cvm.lab.plugins.plugin_utils.common.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.readiness import text
from cvmlab.cli import main
from hypothesis import given
from hypothesis import strategies as st


@pytest.fixture
def check(tmp_path, capsys):
    def run(content, *words):
        path = tmp_path / "host.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        status = main(["check", str(path), *words])
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return run


def test_only_a_ready_host_gives_0(check):
    assert check(hosts.amd())[0] == check(hosts.intel())[0] == 0
    assert check(hosts.without_snp())[0] == 1
    assert check(hosts.without_snp(), "--require", "SEV,sev-es")[0] == 0
    assert check(hosts.without_snp(require=["sev"]))[0] == 0
    assert check(hosts.intel(), "--require", "tdx,attestation")[0] == 1
    assert check(hosts.intel(), "--guests", "32")[0] == 1


def test_the_cause_comes_first_and_the_table_last(check):
    _, said = check(hosts.without_snp(cmdline="iommu=pt", iommu_groups={"DMA-FQ": ..., "identity": 3}, tsme="1"))
    assert said.index("fail IOMMU:") < said.index("fix: Remove iommu=pt") < said.index("VM type (fail)")
    assert "leave out the cost of encrypting memory" in said
    assert said.endswith("amd1 ready ready not ready not ready - not ready encrypted IOMMU")
    assert "pass RMP table: it covers 258.0 GiB" in check(hosts.amd(), "--all")[1]


@pytest.mark.parametrize(
    ("host", "switches"),
    [
        (
            hosts.without_sev(msr={"0xc0010010": "0x0", "0xc0010132": "0x0"}, cpuid=hosts.sev_leaf(first_plain=1)),
            ["set SMEE", "ASID Space Limit", "(RMP Table) Coverage", "enable SEV-SNP Support"],
        ),
        (
            hosts.without_tdx(msr={"0x982": "0x1", "0x1401": "0x0", "0x87": "0x0", "0x3a": "0x5"}),
            ["Multiple Keys", "SEAM Loader", "raise TME-MT/TDX key split", "enable SW Guard Extensions"],
        ),
    ],
)
def test_one_visit_to_the_bios_is_enough(check, host, switches):
    assert [switch for switch in switches if switch not in check(host)[1]] == []


def test_no_switch_is_advised_for_a_cpu_that_lacks_the_technology(check):
    rome = hosts.without_snp(cpuid=hosts.sev_leaf(eax=0b1011), msr={"0xc0010132": "0x0"})
    assert "Coverage" not in check(rome)[1]


def test_only_the_quote_errors_since_the_last_quote_are_kept():
    log = "[QPL] Failed once\ntee_att_get_quote return Success\ntee_att_get_quote_size return 0x1100f\n"
    assert evidence.quote_errors(log) == []
    assert evidence.quote_errors(f"{log}tee_att_init_quote return 0x11001") == ["tee_att_init_quote return 0x11001"]


@pytest.mark.parametrize(
    ("conf", "local"),
    [
        ('{\n  // "pccs_url": "https://pccs.example/"\n  "pccs_url": "https://localhost:8081/sgx/"\n}', True),
        ('{"pccs_url": "https://pccs.example:8081/"}', False),
        ("PCCS_URL=https://127.0.0.1:8081/sgx/", True),
        ("", None),
    ],
)
def test_whose_pccs_is_used(conf, local):
    assert evidence.is_local_pccs(conf) is local


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_went_through_windows_is_read(check, encoding):
    assert check(json.dumps(hosts.amd(), indent=1).replace("\n", "\r\n").encode(encoding))[0] == 0


def test_a_file_from_a_bug_report_is_read(check):
    assert check(f"```json\n{json.dumps(hosts.amd())}\n```\n".encode())[0] == 0


@pytest.mark.parametrize(
    ("content", "words", "reason"),
    [
        (b"", [], "is not JSON"),
        (json.dumps(hosts.amd()).encode()[:500], [], "cut short"),
        (b"[" * 100_000, [], "is not JSON"),
        ([1], [], "not a host's evidence"),
        ({"cvmlab_evidence": 1}, [], "damaged in vendor"),
        (hosts.amd(cvmlab_evidence=2), [], "of format 2"),
        (hosts.amd(vm_types="29"), [], "damaged in vm_types"),
        (hosts.amd(msr={"0xc0010010": "on"}), [], "damaged in msr"),
        (hosts.amd(), ["--require", "tdz"], "Did you mean 'tdx'"),
        (hosts.amd(), ["--guests", "0"], "from 1 to"),
        (hosts.amd(), ["--firmware", "/x"], "examining this machine"),
    ],
    ids=range(11),
)
def test_bad_input_gives_2_and_the_reason(check, content, words, reason):
    status, said = check(content, *words)
    assert status == 2
    assert reason in said


def test_a_file_cannot_steer_the_terminal(check):
    assert (
        "\x1b" not in check(hosts.amd(host="a\x1b[2Jb", cpu="\x1b]0;x", kernel="\x1b", qemu_objects=[], qemu="\x1b"))[1]
    )


SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(["Y", "0x0", "API:"])
KEYS = st.sampled_from(["0x7", "0x8000001f", "0x87", "tdx", "state", "major", "flags", "ciphertext_hiding_asids"])
VALUES = SCALARS | st.lists(SCALARS, max_size=4) | st.dictionaries(KEYS, SCALARS | st.lists(st.integers(0), max_size=4))


@given(st.sampled_from([hosts.amd(), hosts.intel()]), st.data())
def test_damaged_evidence_is_judged_or_refused(healthy, data):
    damage = data.draw(st.dictionaries(st.sampled_from(sorted(healthy)), VALUES, min_size=1, max_size=2))
    with contextlib.suppress(Refusal):
        readiness = hosts.judge(hosts.changed(healthy, **damage))
        assert "Baseline memory" in text.details(readiness, everything=True)
        assert all(verdict.causes for verdict in readiness.verdicts.values() if verdict.state != "ready")


@pytest.fixture
def hands_off(monkeypatch):
    """Unit tests load no driver and wake no libvirt, even as root."""
    monkeypatch.setattr("os.geteuid", lambda: 1000)


def test_this_machine_is_judged_as_its_saved_file_is(hands_off, tmp_path, capsys):
    saved = tmp_path / "here.json"
    status = main(["check", "--save", str(saved), "--emulator", str(tmp_path / "no-qemu")])
    live = capsys.readouterr().out
    assert status == main(["check", str(saved)]) == 1
    assert capsys.readouterr().out == live
    assert "Run it with sudo" in live
    saved.write_text("my notes")
    assert main(["check", "--save", str(saved)]) == 2
    assert saved.read_text() == "my notes"


def test_cpuid_agrees_with_the_kernel():
    _, ebx, ecx, edx = registers.cpuid(0)
    assert b"".join(part.to_bytes(4, "little") for part in (ebx, edx, ecx)).decode() == machine.cpuinfo("vendor_id")
    assert registers.cpuid(0x8000FFFF) == [0, 0, 0, 0]


def test_every_line_that_the_checks_look_for_survives_the_filter():
    lines = [*hosts.amd()["log"], *hosts.intel()["log"], "kvm: disabled by bios", "x86/tme: not enabled by BIOS"]
    lines += ["SVM disabled (by BIOS) in MSR_VM_CR", "SNP init failed: not all CPUs online."]
    assert evidence.relevant("\n".join(["usb 1-1: SerialNumber: 1234", *lines, "audit: uid=1000"])) == lines
    assert len(evidence.relevant("kvm: again\n" * 9000)) == 400


def test_a_bond_is_on_the_node_of_its_nic(tmp_path):
    for nic, node in (("eth0", "1"), ("eth1", "-1")):
        (tmp_path / nic / "device").mkdir(parents=True)
        (tmp_path / nic / "device/numa_node").write_text(node)
    (tmp_path / "bond0/lower_eth0").mkdir(parents=True)
    assert [machine.nic_node(nic, tmp_path) for nic in ("eth0", "bond0", "eth1", "eth9", "")] == [
        1,
        1,
        None,
        None,
        None,
    ]
