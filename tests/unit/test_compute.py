"""The compute benchmarks' own scripts, and the polling study's plan."""

import os
import subprocess

import planning
import pytest
import yaml
from ansible_collections.cvm.lab.plugins.plugin_utils.measuring import figures

STAGED = planning.ROOT / "files/programs/staged/staged.sh"


def shell(script, folder, **variables):
    environment = {"PATH": os.environ["PATH"], "LAB_JOBS": str(folder), "LAB_VCPUS": "4", **variables}
    command = ["bash", "-eu", "-o", "pipefail", "-c", script]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=60)


def trial(name, files, tmp_path, **more):
    """Runs a case's commands on a stand-in for the supplied program."""
    for path, text in files.items():
        (tmp_path / "supplied" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "supplied" / path).write_text(text)
    benchmark, folder = name.split("/")[0].removeprefix("compile-"), str(tmp_path / "supplied")
    given = {"cases": name, "supplied": {benchmark: folder}, "cache": str(tmp_path / "cache")}
    case = planning.request(experiments=["compute"], **given).cases[name]
    (tmp_path / "work").mkdir()
    variables = dict(case.params) | {f"SUPPLIED_{benchmark.upper()}": folder} | more
    return case, shell(f"{case.setup}\n{case.run}", tmp_path / "work", **variables)


def test_npb_gets_its_policy_and_must_use_every_vcpu(tmp_path):
    program = (
        '#!/bin/sh\n[ "$OMP_WAIT_POLICY" = passive ] || exit\n'
        "printf 'Time in seconds = 2.00\\nTotal threads = 4\\nMop/s total = 1.0\\nVerification = SUCCESSFUL\\n'"
    )
    case, done = trial("npb/ua-passive", {"ua.A.x": program}, tmp_path / "four")
    assert done.returncode == 0
    assert (("time", 2, "s"), "lower") in figures.measured(case, done.stdout)
    _, done = trial("npb/ua-passive", {"ua.A.x": program}, tmp_path / "eight", LAB_VCPUS="8")
    assert done.returncode
    assert "did not run 8 OpenMP threads" in done.stderr
    _, done = trial("npb/cg-active", {"ua.A.x": program}, tmp_path / "other")
    assert "has no cg.A.x" in done.stderr


def test_unixbench_runs_a_copy_per_vcpu(tmp_path):
    run = r'print "running $ARGV[3] parallel copies of tests\nArithoh  5.0 lps (10.0 s, $ARGV[1] samples)\n";'
    case, done = trial("unixbench/misc-all", {"Run": run, "pgms/syscall": ""}, tmp_path)
    assert "running 4 parallel" in done.stdout
    assert figures.measured(case, done.stdout) == [(("arithoh", 5, "1/s"), "higher")]


@pytest.mark.parametrize("status", [0, 3])
def test_a_staged_program_waits_for_its_run(tmp_path, status):
    program = f"echo ready; read -r; touch measured; echo figure; exit {status}"
    assert shell(f'bash "{STAGED}" start bash -c "{program}"', tmp_path).returncode == 0
    assert not (tmp_path / "measured").exists()
    done = shell(f'bash "{STAGED}" finish', tmp_path)
    assert (done.returncode, done.stdout) == (status, "ready\nfigure\n")


def test_a_staged_program_that_cannot_load_fails_the_warm_up(tmp_path):
    done = shell(f'bash "{STAGED}" start cat no-model', tmp_path)
    assert done.returncode == 1
    assert "no-model" in done.stderr


def test_the_polling_study_sweeps_three_intervals_and_watches_the_host():
    study = yaml.safe_load((planning.ROOT / "studies/polling.yml").read_text())
    asked = planning.request(experiments=["compute"], **{key.removeprefix("lab_"): v for key, v in study.items()})
    intervals = {v.name: v.settings.haltpoll_ns for v in asked.variants if v.settings.idle == "haltpoll"}
    assert sorted(intervals.values()) == [200_000, 1_000_000, 10_000_000]
    assert all((name, "tdx") in asked.compare for name in [*intervals, "tdx+poll"])
    assert "bert/large" in asked.cases
    assert "host_cpu" in asked.probes


@pytest.mark.parametrize(("build", "valid"), [("cp source made", True), ("true", False), ("touch made; false", False)])
def test_a_tree_counts_only_if_its_build_succeeds_and_leaves_the_product(tmp_path, build, valid):
    case, done = trial("compile-tree/tree", {"source": "text"}, tmp_path, build=build, product="made")
    assert (done.returncode == 0) == valid
    if valid:
        assert [metric.name for metric, _ in figures.measured(case, done.stdout)] == ["time"]


def test_berts_wheels_are_pinned_with_a_numpy_that_tensorflow_can_import():
    lines = (planning.ROOT / "files/programs/bert/requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    assert (pins["tensorflow-cpu"], pins["numpy"].rpartition(".")[0]) == ("2.20.0", "2.5")
