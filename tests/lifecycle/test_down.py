"""`./lab down` leaves nothing, wherever `./lab up` was stopped."""

import os
import signal
from pathlib import Path

import pytest

BUILDING = "installing essential packages"
BOOTING = "Booting"
PROVISIONING = "Install libvirt"
KERNEL_SETTINGS = ["kernel/core_pattern", "kernel/pid_max", "net/ipv4/ip_forward", "vm/max_map_count"]


def machine_state():
    """A namespace lives on through a process or a mount, so no more of those means no more namespaces."""
    return {
        "mounts": Path("/proc/self/mounts").read_text().splitlines(),
        "nics": sorted(path.name for path in Path("/sys/class/net").iterdir()),
        "settings": {name: Path("/proc/sys", name).read_text() for name in KERNEL_SETTINGS},
    }


def assert_down_is_clean(sandbox, before):
    assert sandbox.leftovers()
    sandbox.lab("down")
    sandbox.wait(lambda: not sandbox.leftovers(), seconds=2)
    assert sandbox.leftovers() == []
    assert machine_state() == before


@pytest.mark.parametrize(
    ("stage", "send", "number"),
    [
        pytest.param(BUILDING, os.killpg, signal.SIGINT, id="ctrl-c while building"),
        pytest.param(BUILDING, os.kill, signal.SIGKILL, id="killed while building"),
        pytest.param(BOOTING, os.killpg, signal.SIGINT, id="ctrl-c while booting"),
        pytest.param(PROVISIONING, os.kill, signal.SIGKILL, id="killed while provisioning"),
    ],
)
def test_down_after_an_interrupted_up(sandbox, stage, send, number):
    before = machine_state()
    up = sandbox.up_until(stage)
    send(up.pid, number)
    assert up.wait(timeout=120) != 0
    assert_down_is_clean(sandbox, before)


def test_up_recovers_from_an_interruption_and_down_removes_it(sandbox):
    before = machine_state()
    up = sandbox.up_until(BUILDING)
    os.killpg(up.pid, signal.SIGINT)
    up.wait(timeout=120)
    sandbox.lab("up")
    assert machine_state() == before
    assert_down_is_clean(sandbox, before)
