"""The actions of a guest-to-guest boot, against two hosts that the test plays. Their leases are real."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import host_specs
import peering
import pytest
from ansible.errors import AnsibleConnectionFailure
from ansible_collections.cvm.lab.plugins.action import boot, peer
from ansible_collections.cvm.lab.plugins.module_utils.system.holder import Terms
from ansible_collections.cvm.lab.plugins.module_utils.system.lease import Busy, Lease, Lost, StepLease
from ansible_collections.cvm.lab.plugins.module_utils.system.records import dump, load
from ansible_collections.cvm.lab.plugins.module_utils.trials import load as generator
from ansible_collections.cvm.lab.plugins.plugin_utils.measuring import noise
from ansible_collections.cvm.lab.plugins.plugin_utils.running import action_base
from ansible_collections.cvm.lab.plugins.plugin_utils.running.action_base import StepFailed
from ansible_collections.cvm.lab.plugins.plugin_utils.running.campaign import Campaign
from campaigns import PING, PLAIN, SMALL, Play, begin_with, evidence
from sandbox import rows

OTHER = {"h1": "h2", "h2": "h1"}


class Pair(Play):
    """One host's way through a boot, as roles/measure/tasks/peer_boot.yml has it."""

    def __init__(self, folder, host="h1", trouble=None, **settings):
        super().__init__(self._answer, run=str(folder / "run"))
        self.folder, self.host, self.trouble, self.met = folder, host, trouble or {}, []
        begin_with(folder / "run", peering.entry(host, **{**SMALL, "peer": OTHER[host], **settings}))

    def _answer(self, module, step, lease, **given):
        self.met.append((self.machine, step))
        own = StepLease(load(Terms, lease), self.folder / self.machine)
        if isinstance(trouble := self.trouble.get((self.machine, step), {}), Exception):
            raise trouble
        try:
            if step == "lock" or (module, step) == ("boot_step", "prepare"):
                own.begin()
            elif step == "end":
                own.release()
            else:
                own.cover()
        except Busy as busy:
            return {"busy": dump(busy.holder)}
        except Lost as lost:
            return {"problem": str(lost)}
        if module == "trial_step":
            sent = {"files": {"g1.out": PING}, "guests": {"g1": {"window": [1.0, 2.0]}}} if step == "send" else {}
            return {"clock": [time.time()] * 2, **sent, **trouble}
        (guest,) = given["boot"]["guests"]
        if step == "prove":
            return {"guests": {guest["name"]: evidence(guest, trouble or PLAIN)}}
        return {"files": {f"{guest['name']}.qemu.log": "log"}} if step == "end" else trouble

    def due(self, attempt=1):
        return self(boot, "list", attempts=[[1, attempt]])["boots"]

    def lock(self, wanted):
        for item in self(peer, "open", boot=wanted)["steps"]:
            if (self(peer, item["step"], item["machine"]) or {}).get("locked"):
                return

    def boot(self):
        wanted, error = next(one for one in self.due() if "peer" in one), ""
        try:
            self.lock(wanted)
            self(peer, "hold")
            self(peer, "start", wanted["peer"])
            self(peer, "prove", wanted["peer"])
            self.turns(wanted)
        except StepFailed as failure:
            error = str(failure)
        self.end(error)
        Campaign(self.folder / "run", self.host).run.assemble()
        return self

    def end(self, error=""):
        for machine in (self.host, OTHER[self.host]):
            self(peer, "leave", machine)
        self(boot, "end", error=error)

    def table(self, name):
        return rows(self.folder / "run" / f"{name}.csv")


def holders(folder):
    return [Lease(host_specs.holder("x"), folder / name).current() for name in OTHER]


@pytest.fixture(autouse=True)
def _no_alarm(monkeypatch):
    """Signals are for the main thread."""
    monkeypatch.setattr(action_base.signal, "signal", lambda *_: None)
    monkeypatch.setattr(action_base.signal, "alarm", lambda _: None)


@pytest.mark.parametrize("host", OTHER)
def test_a_boot_has_both_proofs_and_locks_in_one_order(tmp_path, host):
    pair = Pair(tmp_path, host, clients="peer").boot()

    assert pair.met[:2] == [("h1", "lock"), ("h2", "lock")]
    assert {(row["host"], row["client"], row["guest"]) for row in pair.table("samples")} == {(host, "peer", "g1")}
    (folder,) = tmp_path.glob(f"run/raw/{host}/boots/*")
    guests = json.loads((folder / "boot.json").read_text())["guests"]
    assert [all(claim["holds"] for claim in guests[name]["proof"]) for name in ("g1", "peer")] == [True, True]
    assert {"peer.domain.xml", "peer.qemu.log", "g1.qemu.log"} <= {path.name for path in folder.iterdir()}
    assert holders(tmp_path) == [None, None]


def test_hosts_that_need_each_other_take_turns_however_short_lab_lock_wait_is(tmp_path):
    pairs, start = (
        [Pair(tmp_path, host, clients="peer", lock_wait=0) for host in OTHER],
        threading.Barrier(2, timeout=60),
    )

    def boots(pair):
        rng, (wanted,) = random.Random(pair.host), pair.due()
        for _ in range(10):
            start.wait()
            time.sleep(rng.random() / 100)
            pair.lock(wanted)
            assert {holder.what for holder in holders(tmp_path)} == {f"run r on {pair.host}"}
            pair.end()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(boots, pairs))
    assert any(", as it is locked" in line for pair in pairs for line in pair.said)
    assert holders(tmp_path) == [None, None]


def test_a_peer_that_is_not_as_asked_is_stored_and_nothing_is_measured(tmp_path):
    pair = Pair(tmp_path, clients="peer", trouble={("h2", "prove"): f"{PLAIN} link.bounced=3"}).boot()

    (failure,) = pair.table("failures")
    assert failure["stage"] == "proof"
    assert failure["cause"].startswith("the peer h2: the guest is not the vm that was asked for")
    assert {path.name for path in (tmp_path / "run" / failure["logs"]).iterdir()} == {"failure.json", "peer.qemu.log"}
    assert ("h1", "prepare") not in pair.met
    assert holders(tmp_path) == [None, None]


@pytest.mark.parametrize(
    ("step", "trouble", "cause", "ends_boot"),
    [
        ("clear", {"problem": "guest peer: ended", "guest_lost": True}, "the peer h2: guest peer: ended", True),
        ("send", AnsibleConnectionFailure("no route"), "the peer h2: h2 cannot be reached: no route", True),
        ("send", {"problem": "the tool did not end"}, "the tool did not end", False),
        ("send", {"files": {"g1.out": PING, "peer.kernel.log": "swiotlb buffer is full"}}, "guest peer ran out", False),
    ],
)
def test_trouble_on_the_peer_leaves_no_sample(tmp_path, step, trouble, cause, ends_boot):
    pair = Pair(tmp_path, clients="peer", cases="ping/64,ping/128", trouble={("h2", step): trouble}).boot()

    failure, *more = pair.table("failures")
    assert (failure["client"], failure["cause"][: len(cause)]) == ("peer", cause)
    assert (pair.table("samples"), len(more)) == ([], 0 if ends_boot else 1)
    assert holders(tmp_path) == [None, None]


@pytest.mark.parametrize("host", OTHER)
@pytest.mark.parametrize("why", ["cannot be reached", "locked by"])
def test_without_its_peer_a_host_goes_on_with_its_other_trials(tmp_path, host, why):
    gone = AnsibleConnectionFailure("no route")
    trouble = {(OTHER[host], step): gone for step in ("lock", "end")} if why != "locked by" else {}
    pair = Pair(tmp_path, host, trouble, clients="local,peer", variants="vm,vm+poll", lock_wait=0, reconnect=0)
    stranger = replace(host_specs.holder("other"), machine="elsewhere")
    Lease(stranger, tmp_path / OTHER[host]).take(60)
    pair.boot()

    (failure,) = pair.table("failures")
    assert failure["cause"].startswith(f"the peer {OTHER[host]}: ")
    assert why in failure["cause"]
    assert [{one["client"] for one in due["trials"]} for due in pair.due(2)] == [{"local"}, {"local"}]
    assert set(holders(tmp_path)) == {None, stranger}


def test_a_sender_is_judged_by_its_busiest_vcpu():
    before = "cpu 0 0 0 0 0 0 0 0 0 0\ncpu0 10 0 0 90 0 0 0 0 0 0\ncpu1 0 0 0 100 0 0 0 0 0 0\n"
    after = "cpu 9 9 9 9 9 9 9 9 0 0\ncpu0 50 0 30 95 0 0 25 0 0 0\ncpu1 10 0 0 180 10 0 0 0 0 0\n"

    assert generator.of_guest(before, after) == pytest.approx({"cpu": 1.05, "busiest": 0.95})
    assert generator.of_guest(before, before) == {"cpu": 0, "busiest": 0}


def test_noise_on_the_peer_marks_the_trial():
    quiet = noise.Reading(
        machine="m",
        time=0,
        busy=0,
        steal=0,
        module=(1, 0),
        own={},
        others={},
        foreign_guests=[],
        throttles=0,
        tuning={},
    )
    later = replace(quiet, time=10, busy=50, foreign_guests=["qemu (7)"])

    assert noise.with_peer({"foreign-guests": "qemu (3)"}, [quiet, later], {}) == {
        "foreign-guests": "qemu (3); on the peer: qemu (7)"
    }
