"""What a container's kernel may lack: VLANs, and the bridge filter that Docker switches on."""

import json

from kvm import on_kvm

# One cable to a client, with a VLAN at both ends. The client is a network namespace.
CABLE = """set -e; ip netns add client; ip link add cable type veth peer name cable netns client
ip link add link cable name cable.7 type vlan id 7; ip link set cable up
ip -n client link add link cable name cable.7 type vlan id 7; ip -n client address add 198.18.7.2/26 dev cable.7
ip -n client link set cable up; ip -n client link set cable.7 up"""
AS_DOCKER = "modprobe br_netfilter; iptables -P FORWARD DROP"
GUEST = """set -e; ip netns add guest; ip link add port type veth peer name link0 netns guest
ip link set port master cvmbr0 up; ip -n guest address add 198.18.7.10/26 dev link0; ip -n guest link set link0 up"""
REACHED = "ip netns exec client ping -n -c1 -w5 198.18.7.10 >/dev/null && echo yes || echo no"


def test_load_crosses_a_vlan_and_a_filtered_bridge(lab, tmp_path):
    on_kvm(f"{CABLE}\n{AS_DOCKER}")
    end = {"name": "measured", "bridge": "cvmbr0", "nic": "cable.7", "address": "198.18.7.1/26", "mtu": 1500}
    play = {"hosts": "kvm1", "become": True, "gather_facts": False, "tasks": [{"cvm.lab.link": {"ends": [end]}}]}
    (tmp_path / "link.yml").write_text(json.dumps([play]))
    assert lab.play(tmp_path / "link.yml").status == 0

    on_kvm(GUEST)
    assert on_kvm(REACHED) == "yes"
    assert on_kvm(f"iptables --flush FORWARD; {REACHED}") == "no"
