"""nginx, redis and memcached in real guests, from plan to report."""

import json

import pytest
import yaml
from sandbox import ROOT, Lab, leftovers

STORES = ["get", "set", "tls-get", "tls-set"]
PAGES = [f"{scheme}-{size}" for scheme in ("http", "https") for size in ("24", "100K", "1M", "10M")]
CASES = {
    *(("nginx", case) for case in PAGES),
    *((store, case) for store in ("redis", "memcached") for case in STORES),
}


def by_trial(run):
    trials = {}
    for row in run.samples:
        trials.setdefault(row["trial"], dict(row))[row["metric"]] = float(row["value"])
    return trials.values()


def test_every_case_reaches_the_report_with_its_telemetry(tmp_path):
    run = Lab(tmp_path / "results").play(
        "network", benchmarks="nginx,redis,memcached", cases="*", clients="local", telemetry="all", retries=0
    )

    assert run.status == 0
    compared = {(row["benchmark"], row["case"]) for row in run.summary if row["variant"] == "vm+swiotlb"}
    assert compared == CASES
    assert "Skipped probe exits, probe perf: the host is a container" in run.output
    for trial in by_trial(run):
        assert trial["throughput"] > 0
        assert trial["errors"] == 0
        assert 0 < trial["latency_p50"] <= trial["latency_p99"] <= trial["latency_max"]
        assert trial.get("hit_ratio") == (100 if trial["case"].endswith("get") else None)
        assert trial["host_cpu_vcpu"] > 0
        assert trial["host_cpu_load"] > 0
        assert trial["cpu_per_work"] > 0
        assert "host_cpu_vhost" not in trial
        record = json.loads((run.folder / "raw/tdx1/trials" / trial["trial"] / "trial.json").read_text())
        if trial["variant"] == "vm+swiotlb":
            assert 0 < trial["swiotlb_peak"] < 64 * 2**20
        else:
            assert "swiotlb_peak" not in trial
            assert record["absent"]["g1.swiotlb"] == ["the guest has no pool of bounce buffers"]
    assert not [path for path in run.folder.rglob("*") if path.is_file() and b"PRIVATE KEY" in path.read_bytes()]
    assert leftovers("tdx1") == ""


def test_nginx_has_a_worker_for_each_vcpu_unless_told(tmp_path):
    counted = yaml.safe_load((ROOT / "files/benchmarks/nginx.yml").read_text())
    counted["ready"] = """[[ $(pgrep -cf '^nginx: worker') == "$expected" ]]"""
    counted["cases"] = {
        "untold": {"params": {"size": 24, "expected": 2}},
        "told": {"params": {"size": 24, "expected": 3, "workers": 3}},
    }
    counted["profiles"] = {"smoke": {"seconds": 1, "params": {"threads": 1, "connections": 2}}}
    (tmp_path / "counted.yml").write_text(yaml.safe_dump(counted))
    chosen = {"benchmark_dirs": str(tmp_path), "benchmarks": "counted", "variants": "vm", "sizes": "2x512M"}
    run = Lab(tmp_path / "results").play("network", clients="local", retries=0, **chosen)

    assert run.status == 0
    assert {trial["case"] for trial in by_trial(run) if trial["throughput"] > 0} == {"untold", "told"}


@pytest.mark.glimpse
def test_the_client_trusts_the_guests_certificate(tmp_path):
    cases = "https-24,tls-get"
    run = Lab(tmp_path / "results").play("network", variants="vm", cases=cases, clients="remote", retries=0)

    assert run.status == 0
    trials = by_trial(run)
    assert {trial["benchmark"] for trial in trials} == {"nginx", "redis", "memcached"}
    assert all(trial["throughput"] > 0 and 0 < trial["link_use"] < 100 for trial in trials)
