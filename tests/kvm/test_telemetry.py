"""The probes on a host with KVM and vhost: real exits, real tracepoints."""

import json

import pytest
from kvm import on_kvm


def test_exits_are_counted_and_the_halts_vanish_under_polling(lab):
    lab.build_images(benchmarks="ping")
    params = {"ping": {"count": 40, "seconds": 4, "limit": "4m"}}
    run = lab.play(
        "network", variants="vm,vm+poll", devices="vhost", cases="ping/64", params=params, telemetry="all", retries=0
    )

    assert run.status == 0
    trials = {}
    for row in run.samples:
        trials.setdefault((row["variant"], row["case"]), {"id": row["trial"]})[row["metric"]] = float(row["value"])
    halting, polling = (trials[variant, "64@probe=exits"] for variant in ("vm", "vm+poll"))
    # The guest sleeps between pings, which come ten times a second.
    assert halting["exits.hlt"] > 5
    assert halting["exit_time.hlt"] > halting["exit_time.msr"] > 0
    assert polling["exits.hlt"] == 0
    for trial in (halting, polling):
        assert sum(rate for name, rate in trial.items() if name.startswith("exits.")) == pytest.approx(trial["exits"])
        assert any(name.startswith(("msr.x2apic_", "msr.tsc_deadline", "mmio.apic_")) for name in trial)

    plain = trials["vm", "64"]
    assert "exits" not in plain
    assert plain["host_cpu_vhost"] > 0
    assert plain["host_cpu_vcpu"] < trials["vm+poll", "64"]["host_cpu_vcpu"]

    # The emulated CPU has no counters, which must not read as 0.
    counted = trials["vm", "64@probe=perf"]
    assert counted["perf_host.kvm_exit"] > 5
    assert not [name for name in counted if "instructions" in name]
    record = json.loads((run.folder / "raw/kvm1/trials" / counted["id"] / "trial.json").read_text())
    assert any(reason.startswith("perf_guest.instructions: ") for reason in record["absent"]["g1.perf"])
    assert on_kvm("pgrep -x 'bpftrace|perf' || :") == ""
