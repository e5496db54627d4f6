"""Every system is accepted with a route to its technology, or told what to do."""

import json
import subprocess
import sys

import provisioning
import pytest
from ansible_collections.cvm.lab.plugins.module_utils.provisioning import apt, host_boot, survey
from ansible_collections.cvm.lab.plugins.module_utils.provisioning.ledger import Ledger
from ansible_collections.cvm.lab.plugins.module_utils.provisioning.survey import System
from ansible_collections.cvm.lab.plugins.module_utils.system import machine, shell
from ansible_collections.cvm.lab.plugins.plugin_utils.common.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.settings import declared
from ansible_collections.cvm.lab.plugins.plugin_utils.settings.systems import judge

FAMILIES = {"Rocky": "RedHat", "NixOS": "NixOS"}


def judged(system, technology, **settings):
    name, version = system.split()
    given = {f"lab_{key}": value for key, value in {"technology": technology, **settings}.items()}
    return judge(System(name, version, FAMILIES.get(name, "Debian")), declared.parse(given))


@pytest.mark.parametrize(
    ("system", "technology", "settings", "route"),
    [
        ("Debian 13.1", "snp", {}, ""),
        ("Debian n/a", "snp", {}, ""),
        ("Debian 13.1", "tdx", {"stack": "backports"}, "lab_build=debian-tdx"),
        ("Debian 13.1", "tdx", {"build": "debian-tdx"}, ""),
        ("Ubuntu 24.04", "snp", {}, "Upgrade to Ubuntu 26.04"),
        ("Ubuntu 24.04", "snp", {"build": "upstream-snp"}, "libvirt 10.5"),
        ("Ubuntu 24.04", "tdx", {}, "Canonical's ended TDX preview"),
        ("Ubuntu 24.04", "tdx", {"stack": "extra"}, ""),
        ("Ubuntu 24.04", "tdx", {"build": "upstream-tdx"}, ""),
        ("Ubuntu 25.04", "tdx", {}, "Upgrade to Ubuntu 26.04"),
        ("Ubuntu 26.04", "snp", {}, ""),
        ("Ubuntu 26.04", "tdx", {}, ""),
        ("Rocky 10.1", "tdx", {"stack": "existing"}, ""),
        ("Debian 12.9", "snp", {"stack": "existing"}, ""),
    ],
)
def test_a_release_that_cannot_host_its_technology_is_told_the_route(system, technology, settings, route):
    assert [route in remark for remark in judged(system, technology, **settings)] == [True] * bool(route)


@pytest.mark.parametrize(
    ("system", "settings", "words"),
    [
        ("Debian 12.9", {}, "not on Debian 12.9"),
        ("Ubuntu 22.04", {}, "not on Ubuntu 22.04"),
        ("Ubuntu 26.04", {"stack": "backports"}, "Debian's alone"),
        ("Rocky 10.1", {}, "set lab_stack=existing"),
        ("Rocky 10.1", {"stack": "existing", "kernel_packages": "linux-image-amd64"}, "lab_kernel_packages needs"),
        ("NixOS 25.05", {"stack": "existing"}, "cannot use NixOS"),
    ],
)
def test_what_cannot_be_provisioned_is_refused(system, settings, words):
    with pytest.raises(Refusal, match=words):
        judged(system, "snp", **settings)


@pytest.fixture
def without_apt(tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "_PATH", str(tmp_path))
    (tmp_path / "ping").write_text("one")
    (tmp_path / "ping").chmod(0o755)
    return tmp_path


def test_without_apt_a_tool_goes_by_its_program(without_apt):
    first = machine.package_versions(["iputils-ping", "wrk"])
    (without_apt / "ping").write_text("another")
    assert list(first) == ["iputils-ping"]
    assert machine.package_versions(["iputils-ping"]) != first
    with pytest.raises(shell.Failure, match=r"lacks redis-benchmark \(redis-tools\), wrk, and"):
        apt.install(Ledger(path=without_apt / "ledger"), ["iputils-ping", "wrk", "redis-tools"])


def test_without_debians_grub_the_owner_gets_the_command(without_apt, monkeypatch):
    monkeypatch.setattr(host_boot, "running", lambda: ("6.12.0", ["ro", "quiet"]))
    wish = provisioning.desired("tdx", host_arguments_absent="quiet").boot
    command = "grubby --update-kernel /boot/vmlinuz-6.12.0 --args 'nohibernate kvm_intel.tdx=1' --remove-args quiet"
    with pytest.raises(shell.Failure, match=command):
        host_boot.settle(Ledger(check=True, path=without_apt / "ledger"), wish)


def test_an_old_python_is_named():
    script = f"import sys; sys.hexversion = 0x030912F0; import {machine.__name__}"
    answer = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True).stdout)
    assert answer["failed"]
    assert "Python 3.10 or later" in answer["msg"]


@pytest.mark.parametrize(
    ("release", "named", "family"),
    [
        ("ID=debian VERSION_ID=13 VERSION_CODENAME=trixie", "Debian 13", "Debian"),
        ("ID=debian VERSION_CODENAME=forky", "Debian forky", "Debian"),
        ("ID=ubuntu ID_LIKE=debian VERSION_ID=24.04", "Ubuntu 24.04", "Debian"),
        ("ID=linuxmint ID_LIKE=ubuntu,debian VERSION_ID=22", "Linuxmint 22", "Debian"),
        ("ID=rhel ID_LIKE=fedora VERSION_ID=10.1", "RHEL 10.1", "RedHat"),
        ("ID=rocky ID_LIKE=rhel,centos,fedora VERSION_ID=10.1", "Rocky 10.1", "RedHat"),
        ("ID=arch", "Arch", ""),
    ],
)
def test_a_system_is_named_by_its_os_release(release, named, family):
    system = survey.system(dict(pair.replace(",", " ").split("=") for pair in release.split()))
    assert (str(system), system.os_family) == (named, family)
