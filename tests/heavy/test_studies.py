"""Each study in guests, cut to the sandbox: one round, a stand-in variant, and the cases whose settings it changes."""

import json
from fnmatch import fnmatchcase

import yaml
from sandbox import ROOT, leftovers

STAND_IN = "vm+swiotlb"


def play(lab, name, cases, playbook="all", variants=(STAND_IN,), **settings):
    path = ROOT / f"studies/{name}.yml"
    study = yaml.safe_load(path.read_text())
    for case in cases:
        assert any(fnmatchcase(case, own) or case.startswith(f"{own}/") for own in study["lab_cases"])
    setups = {key: {**own, "sizes": ["tiny"]} for key, own in study.get("lab_setups", {}).items()}
    for own in (own for own in setups.values() if "devices" in own):
        own["devices"] = [devices.replace("vhost", "plain") for devices in own["devices"]]
    cut = {"profile": "smoke", "rounds": 1, "retries": 0, "cases": cases, "variants": variants, "setups": setups}
    cut["compare"] = [pair.replace("cvm", STAND_IN) for pair in study.get("lab_compare", [])]
    later = json.dumps({f"lab_{key}": value for key, value in {**cut, **settings}.items()})
    run = lab.play(playbook, "snp", "-e", f"@{path}", "-e", later)

    assert run.status == 0
    assert (run.folder / "report.html").exists()
    assert leftovers("snp1") == ""
    return run


def seen(run, *columns):
    return {tuple(row[column] for column in columns) for row in run.samples}


def output(run, **labels):
    row = next(row for row in run.samples if labels.items() <= row.items())
    return (run.folder / "raw/snp1/trials" / row["trial"] / "g1.out").read_text()


def test_misono(lab):
    run = play(lab, "misono", ["iperf3/tcp-128K"], variants=["vm+poll", f"{STAND_IN}+poll"])

    compared = {(row["case"], row["client"], row["baseline"]) for row in run.summary if STAND_IN in row["variant"]}
    assert compared == {(f"tcp-128K@streams={count}", "local", "vm+poll") for count in (8, 32)}
    assert json.loads(output(run, case="tcp-128K@streams=8"))["start"]["test_start"]["num_streams"] == 8


def test_mathias(lab):
    run = play(lab, "mathias", ["ping/64", "nginx/https-100K"])

    assert seen(run, "benchmark", "client") == {(one, way) for one in ("ping", "nginx") for way in ("local", "remote")}
    assert ("nginx", "swiotlb_peak") in seen(run, "benchmark", "metric")
    assert "100 packets transmitted" in output(run, benchmark="ping")


def test_castellotti(lab):
    run = play(lab, "castellotti", ["fio/bw-read"])

    assert seen(run, "devices") == {("virtio-blk",), ("virtio-scsi",), ("nvme",)}


def test_yan(lab):
    run = play(lab, "yan", ["boot/default", "redis/get", "fio/mixed-75"])

    assert seen(run, "benchmark", "devices") == {("boot", ""), ("redis", "plain"), ("fio", "virtio-scsi+qcow2")}


def test_schindler(lab):
    run = play(lab, "schindler", ["osbench/syscall"], "tenants", ["vm"])

    assert seen(run, "case", "guest") >= {("syscall@tenants=1", "g1"), ("syscall@tenants=2", "all")}
