import pytest
from ansible_collections.cvm.lab.plugins.plugin_utils import proof
from planning import plan

PLAIN = {
    "vcpus": "1",
    "cmdline": "quiet",
    "cpuidle.driver": "none",
    "cpuidle.governor": "menu",
    "idle.poll_messages": "0",
    "link.features": "0" * 64,
    "link.queues": "1",
    "link.bounced": "0",
    "link.moved": "4",
}
BOUNCING = {"link.bounced": "8", "link.features": "0" * 33 + "1" + "0" * 30}
POLLING = {"cmdline": "quiet idle=poll", "idle.poll_messages": "1"}
HALTPOLL = {"cpuidle.driver": "haltpoll", "cpuidle.governor": "haltpoll", "cpuidle.polls": "12"}


def broken(variant, inside, devices="plain", **outside):
    (setup,) = plan(variants=variant, sizes="tiny", devices=devices, cases="ping/64")["setups"].values()
    guest = setup["guests"][0]
    seen = {"vcpu_affinity": [guest["cpus"]["vcpus"]], "vhost_devices": 0, **outside}
    evidence = {key: value for key, value in {**PLAIN, **inside}.items() if value is not None}
    return [claim["claim"] for claim in proof.judge(setup, guest, evidence, seen) if not claim["holds"]]


@pytest.mark.parametrize(
    ("variant", "inside", "claims"),
    [
        ("vm", {}, []),
        ("vm+swiotlb", BOUNCING, []),
        ("vm+poll", POLLING, []),
        ("vm+hpoll", HALTPOLL, []),
        ("vm+swiotlb", {"cmdline": "swiotlb=force", "disk.bounced": "99"}, ["the measured NIC uses bounce buffers"]),
        ("vm", BOUNCING, ["the measured NIC uses no bounce buffers"]),
        ("vm", {"link.moved": "0"}, ["the measured NIC uses no bounce buffers"]),
        ("vm", {"link.bounced": None}, ["the measured NIC uses no bounce buffers"]),
        ("vm+poll", {"cmdline": "idle=poll"}, ["idle vCPUs poll"]),
        ("vm+hpoll", {"cpuidle.governor": "haltpoll"}, ["haltpoll is active"]),
        ("vm+hpoll", {**HALTPOLL, "cpuidle.polls": "0"}, ["haltpoll is active"]),
        ("vm", HALTPOLL, ["idle vCPUs halt"]),
        ("vm", POLLING, ["idle vCPUs halt"]),
        ("vm", {"vcpus": "2"}, ["the guest has 1 vCPU"]),
    ],
)
def test_a_variant_holds_only_on_its_own_evidence(variant, inside, claims):
    assert broken(variant, inside) == claims


def test_the_host_must_see_the_pinning_and_vhost():
    assert broken("vm", {}, "vhost", vhost_devices=1) == []
    assert broken("vm", {}, "vhost") == ["vhost is on"]
    assert broken("vm", {}, vcpu_affinity=[[0, 1]]) == ["each vCPU is pinned as planned"]
