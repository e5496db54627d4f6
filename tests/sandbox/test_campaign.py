"""A campaign over both hosts, with the benchmark that docs/benchmarks.md walks through."""

import json
import re

from sandbox import ROOT, leftovers


def test_a_users_benchmark_is_planned_run_on_two_hosts_and_not_pooled_with_other_parameters(lab, tmp_path):
    (example,) = re.findall(r"```yaml\n# mine/copy.yml\n(.*?)```", (ROOT / "docs/benchmarks.md").read_text(), re.DOTALL)
    (tmp_path / "copy.yml").write_text(example)
    settings = {"benchmark_dirs": str(tmp_path), "benchmarks": "copy", "variants": "vm", "run": "mine"}

    planned = lab.play("all", "snp:tdx", plan_only=True, **settings)
    assert planned.status == 0
    assert "snp1: 1 boot and 2 trials" in planned.output
    assert not lab.results.exists()

    run = lab.play("all", "snp:tdx", **settings)
    assert run.status == 0
    rates = {(row["host"], row["case"]): float(row["value"]) for row in run.samples if row["metric"] == "bandwidth"}
    assert set(rates) == {(host, case) for host in ("snp1", "tdx1") for case in ("4K", "1M")}
    assert min(rates.values()) > 0
    provenance = json.loads((run.folder / "run.json").read_text())["hosts"]["snp1"]["provenance"]
    (guest,) = (setup["g1"] for setup in provenance["set-ups"].values())
    assert guest["clocksource"]
    assert "<domain" in guest["domain"]
    assert leftovers("snp1") == leftovers("tdx1") == ""

    refused = lab.play("all", "snp:tdx", params={"copy": {"total": "8M"}}, **settings)
    assert refused.status != 0
    assert 'params.total: was "64M", is now "8M"' in refused.output
