"""The preflight on hosts that have the software and lack the hardware."""

import json
import subprocess

from sandbox import ROOT


def test_a_lost_host_does_not_stop_the_others(lab, tmp_path):
    extra = tmp_path / "lost.yml"
    extra.write_text("snp: {hosts: {lost1: {ansible_ssh_common_args: -F none -o ProxyCommand=false}}}")
    run = lab.play("preflight", "snp:tdx", "-i", str(extra))
    assert run.status != 0
    table = {line.split()[0]: line for line in run.output.partition("first cause\n")[2].splitlines() if line}
    assert table["lost1"].endswith("unreachable")
    assert "not ready" in table["snp1"]
    assert "not ready" in table["tdx1"]
    assert "not known to be: lost1." in run.output

    saved = lab.results / "preflight/snp1.json"
    evidence = json.loads(saved.read_text())
    assert "sev-snp-guest" in evidence["qemu_objects"]
    assert "snp" in evidence["firmware_files"][evidence["firmware"]]
    assert "<launchSecurity" in evidence["capabilities"]
    again = subprocess.run(["cvmlab", "check", saved], capture_output=True, text=True, cwd=ROOT)
    assert again.returncode == 1
    assert again.stdout.split("\n\n")[0] in run.output
