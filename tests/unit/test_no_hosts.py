"""A playbook that finds no host says so."""

import subprocess

import pytest
from planning import ROOT


def play(tmp_path, playbook, *words):
    (tmp_path / "hosts.yml").write_text("snp:\ntdx:\nclients:\n")
    argv = ["ansible-playbook", "-i", tmp_path / "hosts.yml", f"playbooks/{playbook}.yml", *words]
    return subprocess.run(argv, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("playbook", ["network", "site", "stack", "teardown"])
def test_an_empty_inventory_is_refused(tmp_path, playbook):
    done = play(tmp_path, playbook)
    assert done.returncode != 0
    assert "Add yours to inventories/lab/hosts.yml" in done.stderr


def test_a_limit_that_leaves_no_host_is_reported(tmp_path):
    assert "Nothing was done" in play(tmp_path, "network", "-l", "tdx").stderr
