"""A guest for work by hand, from its start to its removal."""

import re
import shlex
import subprocess

import pytest
from sandbox import ROOT, STATE, Lab, leftovers, on

LOGIN = "/var/lib/cvmlab/kept/trial/login"


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path / "results")
    yield lab
    assert lab.play("guest", guest="trial", guest_state="absent").status == 0
    assert leftovers("tdx1") + on("tdx1", "ls /var/lib/cvmlab/kept") == ""


def test_a_kept_guest_outlasts_an_experiment_and_a_stop(lab):
    started = lab.play("guest", guest="trial", variants="vm+swiotlb")
    assert started.status == 0
    login = [word for word in shlex.split(re.search(r"Log in: (.*)", started.output)[1]) if word != "-t"]
    login.insert(login.index("sudo") + 1, "-S")
    typed = (STATE / "access/password").read_text().strip() + "\necho mine >/root/work; sync; cat /proc/cmdline\n"
    session = subprocess.run(login, input=typed, capture_output=True, text=True, timeout=120)
    assert re.search(r"swiotlb=\d+,force cvmlab.name=trial", session.stdout), session.stderr

    script = shlex.quote((ROOT / "files/probes/report.sh").read_text())
    asked = on("tdx1", f"printf %s {script} | {LOGIN} LAB_DRIVER=tdx-guest bash 2>&1 || true")
    assert "the driver tdx-guest finds no device in this guest" in asked

    assert "already another guest trial: vm+swiotlb" in lab.play("guest", guest="trial", variants="vm").output
    measured = lab.play("confidentiality", variants="vm")
    assert measured.status == 0
    assert "the host finds the marker" in measured.output
    assert on("tdx1", f"{LOGIN} cat /root/work </dev/null") == "mine"

    on("tdx1", "virsh -c qemu:///system destroy cvmlab-kept-trial")
    assert re.search(r"trial: vm\+swiotlb, .*, stopped", lab.play("guest", guest_state="listed").output)
    assert lab.play("guest", guest="trial", variants="vm+swiotlb").status == 0
    assert on("tdx1", f"{LOGIN} cat /root/work </dev/null") == "mine"
