"""Latency at a fixed offered load in real guests, from plan to report and figures."""

import subprocess
import sys

import pytest
from sandbox import leftovers, rows

CASES = ("nginx-http", "redis-get")
# No emulated guest answers the last.
RATES = (100, 400, 200_000)
VARIANTS = ("vm", "vm+swiotlb")


def test_a_sweep_ends_in_saturation_and_is_drawn(lab, tmp_path):
    run = lab.play(
        "network",
        cases=[f"latency/{case}" for case in CASES],
        params={"latency": {"rate": list(RATES)}},
        variants=",".join(VARIANTS),
        clients="local",
        retries=0,
    )

    assert run.status == 0
    trials = {}
    for row in run.samples:
        trials.setdefault(row["trial"], dict(row))[row["metric"]] = float(row["value"])
    wanted = {(f"{case}@rate={rate}", variant, rate) for case in CASES for rate in RATES for variant in VARIANTS}
    assert {(one["case"], one["variant"], one["offered_rate"]) for one in trials.values()} == wanted
    for one in trials.values():
        assert 0 < one["latency_p50"] <= one["latency_p99"] <= one["latency_max"]
        output = (run.folder / "raw/tdx1/trials" / one["trial"] / "g1.out").read_text()
        assert sum(int(line.split()[3]) for line in output.splitlines()[1:]) == 2 * one["offered_rate"]
        if one["offered_rate"] == RATES[-1]:
            assert "overloaded" in one["marks"]
            assert one["latency_p50"] > 0.5
        if one["offered_rate"] == RATES[0]:
            assert one["reached_rate"] == pytest.approx(RATES[0], rel=0.5)
    assert {row["metric"] for row in run.summary} >= {"latency_p50", "latency_p99"}
    assert 'id="latency"' in (run.folder / "report.html").read_text()
    assert leftovers("tdx1") == ""

    out = tmp_path / "figures"
    subprocess.run(
        [sys.executable, "-m", "cvmlab", "figures", run.folder, "--out", out, "--only", "*redis*"], check=True
    )
    (against_load,) = out.glob("*latency-p99-offered*.csv")
    assert {row["series"] for row in rows(against_load)} == set(VARIANTS)
    assert len(list(out.glob("*latency-percentile.pdf"))) == len(RATES)


def test_every_server_takes_a_fixed_load_from_the_client(lab):
    run = lab.play("network", cases="latency/*", params={"latency": {"rate": 100}}, variants="vm", clients="remote")

    assert run.status == 0
    reached = {
        row["case"].partition("@")[0]: float(row["value"]) for row in run.samples if row["metric"] == "reached_rate"
    }
    servers = ["nginx-http", "nginx-https", "redis-get", "redis-set", "memcached-get", "memcached-set"]
    assert reached == pytest.approx(dict.fromkeys(servers, 100), rel=0.5)
    assert {row["client"] for row in run.samples} == {"remote"}
