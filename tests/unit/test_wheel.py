"""A wrong mapping drops the collection from the wheel without a word."""

import zipfile

from hatchling.builders.wheel import WheelBuilder
from planning import ROOT


def test_the_wheel_has_every_file_of_the_collection_and_the_analysis(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    shipped = set(zipfile.ZipFile(wheel).namelist())

    def files(folder, base):
        return {str(p.relative_to(base)) for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts}

    wanted = files(ROOT / "analysis/cvmlab", ROOT / "analysis")
    for folder in ("plugins", "roles", "playbooks", "templates", "files", "meta", "studies"):
        wanted |= {f"ansible_collections/cvm/lab/{name}" for name in files(ROOT / folder, ROOT)}
    assert wanted - shipped == set()
