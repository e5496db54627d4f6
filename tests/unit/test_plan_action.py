"""The action's steps in the role's order, on the variables that the role's other tasks would register."""

import json
from types import SimpleNamespace

import planning
import pytest
import yaml
from ansible_collections.cvm.lab.plugins.action.plan import ActionModule
from ansible_collections.cvm.lab.plugins.plugin_utils.common.refusal import Refusal

SEEN = {"plan_host": planning.facts(), "plan_disk": {"skipped": True}, "plan_client": planning.CLIENT}
BUILT = {"image_built": {"base": {"id": "1", "dir": "/images/1", "manifest": {}, "recipe": "r", "kernel": "6.12"}}}


@pytest.fixture
def step(tmp_path):
    """`hosts` has each host's variables, and `given` the settings of all."""

    def run(name, hosts=None, **given):
        hosts = hosts or {"h1": SEEN | BUILT}
        settings = planning.settings(**{"results": str(tmp_path / "results"), "run": "r", "cases": "tcp-128K"} | given)
        read = {"plan_settings": {"settings": settings.variables, "misspelt": []}}
        action = ActionModule.__new__(ActionModule)
        action.vars = {
            "hostvars": {host: read | own for host, own in hosts.items()},
            "groups": {"clients": ["c1"]},
            **dict.fromkeys(("ansible_play_hosts", "ansible_play_hosts_all"), tuple(hosts)),
        }
        action.args = {"experiments": [], "step": name}
        action.say, action._task = run.said.append, SimpleNamespace(check_mode=False)
        return json.loads(json.dumps(getattr(action, f"step_{name}")()))

    run.said = []
    return run


@pytest.fixture
def own_benchmark(tmp_path):
    """Settings that run a benchmark whose file gives `variant`."""

    def settings(**variant):
        own = {"title": "Own", "experiment": "compute", "run": "echo 1", "variant": variant}
        own["metrics"] = {"score": {"regex": "(1)", "unit": "1/s", "better": "higher"}}
        (tmp_path / "own.yml").write_text(yaml.safe_dump(own))
        return {"benchmark_dirs": str(tmp_path), "benchmarks": "own", "cases": []}

    return settings


def test_a_run_keeps_the_benchmark_that_was_checked_and_the_next_reads_it_anew(step, own_benchmark, tmp_path):
    given = own_benchmark()
    step("check", **given)
    (tmp_path / "own.yml").write_text("run: [half saved")
    assert step("open", **given)["passes"]["h1"]
    with pytest.raises(Refusal, match=r"own\.yml"):
        step("check", **given)


def test_a_run_is_checked_drafted_opened_and_resumed(step, tmp_path):
    needs = step("check", client="c1")["hosts"]["h1"]
    assert (needs["remote"], needs["disk"], list(needs["images"])) == (True, {}, ["base"])
    draft = step("draft", {"h1": SEEN}, client="c1")
    assert (draft["tools"], draft["only_plan"]) == ({"h1": {"c1": ["iperf3"]}}, False)
    assert draft["images"] == {"h1": needs["images"]}
    assert not (tmp_path / "results").exists()

    opened = step("open", client="c1", rounds=1, seed=5)
    assert (opened["folder"], opened["passes"]) == (str(tmp_path / "results/r"), {"h1": [[1, 1], [1, 2]]})
    assert step("open", client="c1", rounds=2, retries=0, run="latest")["passes"] == {"h1": [[1, 1], [2, 1]]}
    with pytest.raises(Refusal, match="has the seed 5"):
        step("check", seed=6)


def test_bios_settings_are_recorded_and_a_resume_must_meet_them(step, tmp_path):
    def host(nodes):
        return {"h1": SEEN | BUILT | {"plan_bios": {"settings": {"NumaNodesPerSocket": nodes}}}}

    step("open", host("1"))
    stored = json.loads((tmp_path / "results/r/run.json").read_text())["hosts"]["h1"]
    assert stored["provenance"]["BIOS settings"] == {"NumaNodesPerSocket": "1"}
    with pytest.raises(Refusal, match='NumaNodesPerSocket: was "1", is now "4"'):
        step("open", host("4"))


def test_only_the_plan_is_shown_if_that_is_asked_for(step):
    assert step("draft", plan_only="yes")["only_plan"]
    assert "vm+swiotlb" in step.said[0]


def test_a_silent_host_is_lost_and_a_silent_client_is_refused(step):
    silent = {"unreachable": True, "msg": "no route\n"}
    assert step("open", {"h1": SEEN | BUILT, "h2": {"plan_host": silent}})["lost"] == ["h2"]
    with pytest.raises(Refusal, match=r"^h2 cannot be reached: no route$"):
        step("draft", {"h2": {"plan_host": silent}})
    with pytest.raises(Refusal, match=r"c1 cannot be reached \(no route\)"):
        step("draft", {"h1": SEEN | {"plan_client": silent}}, client="c1")


def test_all_bad_settings_are_refused_at_once_and_each_once(step):
    with pytest.raises(Refusal) as refusal:
        step("check", profile="smoek", rounds=0, variants="txd", cases="udp-1640", telemetry="pref", seed=-1)
    assert len(refusal.value.args) == 6


def test_firmware_that_only_a_benchmark_names_has_its_checksum_in_the_provenance(step, own_benchmark, tmp_path):
    settings = own_benchmark(firmware="/srv/own.fd")
    # The role hands these to machine_info.
    summed = dict.fromkeys(step("check", **settings)["hosts"]["h1"]["files"], "ab")
    step("open", {"h1": SEEN | BUILT | {"plan_host": planning.facts(files=summed)}}, **settings)
    entry = json.loads((tmp_path / "results/r/run.json").read_text())["hosts"]["h1"]
    assert entry["provenance"]["files of the variants"] == {"/srv/own.fd": "ab"}
    assert list(entry["titles"]) == [case["benchmark"] for case in entry["plan"]["cases"].values()]
    with pytest.raises(Refusal, match=r'own\.fd: was "ab", is now "cd"'):
        step("draft", {"h1": SEEN | {"plan_host": planning.facts(files={"/srv/own.fd": "cd"})}}, **settings)


def test_attestation_is_checked_against_the_variants_as_launched(step, own_benchmark):
    attested = {"attest": True, "variants": "vm,tdx"}
    with pytest.raises(Refusal, match="lab_attest cannot be met, as a TD without a quote_socket"):
        step("check", **attested, **own_benchmark(quote_socket="none"))
    given = own_benchmark(quote_socket="/run/qgs") | {"variant_settings": {"quote_socket": "none"}}
    assert step("check", **attested, **given)["hosts"]["h1"]["confidential"]


def test_a_pools_hosts_take_turns_and_unlike_ones_are_refused_before_any_image_is_built(step):
    opened = step("open", dict.fromkeys(("h1", "h2"), SEEN | BUILT), pool="rack", rounds=4)
    assert (opened["passes"], opened["turns"]) == ({"h1": [], "h2": []}, {"h1": 12, "h2": 12})
    assert "8 trials to do on 2 hosts" in step.said[-1]
    assert "The pool rack has two hosts" in step.said[-1]
    with pytest.raises(Refusal, match=r'tuning\.SMT: h3 has "on", h1 has "off"'):
        step("draft", {"h1": SEEN, "h3": SEEN | {"plan_host": planning.facts(tuning={"SMT": "on"})}}, pool="rack")
