"""The steps of a trial with real shells. A folder of this machine plays the guest."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

import host_specs
import pytest
from ansible_collections.cvm.lab.plugins.module_utils.experiments import boot_step, trial_step
from ansible_collections.cvm.lab.plugins.module_utils.guests import native
from ansible_collections.cvm.lab.plugins.module_utils.system.records import dump, load
from ansible_collections.cvm.lab.plugins.module_utils.system.shell import Shell
from ansible_collections.cvm.lab.plugins.module_utils.trials import trial as steps
from ansible_collections.cvm.lab.plugins.module_utils.trials.observers.base import Observer
from ansible_collections.cvm.lab.plugins.module_utils.trials.results import TrialResult
from ansible_collections.cvm.lab.plugins.module_utils.trials.spec import ProbeScript, TrialSpec, Workload


@pytest.fixture
def whole(tmp_path, monkeypatch):
    monkeypatch.setattr(native, "guest_of", host_specs.Local)
    monkeypatch.setattr(steps, "_IN_GUEST", str(tmp_path / "jobs"))
    monkeypatch.setattr(steps, "_WORK", str(tmp_path / "work"))

    def run(client="", params=None, guests=1, lease=None, **case):
        spec = TrialSpec(
            case=Workload(seconds=1, limit=30, params=params or {"word": "a b"}, **case),
            client=client,
            guests=[host_specs.guest(name=f"g{number + 1}") for number in range(guests)],
            load_cpus=[],
            home=str(tmp_path),
            probes=[ProbeScript(name="idle", place="guest", script="echo on; touch on; exec sleep 60")],
        )
        trial, lease = steps.Trial(spec, lambda: ""), lease or host_specs.lease("a", tmp_path / "lease")
        lease.begin()
        return trial, trial_step.on_host("whole", trial, lease, 30)

    return run


def test_a_trial_brings_its_output_its_probes_and_two_readings(whole):
    trial, result = whole(setup="echo made >file", run='until [ -e on ]; do :; done; echo "$(<file) $word $LAB_VCPUS"')

    assert trial.files == {"g1.out": "made a b 2\n", "g1.err": "", "g1.idle.out": "on\n"}
    assert list(dump(trial.seen["g1"])) == ["booted", "window"]
    assert (result.problem, len(result.readings)) == ("", 2)
    assert load(TrialResult, json.loads(json.dumps(dump(result)))) == result


@pytest.mark.parametrize(
    "leaves", [":", "touch file", "touch .hidden", "mkdir -p a/b", 'touch "$LAB_JOBS/.note"', "rmdir $PWD"]
)
def test_a_trial_finds_nothing_of_the_one_before(whole, leaves):
    first, _ = whole(run=f"until [ -e on ]; do :; done; rm on; {leaves}")
    assert first.files["g1.idle.out"] == "on\n"
    trial, result = whole(setup='find . "$LAB_JOBS" -mindepth 1 -fprint ../found', run="cat ../found")
    assert (result.problem, trial.files["g1.out"]) == ("", "")


@pytest.mark.parametrize("script", ["setup", "warm"])
def test_a_failed_script_leaves_its_whole_output(whole, script):
    trial, result = whole(run="true", **{script: "seq 10 >&2; false"})
    assert result.problem.endswith("status 1: 8\n9\n10")
    assert trial.files["g1.failed.err"].split() == [str(number) for number in range(1, 11)]


def test_a_load_generator_is_metered(whole):
    trial, _ = whole(client="local", run='echo "$LAB_ADDRESS"')
    assert trial.files["g1.out"] == "127.0.0.1\n"
    assert "cpu" in trial.seen["g1"].load


@pytest.mark.parametrize(
    ("tool", "problem", "moments"),
    [
        ("true", "", ["before", "start", "end", "after"]),
        ("echo why; false", "the tool ended with status 1: why", ["before", "start"]),
    ],
)
def test_an_observer_needs_only_its_entry(whole, monkeypatch, tool, problem, moments):
    seen = []

    class Noting(Observer):
        def before(self):
            seen.append("before")

        @contextmanager
        def during(self):
            seen.append("start")
            yield
            seen.append("end")

        def after(self):
            seen.append("after")

    monkeypatch.setitem(trial_step.OBSERVERS, "noting", Noting)
    _, result = whole(run=tool, observe="noting")
    assert (result.problem, result.guest_lost, seen) == (problem, False, moments)


def test_no_parameter_meets_a_variable_of_the_labs(whole):
    params = dict.fromkeys(["problem", "server", "deadline", "hex", "now", "file", "pid", "tries"], "mine")
    unchanged = " && ".join(f"[[ ${name} == mine ]]" for name in params)
    ready = f"[[ -e asked ]] || {{ touch asked; exit 1; }}; {unchanged} || touch changed"
    _, result = whole(params=params, serve="exec sleep 60", ready=ready, run="[[ ! -e changed ]]")
    assert result.problem == ""


def test_the_lease_covers_each_tenants_turn_to_its_limit(whole, tmp_path, monkeypatch):
    lease, left, start = host_specs.lease("a", tmp_path / "lease"), [], Shell.start
    monkeypatch.setattr(lease, "cover", lambda work=0: left.append(work))

    def to_the_limit(shell, script, limit):
        if "run.pid" not in script:  # the tools run side by side
            left.append(left[-1] - limit)
        return start(shell, script, limit)

    monkeypatch.setattr(Shell, "start", to_the_limit)
    monkeypatch.setattr(steps.Trial, "_probes", lambda *_: [])
    assert whole(guests=8, lease=lease, run="true")[1].problem == ""
    assert min(left) == 0


def test_the_lease_covers_the_start_of_each_tenant(tmp_path, monkeypatch):
    lease, events = host_specs.lease("a", tmp_path / "lease"), []
    monkeypatch.setattr(lease, "cover", events.append)
    names = [f"g{number}" for number in range(1, 9)]
    guests = [SimpleNamespace(name=name, launch=lambda *given: events.append(given)) for name in names]

    boot_step.start(SimpleNamespace(limit=300, domains={name: f"<{name}/>" for name in names}), guests, lease)
    assert events == [event for name in names for event in (300, (f"<{name}/>", 300))]
