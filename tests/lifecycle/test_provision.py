"""Provisioning, in the cases that would upset a sandbox in use."""

import json
import re

import pytest


@pytest.fixture(scope="module", autouse=True)
def provisioned(sandbox):
    sandbox.lab("up")


def addresses(sandbox, machine):
    devices = json.loads(sandbox.ssh(machine, "ip -json -4 address").stdout)
    return {device["ifname"]: [entry["local"] for entry in device["addr_info"]] for device in devices}


def changes(done):
    assert done.returncode == 0, done.stdout
    return sum(map(int, re.findall(r"changed=(\d+)", done.stdout)))


def test_sudo_asks_for_a_password(sandbox):
    assert "password is required" in sandbox.ssh("snp1", "sudo -n true").stderr
    assert sandbox.sudo("snp1", "id -u").stdout == "0\n"


def test_machines_have_no_route_out(sandbox):
    for machine in ("snp1", "tdx1", "client1"):
        routes = json.loads(sandbox.ssh(machine, "ip -json route").stdout)
        assert routes
        assert all(route["dst"].startswith(("198.18.", "198.19.")) for route in routes)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("lab_nic=eth0", "eth0 carries this SSH session"),
        ("lab_client_nic=eth9", "There is no NIC eth9"),
        ("lab_subnet=198.19.254.0/26", "overlaps 198.19.254.2/30 on eth0"),
        ("lab_client=client2", "from the group clients"),
    ],
)
def test_bad_links_are_refused_before_any_change(sandbox, setting, message):
    before = addresses(sandbox, "snp1")
    done = sandbox.provision("-l", "snp", "-e", setting)
    assert done.returncode != 0
    assert message in " ".join(done.stdout.split())
    assert "changed=0" in done.stdout
    assert addresses(sandbox, "snp1") == before


def test_a_new_subnet_replaces_the_old_and_spares_the_other_host(sandbox):
    before = addresses(sandbox, "client1")
    assert changes(sandbox.provision("-l", "tdx", "-e", "lab_subnet=198.19.0.0/24", "-e", "lab_mtu=9000"))
    assert addresses(sandbox, "client1") == {**before, "eth2": ["198.19.0.2"]}
    assert addresses(sandbox, "tdx1")["cvmbr0"] == ["198.19.0.1"]
    assert changes(sandbox.provision("-l", "tdx"))
    assert addresses(sandbox, "client1") == before


def test_drift_is_shown_and_mended(sandbox):
    sandbox.sudo("tdx1", "ip link delete cvmbr0")
    assert changes(sandbox.provision("-l", "tdx", "--check", "--diff")) == 1
    assert "cvmbr0" not in addresses(sandbox, "tdx1")
    assert changes(sandbox.provision("-l", "tdx")) == 1
    assert "cvmbr0" in addresses(sandbox, "tdx1")


def test_links_come_back_after_a_power_cycle(sandbox):
    before = addresses(sandbox, "tdx1")
    sandbox.sudo("tdx1", "systemctl poweroff")
    assert sandbox.wait(lambda: not any("machines/tdx1" in line for line in sandbox.leftovers()), seconds=120)
    sandbox.start_bare()
    assert sandbox.wait(lambda: addresses(sandbox, "tdx1") == before, seconds=60)


def test_backports_are_added_from_the_hosts_own_mirror(sandbox):
    assert sandbox.sudo("tdx1", "sed -i /backports/d /etc/apt/sources.list && dpkg -r --force-all ovmf").returncode == 0
    assert changes(sandbox.provision("-l", "tdx"))
    assert "trixie-backports" in sandbox.ssh("tdx1", "apt-cache policy").stdout


def test_an_existing_stack_is_checked_and_not_installed(sandbox):
    assert changes(sandbox.provision("-l", "snp", "-e", "lab_stack=existing")) == 0
    assert sandbox.sudo("snp1", "dpkg -r --force-depends python3-libvirt").returncode == 0
    done = sandbox.provision("-l", "snp", "-e", "lab_stack=existing")
    assert done.returncode != 0
    assert "The stack on snp1 does not work" in done.stdout
