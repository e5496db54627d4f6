"""What only KVM can show of a guest."""

import json


def test_vhost_multiqueue_and_haltpoll_are_proved(lab):
    lab.build_images(benchmarks="ping")
    run = lab.play(
        "network",
        benchmarks="ping",
        variants="vm+hpoll",
        # The governor polls only after halts shorter than this, and under emulation none takes just 200 µs.
        guest_arguments="haltpoll.guest_halt_poll_ns=20000000",
        devices="vhost+mq",
        sizes="pair",
        size_definitions={"pair": {"vcpus": 2, "memory": "1G"}},
        rounds=1,
        retries=0,
    )
    assert run.status == 0
    assert {sample["accel"] for sample in run.samples} == {"kvm"}
    (boot,) = run.folder.glob("raw/**/boot.json")
    proof = json.loads(boot.read_text())["guests"]["g1"]["proof"]
    holding = {claim["claim"] for claim in proof if claim["holds"]}
    assert {"vhost is on", "the measured NIC has 2 queue pairs", "haltpoll is active"} <= holding
