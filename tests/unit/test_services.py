"""What lasts for a boot, and what is fetched, with real shells. A folder of this machine plays the guest."""

import base64
import os
import signal
from contextlib import suppress

import host_specs
import pytest
from ansible_collections.cvm.lab.plugins.module_utils.experiments import trial_step
from ansible_collections.cvm.lab.plugins.module_utils.guests import native
from ansible_collections.cvm.lab.plugins.module_utils.system.shell import Shell
from ansible_collections.cvm.lab.plugins.module_utils.trials import certificates, fetching, service
from ansible_collections.cvm.lab.plugins.module_utils.trials import trial as steps
from ansible_collections.cvm.lab.plugins.module_utils.trials.spec import TrialSpec, Workload
from ansible_collections.cvm.lab.plugins.plugin_utils.results.store import Run

SERVICE = {"service": "echo starting; echo $$ >pid; exec sleep 60", "ready": "test -s pid"}


@pytest.fixture
def boot(tmp_path, monkeypatch):
    """Runs trials in one boot."""
    monkeypatch.setattr(native, "guest_of", host_specs.Local)
    monkeypatch.setattr(steps, "_IN_GUEST", str(tmp_path / "jobs"))
    monkeypatch.setattr(steps, "_WORK", str(tmp_path / "work"))
    monkeypatch.setattr(service, "KEPT", str(tmp_path / "kept"))
    monkeypatch.setattr(service, "STATE", str(tmp_path / "state"))
    monkeypatch.setattr(service, "_FLUSH", ":")
    lease = host_specs.lease("a", tmp_path / "lease")
    lease.begin()

    def run(client="", **case):
        workload, guests = Workload(seconds=1, limit=30, **case), [host_specs.guest(name="g1", dir=str(tmp_path))]
        spec = TrialSpec(case=workload, client=client, guests=guests, load_cpus=[], home=str(tmp_path), probes=[])
        trial = steps.Trial(spec, lambda: "")
        return trial, trial_step.on_host("whole", trial, lease, 30).problem

    yield run
    with suppress(FileNotFoundError, ProcessLookupError):
        os.killpg(int((tmp_path / "state/pid").read_text()), signal.SIGKILL)


def fetched(trial):
    return {path: base64.b64decode(text) for path, text in trial.fetched.items()}


def test_the_service_and_once_come_before_the_first_trial_only(boot):
    case = {**SERVICE, "once": "kill -0 $(<pid); echo loaded | tee -a data", "run": 'cat "$LAB_KEPT"/{pid,data}'}
    (first, problem), (second, _) = boot(**case), boot(**case)

    assert problem == ""
    assert first.files["g1.out"] == second.files["g1.out"]
    assert first.files["g1.out"].split()[1:] == ["loaded"]
    assert (first.files["g1.service.log"], first.files["g1.once.log"]) == ("starting\n", "loaded\n")
    assert set(second.files) == {"g1.out", "g1.err"}
    assert not second.service_lost


def test_what_lasts_gets_only_the_parameters_that_it_names(boot):
    trial, _ = boot(once="# not word\necho $size; env", run="echo $word", params={"size": "7", "word": "mine"})
    assert trial.files["g1.once.log"].startswith("7\n")
    assert "mine" not in trial.files["g1.once.log"]
    assert trial.files["g1.out"] == "mine\n"


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({"service": "echo no licence; exit 3", "ready": "false"}, "the server ended: no licence"),
        ({"service": "exec sleep 60", "ready": "false", "start_limit": 1}, "never answered within start_limit, 1 s"),
        ({**SERVICE, "once": "echo no table; false; echo on"}, "once failed: no table"),
    ],
)
def test_a_failed_start_names_its_cause_and_ends_the_boot(boot, case, cause):
    trial, problem = boot(run="echo ran", fetch=["*", "/proc/version"], **case)
    assert list(trial.fetched) == ["g1//proc/version"]
    assert cause in problem
    assert trial.service_lost
    assert "g1.out" not in trial.files


def test_a_failed_tool_leaves_the_service_to_the_next_trial(boot):
    trial, problem = boot(run="false", **SERVICE)
    assert problem.startswith("the tool ended")
    assert not trial.service_lost


@pytest.mark.parametrize("keys", [{}, {"serve": "exec sleep 60", "ready": ":"}, SERVICE])
def test_a_trial_takes_three_commands_in_the_guest(boot, monkeypatch, keys):
    boot(run=":", **keys)
    started, start = [], Shell.start
    monkeypatch.setattr(Shell, "start", lambda *given: started.append(given) or start(*given))
    boot(run=":", **keys)
    assert len(started) == 3


def test_files_come_back_byte_for_byte_also_from_a_failed_trial(boot, tmp_path):
    make = r"""mkdir -p out/deep; printf '\xff\0\r\n' >'out/deep/a b'; : >'$(touch x).log'; : >other; false"""
    trial, _ = boot(run=make, fetch=["out", "*.log", "absent", "$LAB_KEPT/k", "/proc/version"], once="echo 1 >k")
    found = fetched(trial)

    assert found.pop("g1//proc/version").startswith(b"Linux")
    assert found == {"g1/./out/deep/a b": b"\xff\0\r\n", "g1/./$(touch x).log": b"", f"g1/{tmp_path}/kept/k": b"1\n"}


def test_a_load_generators_files_come_back_too(boot):
    trial, _ = boot(client="local", setup="echo g >a.txt", run="echo c >a.txt", fetch=["a.txt"])
    assert fetched(trial) == {"g1/./a.txt": b"g\n", "g1-client/./a.txt": b"c\n"}


def test_a_file_that_is_too_large_is_named_and_not_cut(boot, monkeypatch):
    monkeypatch.setattr(fetching, "MOST_BYTES", 10)
    trial, problem = boot(run="echo 12345 | tee a b; echo 1 >c", fetch=["?"])
    assert (problem, list(trial.fetched)) == ("", ["g1/./a", "g1/./c"])
    assert trial.files["g1.fetch.err"].endswith("are fetched: ./b\n")


def test_a_fetched_file_stays_in_its_trials_folder(tmp_path):
    Run(tmp_path).put("h", "trials", "t", {"fetched/g1/./../../../up": b"\xff", "fetched/g1//var/log": b""})
    kept = {str(path.relative_to(tmp_path / "raw/h/trials/t")) for path in tmp_path.rglob("*") if path.is_file()}
    assert kept == {"fetched/g1/up", "fetched/g1/var/log"}


def test_tls_in_a_guest_without_openssl_says_what_to_add(tmp_path):
    job = Shell.local({"LAB_CERT": tmp_path / "server.crt"}).start(f"PATH={tmp_path}\n{certificates.MAKE}", 10).wait()

    assert job.problem
    assert "Add it to the benchmark's packages" in job.err
