"""Provisioning among what else an owner has: network managers, a firewall, an apt source, other people's guests."""

import json

import pytest
from provisioning import changes

THEIR_DOMAIN = "<domain type='qemu'><name>theirs</name><memory>65536</memory><os><type>hvm</type></os></domain>"


@pytest.fixture(scope="module", autouse=True)
def provisioned(sandbox):
    sandbox.lab("up")


def sudo(sandbox, script):
    done = sandbox.sudo("snp1", script)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def provision(sandbox, **settings):
    done = sandbox.provision("-l", "snp", "-e", json.dumps({f"lab_{key}": value for key, value in settings.items()}))
    return changes(done.returncode, done.stdout)


def test_networkd_leaves_the_link_alone(sandbox):
    sudo(
        sandbox,
        "printf '[Match]\\nName=eth1\\n[Network]\\nAddress=198.19.9.1/24\\n' >/etc/systemd/network/10-own.network",
    )
    sudo(sandbox, "systemctl start systemd-networkd && sleep 3")
    assert "unmanaged" in sudo(sandbox, "networkctl list eth1")
    assert provision(sandbox) == 0
    sudo(sandbox, "rm /etc/systemd/network/10-own.network; systemctl stop 'systemd-networkd*'")


def test_the_bridge_gets_past_a_firewall_that_drops_forwarded_packets(sandbox):
    sudo(sandbox, "apt-get install -y iptables && iptables -P FORWARD DROP")
    assert provision(sandbox) == 1
    assert sudo(sandbox, "iptables -S FORWARD").count("-i cvmbr0 -o cvmbr0") == 1


def test_a_slow_link_and_too_many_queues_are_refused(sandbox):
    slow = sandbox.provision("-l", "snp", "-e", "lab_link_speed=100000")
    assert "eth1 has 10000 Mbit/s" in " ".join(slow.stdout.split())
    many = sandbox.provision("-l", "snp", "-e", "lab_nic_queues=4000")
    assert "Check lab_mtu, lab_nic_queues" in " ".join(many.stdout.split())
    assert (slow.returncode, many.returncode) == (2, 2)
    assert provision(sandbox, nic_queues=2)
    assert sudo(sandbox, "ls /sys/class/net/eth1/queues").split() == ["rx-0", "rx-1", "tx-0", "tx-1"]


def test_the_stack_comes_from_an_extra_source(sandbox, tmp_path):
    uri = sudo(sandbox, "sed -i /backports/d /etc/apt/sources.list; cut -d' ' -f2 /etc/apt/sources.list").strip()
    (key := tmp_path / "key.asc").write_text(sudo(sandbox, "cat /etc/apt/trusted.gpg.d/*trixie-automatic.asc"))
    source = {"uri": uri, "suite": "trixie-backports", "key": str(key), "pin": "release n=trixie-backports"}
    assert provision(sandbox, stack="extra", stack_source=source)
    assert f"990 {uri} trixie-backports/main" in sudo(sandbox, "apt-cache policy qemu-system-x86")
    assert provision(sandbox, stack="extra", stack_source=source) == 0


def test_teardown_spares_other_peoples_guests_and_the_owners_firewall(sandbox):
    sudo(sandbox, f'echo "{THEIR_DOMAIN}" | virsh -c qemu:///system define /dev/stdin')
    done = sandbox.teardown("-l", "snp")
    assert changes(done.returncode, done.stdout)
    assert "QEMU and libvirt stay, for the domain theirs" in done.stdout
    assert sudo(sandbox, "virsh -c qemu:///system list --all --name").split() == ["theirs"]
    assert sudo(sandbox, "iptables -S FORWARD; apt-mark showhold") == "-P FORWARD DROP\n"
