"""The collection runs from an empty virtual environment, with neither the checkout nor its ansible.cfg."""

import os
import shutil
import subprocess

import pytest
from sandbox import ROOT, Playbook


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_collection_runs_the_experiment(tmp_path, source):
    if source == "wheel":
        subprocess.run(["python", "-m", "build", "--outdir", tmp_path, ROOT], check=True)
    what = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+file://{ROOT}"
    programs = tmp_path / "venv/bin"
    subprocess.run(["python", "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", what], check=True)
    shutil.copy(ROOT / "inventories/sandbox/hosts.yml", tmp_path)
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("ANSIBLE_", "VIRTUAL_ENV"))}
    environment["PATH"] = f"{programs}:/usr/bin:/bin"

    command = [programs / "ansible-playbook", "cvm.lab.network", "-i", "hosts.yml", "-l", "tdx"]
    settings = ["-e", "lab_profile=smoke", "-e", "lab_cases=ping/64"]
    run = Playbook([*command, *settings], tmp_path / "results", cwd=tmp_path, env=environment).finish()

    assert run.status == 0
    assert {(row["variant"], row["client"]) for row in run.summary} == {
        ("vm+swiotlb", "local"),
        ("vm+swiotlb", "remote"),
    }
    assert "data:image/svg+xml" in (run.folder / "report.html").read_text()
    assert "TASK [" not in run.output
