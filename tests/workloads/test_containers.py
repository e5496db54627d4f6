"""OCI images in real guests, from one benchmark file to the report."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import oci
import pytest
from sandbox import ROOT, leftovers


def measure_the_readmes_example(lab, tmp_path, **settings):
    example = re.search(r"# mine/web.yml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    digest = oci.make(tmp_path / "layout")
    (mine := tmp_path / "mine").mkdir()
    with oci.registry(tmp_path / "layout") as (reference, _):
        (mine / "web.yml").write_text(re.sub(r"docker\.io/\S+", reference, example))
        run = lab.play(
            "all", benchmark_dirs=str(mine), benchmarks="web", params={"web": {"seconds": 2}}, retries=0, **settings
        )

    assert run.status == 0
    record = json.loads((run.folder / "run.json").read_text())
    assert record["hosts"]["tdx1"]["provenance"]["containers"] == {reference: digest}
    assert digest in (run.folder / "report.html").read_text()
    logs = "".join(path.read_text() for path in run.folder.glob("raw/tdx1/trials/*/g1.service.log"))
    assert "response:200" in logs
    assert all(float(row["value"]) > 0 for row in run.samples if row["metric"] == "throughput")
    assert leftovers("tdx1") == ""
    return run


@pytest.mark.glimpse
def test_an_image_from_a_registry_serves_load(lab, tmp_path):
    run = measure_the_readmes_example(lab, tmp_path, variants="vm", clients="local")
    assert {"throughput", "latency_p99"} <= {row["metric"] for row in run.samples}


def test_the_readmes_example_gives_an_overhead(lab, tmp_path):
    run = measure_the_readmes_example(lab, tmp_path)
    compared = {(row["client"], row["metric"]) for row in run.summary if row["variant"] == "vm+swiotlb"}
    assert compared >= {(client, name) for client in ("local", "remote") for name in ("throughput", "latency_p99")}


def test_commands_run_inside_an_archive_and_share_what_lasts(lab, tmp_path):
    mine, words = tmp_path / "mine", gzip.compress(b"words", mtime=0)
    (mine / "corpus").mkdir(parents=True)
    (mine / "corpus/words.gz").write_bytes(words)
    shutil.copy(Path(__file__).with_name("benchmarks") / "inside.yml", mine)
    oci.make(tmp_path / "layout")
    subprocess.run(["skopeo", "copy", "-q", f"oci:{tmp_path}/layout", f"docker-archive:{mine}/app.tar"], check=True)

    run = lab.play("all", benchmark_dirs=str(mine), benchmarks="inside", variants="vm,vm+swiotlb,native", retries=0)

    assert run.status == 0
    assert {row["case"] for row in run.summary if row["variant"] == "vm+swiotlb"} == {"first", "second"}
    rows = [row for row in run.samples if row["metric"] == "lines"]
    assert sorted(row["value"] for row in rows) == [*"222333"]
    for row in rows:
        trial = run.folder / "raw/tdx1/trials" / row["trial"]
        fetched, began = trial / "fetched/g1", row["value"] == "2"
        history = (fetched / "var/tmp/kept/history").read_text().split()
        assert (history[0], history[-1], history.count("once")) == ("once", row["case"], 1)
        assert (fetched / "mnt/cvmlab-disk/loaded").read_bytes() == words
        assert (fetched / "page.txt").read_text() == "from the file\n"
        environment = set((fetched / "environment.txt").read_text().splitlines())
        assert {"QUOTED=a 'b' $(c)", "dotted.name=1", "HOME=/srv", f"word={row['case']}"} <= environment
        assert not [line for line in environment if line.startswith(("SSH_", "LC_ALL"))]
        log = (trial / "g1.service.log").read_text()
        assert ("as 1000:1001 1002 in /srv/www with httpd -f -vv -p 81" in log) == began
        assert log.count("response:200") == 1
        assert (trial / "g1.once.log").exists() == began
    assert leftovers("tdx1") == ""


def test_each_tenant_has_its_container_its_key_and_gigabytes_of_data(lab, tmp_path):
    (mine := tmp_path / "mine").mkdir()
    shutil.copy(Path(__file__).with_name("benchmarks") / "large.yml", mine)
    oci.make(mine / "app")
    # Past 4 GiB, where a size no longer fits 32 bits.
    with (mine / "large.bin").open("wb") as file:
        file.seek(2**32)
        file.write(b"4242\n")

    run = lab.play("tenants", benchmark_dirs=str(mine), benchmarks="large", variants="vm", tenants=2, retries=0)

    assert run.status == 0
    assert {row["guest"]: row["value"] for row in run.samples if row["metric"] == "last"} == {
        "g1": "4242",
        "g2": "4242",
    }
    certificates = {path.read_text() for path in run.folder.glob("raw/tdx1/trials/*/fetched/*/served.crt")}
    assert len(certificates) == 2
    assert leftovers("tdx1") == ""
