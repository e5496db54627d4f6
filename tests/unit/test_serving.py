"""What one resident answers for several modules, and what provisioning asks through it."""

import pytest
from ansible_collections.cvm.lab.plugins.module_utils.experiments import jobs as experiments
from ansible_collections.cvm.lab.plugins.module_utils.provisioning import jobs as provisioning
from ansible_collections.cvm.lab.plugins.module_utils.provisioning import link_host, survey
from ansible_collections.cvm.lab.plugins.module_utils.system import serving, shell


def ask(jobs, module, check=False, **arguments):
    return serving.answer(jobs.JOBS, {"module": module, "check_mode": check, **arguments})


def test_a_resident_fills_in_defaults_and_refuses_what_the_module_would():
    facts = ask(experiments, "machine_info")
    assert (facts["changed"], facts["tools"], "cpus" in facts) == (False, {}, False)
    assert "missing required arguments: boot, lease" in ask(experiments, "boot_step", step="end")["msg"]
    assert "must be one of" in ask(experiments, "fixture_step", step="wipe", rig={}, lease={})["msg"]


@pytest.mark.parametrize(("module", "step"), [("boot_step", "end"), ("trial_step", "whole"), ("fixture_step", "disk")])
def test_in_check_mode_a_resident_does_no_step(module, step):
    assert ask(experiments, module, check=True, step=step)["skipped"]


def test_a_store_that_is_not_there_has_no_images_and_is_not_made(tmp_path):
    assert ask(experiments, "image_info", store=str(tmp_path / "images"), recipes=["1a"])["images"] == []
    assert not list(tmp_path.iterdir())


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """Puts shell scripts in the place of these programs."""

    def install(**scripts):
        for name, script in scripts.items():
            (path := tmp_path / name.replace("_", "-")).write_text(f"#!/bin/sh\n{script}\n")
            path.chmod(0o755)

    monkeypatch.setattr(shell, "_PATH", str(tmp_path))
    monkeypatch.setattr(survey.sys, "executable", str(tmp_path / "python"))
    return install


def test_the_stack_gives_its_versions_or_says_which_part_fails(tools):
    version = "Compiled against library: libvirt 11.3.0\nUsing library: libvirt 11.3.0\nRunning hypervisor: QEMU 10.0.2"
    tools(virsh=f"echo '{version}'", python=":")
    assert ask(provisioning, "libvirt_info") == {"changed": False, "failed": True, "msg": "qemu-img is not installed"}
    tools(qemu_img="echo qemu-img version 10.0.2")
    assert survey.libvirt() == survey.Libvirt("11.3.0", ["libvirt 11.3.0", "QEMU 10.0.2"])
    tools(python="echo No module named libvirt >&2; exit 1")
    assert ask(provisioning, "libvirt_info")["msg"] == "No module named libvirt"


@pytest.mark.parametrize(("lost", "reached", "sent"), [(0, True, 1), (10, True, 11), (11, False, 11)])
def test_a_link_gets_time_to_come_up(tools, tmp_path, monkeypatch, lost, reached, sent):
    monkeypatch.setattr(link_host.time, "sleep", lambda _: None)
    log = tmp_path / "sent"
    tools(ping=f'echo "$*" >>{log}; n=0; while read -r _; do n=$((n + 1)); done <{log}; [ $n -gt {lost} ]')
    assert link_host.reaches(link_host.Ping("br0", "192.0.2.1", 9000)) is reached
    assert log.read_text().splitlines() == ["-n -c1 -W1 -Mdo -s8972 -Ibr0 192.0.2.1"] * sent
