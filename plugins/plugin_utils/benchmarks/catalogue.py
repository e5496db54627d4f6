"""Load and validate benchmark files. docs/benchmarks.md describes the format."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

import yaml

from ...module_utils.parsers.base import decode
from ..common import values
from ..common.refusal import Problems, Refusal
from ..guests import devices
from ..images import containers, data, supplied
from ..model.benchmark import Benchmark, Profile
from ..model.image import WantedImage
from . import case_keys, generators

PROFILES = ("smoke", "quick", "paper")
MAX_BYTES = 2**20
_KEYS = (
    *("title", "experiment", "runs_on", "devices", "image", "packages", "programs", "driver_packages"),
    *(*case_keys.KEYS, "supplied", "driver_supplied", "heavy", "driver_programs", "cases", "profiles"),
    *("data", "container", "extends"),
)


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, so that 010, 1.10 and no reach the tool as written, and refuses repeated keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is repeated", problem_mark=key.start_mark)
            seen.add(str(key.value))
        own = super().construct_mapping(node, deep)
        merged = own.pop("<<", [])
        sources = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(source, dict) for source in sources):
            raise yaml.MarkedYAMLError(problem="'<<' needs a mapping, or a list of them", problem_mark=node.start_mark)
        return dict(ChainMap(own, *sources))

    def construct_document(self, node: yaml.Node) -> object:
        """A few nested aliases can stand for gigabytes."""
        waiting, size = [node], 0
        while waiting:
            one = waiting.pop()
            size += 1 + len(one.value)
            if size > MAX_BYTES:
                raise Refusal("a benchmark file may have at most 1 MiB with its aliases written out. Nest fewer.")
            if not isinstance(one, yaml.ScalarNode):
                waiting += chain(*one.value) if isinstance(one, yaml.MappingNode) else one.value
        return self.construct_object(node, deep=True)


def catalogue(folders: Iterable[Path]) -> dict[str, Benchmark]:
    """Every benchmark in these folders, by name."""
    found: dict[str, Benchmark] = {}
    problems = Problems()
    for folder in folders:
        if not folder.is_dir():
            problems.add(f"lab_benchmark_dirs: {folder} is not a folder. Name the folder that holds the YAML files.")
            continue
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() not in (".yml", ".yaml") or path.name.startswith("."):
                continue
            with problems.caught():
                # The lab's workloads have names that users' files had first.
                other = found.get(path.stem)
                if other and (other.experiment != "workloads" or other.folder == str(folder)):
                    raise Refusal(f"{path}: there is already a benchmark named '{path.stem}'. Rename the file.")
                found[path.stem] = load(path)
    problems.refuse()
    return found


def load(path: Path) -> Benchmark:
    try:
        given = values.mapping("top level", _read(path), _KEYS)
        return _benchmark(path, _extended(path, given["extends"]) | given if "extends" in given else given)
    except Refusal as refusal:
        # It may quote a value of any length.
        raise Refusal(f"{path}: " + re.sub(r"(?s)(?<=^.{1000}).{5,}(?=.{1000}$)", " ... ", str(refusal))) from None


def _extended(path: Path, name: object) -> dict[str, object]:
    """It must stand in the same folder, so that its relative paths keep their meaning."""
    other = path.parent / case_keys.text("extends", name)
    if other.parent != path.parent or not other.is_file():
        raise Refusal(f"extends: '{name}' must be the name of a file in the same folder, as in postgres.yml.")
    try:
        return values.mapping("top level", _read(other), [key for key in _KEYS if key != "extends"])
    except Refusal as refusal:
        raise Refusal(f"extends {name}: {refusal}") from None


def _read(path: Path) -> object:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Refusal("a benchmark file may have at most 1 MiB. Put data into lab_image_files.")
        return yaml.load(decode(path.read_bytes()), _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise Refusal(f"{line}{error.problem}. Mend the YAML; indent with spaces only.") from None
    except RecursionError:
        raise Refusal("its lists or mappings are nested too deeply. docs/benchmarks.md shows the form.") from None
    except (yaml.YAMLError, OSError) as error:
        raise Refusal(f"cannot be read as YAML: {error}") from None


def _benchmark(path: Path, given: Mapping[str, object]) -> Benchmark:
    name = values.name("the file's name", path.stem)
    packages = _packages("packages", given.get("packages"))
    programs = [(path.parent / source).resolve() for source in values.words("programs", given.get("programs"))]
    for source in programs:
        if not source.exists():
            raise Refusal(f"programs: {source} does not exist. Paths are relative to the benchmark file.")
    runs_on = values.choice("runs_on", "place", given.get("runs_on", "guest"), ("guest", "client"))
    family = given.get("devices", "network" if runs_on == "client" else "")
    common = case_keys.read("", given)
    if "container" in given:
        common = replace(common, container=containers.read(given["container"]))
    whole = [key for key in ("container", "data") if key in given]
    if whole and "image" in given:
        raise Refusal(f"a benchmark with '{whole[0]}' has a guest image of its own. Remove 'image'.")
    own_tools = generators.read(path.parent, given.get("driver_programs"))
    if own_tools:
        # In every case, so that a run is not resumed with another generator.
        common = replace(common, generators=[tool.digest for tool in own_tools])
    cases = {}
    for case, own in (values.mapping("cases", given.get("cases")) or {"default": ""}).items():
        where = f"cases.{values.name('cases', case)}"
        cases[case] = case_keys.read(f"{where}.", values.mapping(where, own, case_keys.KEYS))
        case_keys.check(f"{where}: " if "cases" in given else "", common | cases[case], runs_on)
    # The certificate is made outside the container, where its author installs nothing.
    if common.container and any((common | case).tls for case in cases.values()):
        packages = [*packages, "openssl"]
    profiles = values.mapping("profiles", given.get("profiles"), PROFILES)
    if re.search("[/:]", str(given.get("image", ""))):
        raise Refusal("'image' is the name of a guest image that benchmarks share. An OCI image goes into 'container'.")
    # With an image of its own, a new benchmark does not change the guests of runs that are under way.
    image = given.get("image", name if packages or programs or whole or "supplied" in given else "base")
    return Benchmark(
        name=name,
        title=case_keys.text("title", given.get("title", name)),
        experiment=values.name("experiment", given.get("experiment", "custom")).lower(),
        runs_on=runs_on,
        devices=values.choice("devices", "family", family, devices.FAMILIES) if family else "",
        image=values.name("image", image),
        packages=packages,
        programs=[str(source) for source in programs],
        driver_packages=_packages("driver_packages", given.get("driver_packages"))
        + [package for tool in own_tools for package in tool.packages],
        driver_programs=own_tools,
        driver_sources=[str(source) for source in generators.sources(path.parent, given.get("driver_programs"))],
        supplied=supplied.needs("supplied", given.get("supplied"), list(cases)),
        driver_supplied=supplied.needs("driver_supplied", given.get("driver_supplied"), list(cases)),
        folder=str(path.parent),
        data=data.read(given.get("data")),
        heavy=case_keys.text("heavy", given.get("heavy", "")),
        common=common,
        cases=cases,
        profiles={profile: _profile(profile, profiles.get(profile), list(cases)) for profile in PROFILES},
    )


def _packages(where: str, value: object) -> list[str]:
    packages = values.words(where, value)
    for package in packages:
        if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", package):
            raise Refusal(f"{where}: '{package}' is not the name of a Debian package. List one name per item.")
    return packages


def _profile(profile: str, given: object, cases: list[str]) -> Profile:
    where = f"profiles.{profile}"
    own = values.mapping(where, given, ("cases", "sizes", "devices", "params", "sweep", "seconds", "limit"))
    listed = values.words(f"{where}.cases", own["cases"]) if "cases" in own else cases
    return Profile(
        cases=[values.choice(f"{where}.cases", "case", case, cases) for case in listed],
        sizes=values.words(f"{where}.sizes", own.get("sizes")),
        devices=values.words(f"{where}.devices", own.get("devices")),
        keys=case_keys.read(f"{where}.", own),
    )


def images(benchmarks: dict[str, Benchmark], names: Iterable[str]) -> dict[str, WantedImage]:
    """What these images hold. They cover all benchmarks, chosen or not, so that a run can gain some."""
    wanted = {}
    for image in sorted(set(names)):
        sharing = [one for one in benchmarks.values() if one.image == image]
        wanted[image] = WantedImage(
            packages=sorted({package for one in sharing for package in one.packages}),
            programs=sorted({program for one in sharing for program in one.programs}),
        )
    return wanted
