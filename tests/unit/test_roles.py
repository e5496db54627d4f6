"""Each role alone in a user's playbook, in check mode on this machine. tests/sandbox has those that need a host."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from roles import alone, playbook

ROOT = Path(__file__).parents[2]
ROLES = sorted(path.name for path in (ROOT / "roles").iterdir())
# So that it does not matter what this machine has.
ANYWHERE = {
    "ansible_connection": "local",
    "lab_smt": "keep",
    "lab_bridge": "cvmtest0",
    "lab_control_bridge": "cvmtest1",
    "lab_control_subnet": "198.19.254.0/24",
}
DEBIAN = {"distribution": "Debian", "distribution_version": "13", "codename": "trixie"}


def check(tmp_path, plays):
    inventory = {"snp": {"hosts": dict.fromkeys(plays), "vars": ANYWHERE | {"lab_home": str(tmp_path / "home")}}}
    (tmp_path / "hosts.yml").write_text(json.dumps(inventory))
    argv = ["ansible-playbook", "--check", "--diff", "-i", tmp_path / "hosts.yml", playbook(tmp_path, plays)]
    argv += ["-e", json.dumps({"hypervisor_system": DEBIAN})]
    done = subprocess.run(argv, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
    assert not (tmp_path / "home").exists()
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("play", "shown"),
    [
        (alone("host_settings"), "Check the settings"),
        (alone("lock"), "Lock the client"),
        (alone("hypervisor"), "+/dev/sev rw,"),
        (alone("load_tools"), "Install the load tools"),
        (alone("link", lab_mtu=9000), "+MTU=9000"),
        (alone("host_boot"), "Compare the running kernel"),
        (alone("tuning"), "Tune the host"),
        (alone("teardown"), "Bring back the boot default"),
        (alone("stack", "install", stack_optional=True), "Check the stacks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_role_works_alone(tmp_path, play, shown):
    status, output = check(tmp_path, {"here": play})
    assert status == 0, output
    assert shown in output


def test_settings_are_checked_once_in_a_play_and_a_later_role_still_gets_its_own(tmp_path):
    roles = ["cvm.lab.lock", {"role": "cvm.lab.tuning", "lab_governor": "perfomance"}]
    status, output = check(tmp_path, {"here": {"roles": roles}})
    assert status != 0
    assert "Did you mean 'performance'" in output
    assert output.count(": Check the settings]") == output.count(": Refuse misspelt settings]") == 1


@pytest.mark.parametrize("role", ROLES)
def test_the_spec_describes_the_role_and_has_its_real_defaults(role):
    folder = ROOT / "roles" / role
    defaults = {}
    for file in [*ROOT.glob("roles/lab/defaults/main/*.yml"), *folder.glob("defaults/*.yml")]:
        defaults |= yaml.safe_load(file.read_text())
    for entry, spec in yaml.safe_load((folder / "meta/argument_specs.yml").read_text())["argument_specs"].items():
        assert spec["description"]
        assert role == "lab" or (folder / f"tasks/{entry}.yml").exists()
        for name, option in spec["options"].items():
            if not option.get("required") and "{{" not in str(defaults[name]):
                assert option.get("default") == defaults[name]
