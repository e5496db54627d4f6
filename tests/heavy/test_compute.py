"""The compute experiment at smoke size, and supplied programs, with real guests."""

import json
import subprocess

import pytest
from sandbox import on

ONE_BOOT = {"variants": "vm", "retries": 0}


def figures(run):
    return {(row["benchmark"], row["case"], row["metric"]): float(row["value"]) for row in run.samples if row["better"]}


def test_the_light_benchmarks_run_and_a_wrong_energy_gives_no_sample(lab):
    two = {"two": {"vcpus": 2, "memory": "1G"}}
    run = lab.play("compute", "snp", **ONE_BOOT, sizes="two", size_definitions=two, params={"xtb": {"edge": [2, 1]}})

    found = figures(run)
    assert {benchmark for benchmark, _, _ in found} == {"sysbench", "7zip", "lz4", "osbench", "barriers", "xtb"}
    assert len({case for benchmark, case, _ in found if benchmark == "osbench"}) == 7
    assert all(value > 0 for value in found.values())
    # One molecule does not have the energy of eight.
    assert [(row["case"], "the energy is -5.0" in row["cause"]) for row in run.failures] == [("passive@edge=1", True)]
    assert {row["case"] for row in run.samples if row["benchmark"] == "xtb"} == {"passive@edge=2"}
    assert "set lab_supplied.npb" in run.output
    assert "Skipped blender/spheres" in run.output


@pytest.mark.parametrize(
    ("benchmark", "case", "metric"),
    [
        ("compile", "one-object", "time"),
        ("blender", "spheres", "time"),
        ("alexnet", "untrained", "time"),
        ("bert", "tiny", "throughput"),
    ],
    ids=["compile", "blender", "alexnet", "bert"],
)
def test_a_heavy_benchmark(lab, benchmark, case, metric):
    run = lab.start("compute", "snp", **ONE_BOOT, benchmarks=benchmark).finish(3600)

    assert run.status == 0
    assert f"{benchmark} needs" in run.output
    assert figures(run)[benchmark, case, metric] > 0
    assert benchmark in (run.folder / "report.html").read_text()


def test_a_supplied_tree_is_compiled(lab, tmp_path):
    tree = tmp_path / "my tree"
    tree.mkdir()
    (tree / "hello.c").write_text("int main(void) { return 0; }\n")
    (tree / "Makefile").write_text("hello: hello.c\n")
    subprocess.run(["tar", "-czf", "tree.tgz", tree.name], cwd=tmp_path, check=True)
    given = {"supplied": {"tree": str(tmp_path / "tree.tgz")}, "params": {"compile-tree": {"product": "hello"}}}
    run = lab.play("compute", "snp", **ONE_BOOT, benchmarks="compile-tree", **given)

    assert run.status == 0
    assert list(figures(run)) == [("compile-tree", "tree", "time")]
    skipped = json.loads((run.folder / "run.json").read_text())["hosts"]["snp1"]["plan"]["skipped"]
    assert {"compile-tree/llvm", "compile-tree/godot"} <= {entry["what"].partition("@")[0] for entry in skipped}


def test_a_supplied_package_drives_load_from_host_and_client(lab, tmp_path):
    files = {
        "package/DEBIAN/control": "Package: knock\nVersion: 1\nArchitecture: all\nDepends: iputils-ping\n",
        "package/usr/bin/knock": '#!/bin/sh\nexec ping -c 2 -i 0.2 "$1"\n',
        "mine/knock.yml": (
            "runs_on: client\ndriver_supplied: {knock: knock}\nrun: $SUPPLIED_KNOCK/knock $LAB_ADDRESS\n"
            "parser: ping\nmetrics: {rtt_avg: {better: lower}}\n"
        ),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    subprocess.run(["dpkg-deb", "--build", "package", "knock.deb"], cwd=tmp_path, check=True)
    given = {"benchmark_dirs": str(tmp_path / "mine"), "supplied": {"knock": str(tmp_path / "knock.deb")}}
    try:
        run = lab.play("all", "snp", **ONE_BOOT, benchmarks="knock", **given)
    finally:
        for machine in ("snp1", "client1"):
            on(machine, "rm -rf /var/lib/cvmlab/supplied/{,.}knock-*")

    assert run.status == 0
    assert {row["client"] for row in run.samples if row["metric"] == "rtt_avg"} == {"local", "remote"}
