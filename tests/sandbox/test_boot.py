"""Real guests, two at once, timed from their launch to their end."""

import pytest
from sandbox import leftovers


def test_each_tenants_phases_add_up_to_its_boot(lab):
    # Setting up a UART that is not there makes a stock kernel write its divisor to the marks' port.
    mark = "earlycon=uart8250,io,0xf4,9600"
    run = lab.play("tenants", variants="vm", benchmarks="boot", tenants=2, sizes="1x512M", guest_arguments=mark)

    assert run.status == 0
    assert {row["case"] for row in run.samples} == {"default@tenants=2"}
    g1, g2, both = (
        {row["metric"]: float(row["value"]) for row in run.samples if row["guest"] == guest}
        for guest in ("g1", "g2", "all")
    )
    for own in (g1, g2):
        phases = [own[f"phase.{name}"] for name in ("qemu", "firmware", "kernel", "init")]
        assert min(phases) > 0
        assert sum(phases) == pytest.approx(own["total"])
        assert own["phase.qemu"] + own["subphase.reset"] + own["subphase.mark_12"] == pytest.approx(own["total"])
        assert own["phase.firmware"] < own["subphase.reset"] < own["phase.firmware"] + own["phase.kernel"]
        assert 0 <= own["shutdown_host"] < own["shutdown"]
        assert 2**26 < own["host_memory"] < 2**31
    assert both["total_sum"] == pytest.approx(g1["total"] + g2["total"])
    assert both["total_spread"] == pytest.approx(200 * abs(g1["total"] - g2["total"]) / both["total_sum"])
    assert "EFI stub" in (run.folder / "raw/tdx1/trials" / run.samples[0]["trial"] / "g1.out").read_text()
    assert leftovers("tdx1") == ""
