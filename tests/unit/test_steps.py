"""The actions of a boot, a trial and a guest for work by hand, against a host that the test plays."""

import base64
import json
import time
from types import SimpleNamespace

import attesting
import host_specs
import planning
import pytest
from ansible_collections.cvm.lab.plugins.action import boot, guest, report
from ansible_collections.cvm.lab.plugins.module_utils.guests.results import Departure
from ansible_collections.cvm.lab.plugins.module_utils.guests.spec import GuestSpec
from ansible_collections.cvm.lab.plugins.module_utils.system.records import dump, load
from ansible_collections.cvm.lab.plugins.plugin_utils.running import boots, launch, trials
from ansible_collections.cvm.lab.plugins.plugin_utils.running.action_base import StepFailed, Unreachable
from ansible_collections.cvm.lab.plugins.plugin_utils.running.campaign import Campaign
from campaigns import IMAGE, PING, PLAIN, SMALL, Play, begin, evidence
from sandbox import rows

BUSY = {"busy": dump(host_specs.holder("other"))}
TD = f"{PLAIN} link.bounced=8 encryption=TDX flag.tdx_guest=1"


def healthy(module, step, inside=PLAIN, **given):
    if module == "trial_step":
        drives = step in ("whole", "drive")
        seen = {"window": [time.time() + 1000 * (step == "drive")] * 2} if drives else {"booted": {"guest": 1.0}}
        clock = [time.time() + 1000 * (step == "drive")] * 2
        return {"files": {"g1.out": PING} if drives else {}, "guests": {"g1": seen}, "clock": clock}
    if step == "prove":
        return {"guests": {spec["name"]: evidence(spec, inside) for spec in given["boot"]["guests"]}}
    if step == "start":
        specs = load(list[GuestSpec], given["boot"]["guests"])
        assert given["boot"]["domains"] == {spec.name: planning.domain(spec, "/images/1a", "k") for spec in specs}
        return {}
    return {"prepare": {"key": "k"}, "end": {"files": {"g1.qemu.log": "log"}}}[step]


def listed(folder, answer=healthy, **settings):
    """Returns the play and the boot that is due."""
    begin(folder, client="c1", **{**SMALL, "clients": "local", **settings})
    play = Play(answer, run=str(folder))
    due = play(boot, "list", attempts=[[1, 1]])["boots"]
    (wanted,) = (one for one in due if len(due) == 1 or one["setup"].startswith("tdx"))
    return play, wanted


def measure(play, due):
    taken = play.turns(due)
    Campaign(play.common["run"], "h1").run.assemble()
    return taken


def stored(folder, pattern):
    (path,) = folder.glob(f"raw/h1/{pattern}")
    return json.loads(path.read_text())


@pytest.mark.parametrize("client", ["local", "remote"])
def test_a_boot_leaves_its_proof_its_logs_and_its_samples(tmp_path, client):
    play, due = listed(tmp_path, clients=client)
    assert measure(play, due) == {"local": ["h1"], "remote": ["h1", "c1", "h1"]}[client]

    assert {(row["variant"], row["client"]) for row in rows(tmp_path / "samples.csv")} == {("vm", client)}
    assert all(claim["holds"] for claim in stored(tmp_path, "boots/*/boot.json")["guests"]["g1"]["proof"])
    assert {path.name for path in tmp_path.glob("raw/h1/boots/*/*")} == {"boot.json", "g1.domain.xml", "g1.qemu.log"}
    # The client's clock is 1000 s ahead, and the window is on the host's.
    assert stored(tmp_path, "trials/*/trial.json")["guests"]["g1"]["window"][0] < time.time() + 500
    play.variables = {"hostvars": {"h1": {}}}
    assert play(report, "verdict", hosts=["h1"], lost=[]) is None


def test_attempts_with_nothing_to_do_are_passed_over_and_a_gap_is_not(tmp_path):
    play, due = listed(tmp_path, rounds=2)
    attempts = [[1, 2], [2, 1], [2, 2]]
    again = play(boot, "list", attempts=attempts)
    assert ([(one["round"], one["attempt"]) for one in again["boots"]], again["later"]) == ([(1, 2)], attempts[1:])
    measure(play, due)
    then = play(boot, "list", attempts=attempts)
    assert ([(one["round"], one["attempt"]) for one in then["boots"]], then["later"]) == ([(2, 1)], [[2, 2]])


def test_a_guest_that_is_not_as_asked_is_stored_and_never_measured(tmp_path):
    play, due = listed(tmp_path, lambda *names, **given: healthy(*names, inside=f"{PLAIN} vcpus=2", **given))
    with pytest.raises(StepFailed, match="not the vm that was asked for: 'the guest has 1 vCPU' does not hold: 2"):
        measure(play, due)
    play(boot, "end", error="not as asked")

    assert stored(tmp_path, "boots/*/boot.json")["guests"]["g1"]["inside"]["vcpus"] == "2"
    failure = stored(tmp_path, "failures/*/failure.json")
    assert (failure["stage"], failure["attempt"], failure["variant"]) == ("proof", 1, "vm")
    play.variables = {"hostvars": {"h1": {"measure_abandoned": {"cause": "gone"}}}}
    with pytest.raises(StepFailed, match=r"h1: 1 failure; 1 of 1 trials are missing\. gone"):
        play(report, "verdict", hosts=["h1"], lost=[])


@pytest.mark.parametrize(
    ("step", "trouble", "cause"),
    [
        ("drive", BUSY, "the client was not free within lab_lock_wait: it is locked by other@desk, for run 1"),
        ("drive", {"failed": True, "msg": "no python"}, "trial_step failed on c1: no python"),
        ("collect", {"problem": "g1 has died", "guest_lost": True}, "g1 has died"),
    ],
)
def test_trouble_in_a_trial_leaves_a_failure_and_no_sample(tmp_path, step, trouble, cause):
    def answer(module, **given):
        return {"clock": [0, 0], **trouble} if given["step"] == step else healthy(module, **given)

    measure(*listed(tmp_path, answer, clients="remote", cases="ping/64,ping/128", lock_wait=0))
    # A lost guest ends the boot, and the client's trouble does not.
    assert [row["cause"] for row in rows(tmp_path / "failures.csv")] == [cause] * (1 if step == "collect" else 2)
    assert not rows(tmp_path / "samples.csv")


@pytest.mark.parametrize("busy", [False, True])
def test_each_step_reaches_its_machine_and_only_a_busy_client_costs_more_turns(tmp_path, monkeypatch, busy):
    monkeypatch.setattr(trials, "_SHORT_WAIT", 0)
    met = []

    def answer(module, step, **given):
        met.append(f"{play.machine} {step}")
        if step == "drive" and busy and met[-2] != "h1 hold":
            return {"clock": [0, 0], **BUSY}
        return healthy(module, step, **given)

    play, due = listed(tmp_path, answer, clients="remote", cases="ping/64,ping/128")
    taken = measure(play, due)

    trial = ["h1 prepare", "c1 drive", *(["h1 hold", "c1 drive"] if busy else []), "h1 collect"]
    assert met == ["h1 prepare", "h1 start", "h1 prove", *trial, *trial, "h1 end"]
    assert len(taken) == (9 if busy else 5)
    assert len({row["case"] for row in rows(tmp_path / "samples.csv")}) == 2


def test_a_host_that_stays_locked_is_given_up(tmp_path):
    due = begin(tmp_path, lock_wait=0).pending(1, 1)[0]
    play = Play(lambda module, step, **_: BUSY if step == "prepare" else {}, run=str(tmp_path))
    with pytest.raises(StepFailed, match=r"locked by other@desk.*lab_lock_wait") as locked:
        play(boot, "turn", boot=dump(due))
    with pytest.raises(StepFailed, match="locked by other@desk"):
        play(boot, "end", error=str(locked.value))
    assert play(boot, "abandon", error="locked") == {"cause": "locked"}
    assert stored(tmp_path, "failures/*/failure.json")["attempt"] == ""
    assert play(boot, "list", attempts=[[1, 2], [2, 1]]) == {"boots": [], "later": []}


def test_a_host_that_does_not_come_back_is_given_up(tmp_path):
    def gone(*_, **__):
        raise Unreachable("h1 cannot be reached")

    play, due = listed(tmp_path, clients="remote", reconnect=0)
    play(boot, "turn", boot=due)
    play.answer = gone
    with pytest.raises(StepFailed, match="cannot be reached"):
        play(boot, "end", error="it hung")
    assert stored(tmp_path, "failures/*/failure.json")["cause"] == "it hung"


@pytest.mark.parametrize(("held", "gives_up"), [(2**30, True), (107 * 2**30, False)])
def test_the_wait_is_shown_and_its_limit_grows(monkeypatch, held, gives_up):
    clock, shown, going = [0], [], Departure(going=[7], held=held)
    monkeypatch.setattr(launch, "time", SimpleNamespace(monotonic=lambda: clock[0]))

    def again():
        clock[0] += 3
        return going if clock[0] < 517 else Departure()

    result = launch.until_gone(going, again, 300, shown.append)
    assert ("has not gone after 5 min" in result.problem) == gives_up
    assert len(shown) == (10 if gives_up else 18)
    assert all("waiting for" in line and "to go" in line for line in shown)


def test_a_boot_is_timed_from_the_end_of_the_wait_and_its_failure_is_explained(tmp_path, monkeypatch):
    due, now = begin(tmp_path).pending(1, 1)[0], [0]
    monkeypatch.setattr(boots, "time", SimpleNamespace(time=lambda: now[0], monotonic=lambda: now[0]))
    going, logs = {"going": [7], "held": 2**30}, {"host.kernel.log": "cbitpos check failed"}
    answers = [going, going, {"key": "k"}, {"problem": "it ended"}, {**going, "files": logs}, going, {}]

    def answer(*_, **__):
        now[0] += 100
        return answers.pop(0)

    play = Play(answer, run=str(tmp_path))
    with pytest.raises(StepFailed, match="it ended"):
        play(boot, "turn", boot=dump(due))
    assert Campaign(tmp_path, "h1").boot.since == 300
    play(boot, "end", error="it ended")
    calls = [(call["step"], call["boot"]["launch_failed"]) for call in play.calls]
    assert calls == [("prepare", False)] * 3 + [("start", False), ("end", True), ("leave", True), ("leave", True)]
    assert ["to go" in text for text in play.said] == [True, True, False]
    assert "cbitpos check failed" in play.said[-1]


def test_lab_attest_adds_a_claim_to_confidential_boots(monkeypatch, tmp_path_factory):
    intel = attesting.vendor(monkeypatch, "SGX")

    def claims(variant, signing, attest=True):
        def answer(module, **given):
            if module == "examine_step":
                return signing(bytes.fromhex(given["job"]["variables"]["LAB_NONCES"]))
            return healthy(module, inside=TD if variant == "tdx" else PLAIN, **given)

        folder, certs = tmp_path_factory.mktemp("run"), str(tmp_path_factory.mktemp("certs"))
        settings = {"facts": planning.CONFIDENTIAL, "variants": variant, "attest": attest, "attest_certs": certs}
        play, due = listed(folder, answer, **settings)
        try:
            passed = bool(play.turns(due))
        except StepFailed:
            passed = False
        proof = stored(folder, "boots/*/boot.json")["guests"]["g1"]["proof"]
        made = [(claim["holds"], claim["seen"]) for claim in proof if "signed report" in claim["claim"]]
        assert len(list(folder.glob("raw/h1/boots/*/g1.attestation.json"))) == len(made)
        assert passed is all(holds for holds, _ in made)
        return made

    def quoting(nonce):
        quote = base64.b64encode(intel.quote(data=nonce)).decode()
        return {"output": f"microseconds.0=9\nlocal_nanoseconds.0=7\nreport.0={quote}"}

    assert claims("tdx", quoting)[0][0] is True
    assert claims("tdx", lambda _: quoting(attesting.NONCE))[0][0] is False
    ((holds, seen),) = claims("tdx", lambda _: {"problem": "the platform returned no report"})
    assert not holds
    assert "quote service" in seen
    assert claims("vm", quoting) == claims("tdx", quoting, attest=False) == []


def test_a_guest_for_work_by_hand_is_started_woken_and_removed():
    there = {}

    def answer(module, step, **given):
        if module == "boot_step":
            return healthy(module, step, **given)
        if step == "keep":
            there["work"] = {**given["record"], "running": True}
        if step == "remove":
            there.clear()
        return {"guests": there}

    def play(**given):
        settings = planning.settings(variants="vm", sizes="tiny", devices="plain", **given).variables
        return Play(answer, {"guest_settings": {"settings": settings, "misspelt": []}, "ansible_port": 2222})

    for steps in (["list", "reserve", "prepare", "prove", "keep"], ["list", "wake", "prove", "keep"]):
        one = play()
        planned = one(guest, "plan", facts=planning.facts(), guests=one(guest, "look")["guests"])
        record = one(guest, "prepare", **planned, built={"base": {**IMAGE, "recipe": "1a", "kernel": "6.12"}})["record"]
        one(guest, "keep", record=record)
        assert [call["step"] for call in one.calls] == steps
        assert (record["key"], record["image"]) == ("k", "/images/1a")
        assert "Log in: ssh -t -p 2222 h1 sudo" in one.said[-2]
        assert play()(guest, "look") == {"start": False}
        there["work"]["running"] = False

    with pytest.raises(StepFailed, match="the guest is not up"):
        play()(guest, "undo", record=planned["record"], error="it ended")
    assert play(guest_state="absent", plan_only=True)(guest, "look") == {"start": False}
    assert [play(guest_state="absent")(guest, "look")["changed"] for _ in range(2)] == [True, False]
