"""The exit module and the boot's timing in a KVM guest."""

import pytest


def test_exits_reach_the_host_and_a_boot_has_its_phases(lab):
    lab.build_images(benchmarks="boot,vmexit")
    run = lab.play("all", variants="vm", benchmarks="boot,vmexit", params={"vmexit": {"count": 10000}})

    assert run.status == 0
    found = {}
    for row in run.samples:
        found.setdefault(row["case"], {})[row["metric"]] = float(row["value"])
    boot = found.pop("default")
    assert sum(boot[f"phase.{name}"] for name in ("qemu", "firmware", "kernel", "init")) == pytest.approx(boot["total"])
    assert 2**26 < boot["host_memory"] < 2**31
    assert set(found) == {"cpuid-1", "rdmsr-1b", "inb-40", "hypercall", "cpuid-1-direct"}
    for own in found.values():
        assert own["reaches_host"] == 1
        assert 0 < own["min"] <= own["median"] <= own["p99"] <= own["max"]
