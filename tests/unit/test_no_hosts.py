"""What a playbook says when it finds no host, and after the quiet play that looks for them."""

import json
import re
import subprocess

import pytest
from planning import ROOT


def play(tmp_path, playbook, *words):
    (tmp_path / "hosts.yml").write_text("snp:\ntdx:\nclients:\n")
    argv = ["ansible-playbook", "-i", tmp_path / "hosts.yml", ROOT / "playbooks" / f"{playbook}.yml", *words]
    return subprocess.run(argv, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("playbook", ["network", "site", "stack", "teardown"])
def test_an_empty_inventory_is_refused(tmp_path, playbook):
    done = play(tmp_path, playbook)
    assert done.returncode != 0
    assert "Add yours to inventories/lab/hosts.yml" in done.stderr


def test_a_play_after_a_quiet_one_is_shown_as_usual(tmp_path):
    loud = {"name": "Loud", "hosts": "localhost", "gather_facts": False, "tasks": [{"ansible.builtin.debug": {}}]}
    (tmp_path / "callback_plugins").symlink_to(ROOT / "playbooks/callback_plugins")
    (tmp_path / "both.yml").write_text(json.dumps([{**loud, "name": "Quiet", "vars": {"progress_only": True}}, loud]))
    done = play(tmp_path, tmp_path / "both")
    assert re.findall(r"PLAY \[(.*)\]", done.stdout) == ["Loud"]
    assert "Callback dispatch" not in done.stderr


def test_a_limit_that_leaves_no_host_is_reported(tmp_path):
    assert "Nothing was done" in play(tmp_path, "network", "-l", "tdx").stderr
