"""As many guests at once as the studies ask for."""

import pytest
from sandbox import leftovers

# Each guest tells its address, so no two of them can be one.
BENCHMARK = """
image: base
run: sleep 3; echo "${LAB_ADDRESS##*.}"
metrics: {address: {regex: '^(\\d+)$', unit: count, better: higher}}
cases: {own: {}}
"""


def test_eight_tenants_run_side_by_side(lab, tmp_path):
    (tmp_path / "address.yml").write_text(BENCHMARK)
    chosen = {"benchmark_dirs": str(tmp_path), "benchmarks": "address", "variants": "vm", "retries": 0}
    run = lab.play("tenants", tenants=8, sizes="1x512M", overcommit=True, boot_limit="15m", **chosen)

    assert run.status == 0
    own = {row["guest"]: float(row["value"]) for row in run.samples if row["metric"] == "address"}
    assert set(own) == {f"g{number}" for number in range(1, 9)}
    assert len(set(own.values())) == 8
    together = {row["metric"]: float(row["value"]) for row in run.samples if row["guest"] == "all"}
    assert together["address_sum"] == pytest.approx(sum(own.values()))
    assert 0 < together["overlap"] <= 100
    assert leftovers("tdx1") == ""
