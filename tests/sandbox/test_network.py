"""The network experiment with real guests, from plan to report."""

import json

import pytest
from sandbox import leftovers, on

FILES = "find /var/lib/cvmlab /run/cvmlab /var/log/libvirt -printf '%p %T@\\n' 2>/dev/null | sort; true"


def test_a_limited_run_measures_its_host_and_leaves_the_other_alone(lab):
    before = on("snp1", FILES)
    run = lab.play("network", variants="vm,vm+poll", cases="ping/64,udp-1460")

    assert run.status == 0
    compared = {(row["case"], row["client"], row["metric"], row["variant"], row["baseline"]) for row in run.summary}
    assert compared == {
        (case, client, metric, "vm+poll", "vm")
        for case, metric in (("64", "rtt_avg"), ("udp-1460", "throughput"))
        for client in ("local", "remote")
    }
    assert {row["host"] for row in run.samples} == {"tdx1"}
    for trial in {row["trial"] for row in run.samples if row["case"] == "udp-1460"}:
        figures = {row["metric"]: float(row["value"]) for row in run.samples if row["trial"] == trial}
        assert 0 < figures["throughput"] <= figures["sent_rate"]
        assert 0 <= figures["loss"] < 100
        assert (run.folder / "raw/tdx1/trials" / trial / "g1.out").stat().st_size
    assert any(row["metric"] == "guest_cpu" and float(row["value"]) > 0 for row in run.samples)
    for boot in {row["boot"] for row in run.samples}:
        claims = json.loads((run.folder / "raw/tdx1/boots" / boot / "boot.json").read_text())["guests"]["g1"]["proof"]
        assert claims
        assert all(claim["holds"] for claim in claims)
    assert str(run.folder / "report.html") in run.output
    assert "TASK [" not in run.output
    assert leftovers("tdx1") == ""
    assert on("snp1", FILES) == before


def test_all_bad_settings_are_named_at_once(lab):
    run = lab.play(
        "network", "snp:tdx", variants="vm+swiotbl", sizes="tiyn", cases="udp-1640", round=2, client="client2"
    )

    assert run.status != 0
    for fix in ("'swiotlb'", "'tiny'", "'udp-1460'", "'lab_rounds'"):
        assert run.output.count(f"Did you mean {fix}") == 1
    assert not lab.results.exists()


def test_what_the_host_cannot_do_is_refused_before_anything_boots(lab):
    run = lab.play("network", variants="vm,tdx", sizes="vast", size_definitions={"vast": {"vcpus": 1, "memory": "99T"}})

    assert run.status != 0
    assert "cannot run tdx guests" in run.output
    assert "size vast needs" in run.output
    assert not lab.results.exists()


@pytest.mark.parametrize(
    ("variant", "arguments", "stage", "cause"),
    [
        ("vm+swiotlb", "swiotlb=noforce", "proof", "'the measured NIC uses bounce buffers' does not hold"),
        ("vm+hpoll", "cpuidle.off=1", "proof", "'haltpoll is active' does not hold"),
        ("vm", "rdinit=/absent", "boot", "Kernel panic"),
    ],
)
def test_a_guest_that_is_not_as_asked_yields_no_sample(lab, variant, arguments, stage, cause):
    run = lab.play("network", variants=variant, guest_arguments=arguments, cases="ping/64", retries=0)

    assert run.status != 0
    assert run.samples == []
    (failure,) = run.failures
    assert failure["stage"] == stage
    assert cause in failure["cause"]
    assert cause in run.output
    assert (run.folder / failure["logs"] / "g1.console.log").stat().st_size
    assert (run.folder / "report.html").exists()
    assert leftovers("tdx1") == ""
