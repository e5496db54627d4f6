"""The papers' figures, and which of them may stand beside a comparison. The data are in files/published."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from ansible_collections.cvm.lab.plugins.module_utils import version

from cvmlab.analysis import Analysis
from cvmlab.comparison import Comparison

FOLDER = Path(version.__file__).parents[2] / "files/published"
_GIB = 2**30


@dataclass(frozen=True)
class Figure:
    paper: str
    where: str
    hardware: str
    benchmark: str
    case: str
    metric: str
    better: str
    variant: str
    baseline: str = "vm"
    vcpus: int = 0
    gib: int = 0
    devices: str = ""
    client: str = ""
    params: dict[str, Any] | None = None
    seconds: float = 0
    value: float | None = None
    baseline_value: float | None = None
    stated: float | None = None
    """The overhead as the paper gives it, where it gives no values."""
    note: str = ""

    @property
    def overhead(self) -> float:
        if self.value is None or self.baseline_value is None:
            return self.stated or 0.0
        return (self.value / self.baseline_value - 1) * (-100 if self.better == "higher" else 100)


class Match(NamedTuple):
    ours: Comparison
    theirs: Figure
    differences: list[str]


@cache
def figures() -> list[Figure]:
    found = []
    for path in sorted(FOLDER.glob("*.yml")):
        paper = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        for table in paper["tables"]:
            shared = {key: value for key, value in table.items() if key not in ("columns", "rows")}
            for row in table["rows"]:
                given = {**paper.get("defaults", {}), **shared, **dict(zip(table["columns"], row, strict=True))}
                hardware = paper["hardware"]["intel" if given["variant"].startswith("tdx") else "amd"]
                found.append(Figure(paper["paper"], hardware=hardware, **given))
    return found


def matches(analysis: Analysis) -> list[Match]:
    """For each comparison, each paper's nearest figure for the same case, parameters and client."""
    by_case = defaultdict(list)
    for figure in figures():
        by_case[figure.benchmark, figure.case, figure.metric, figure.variant, figure.baseline].append(figure)
    found: list[Match] = []
    for one in analysis.headline:
        series, setup = one.variant, one.variant.setup
        if one.overhead is None or setup.host in analysis.run.stand_in_hosts:
            continue
        plan = analysis.run.host(setup.run, setup.host).get("plan") or {}
        case = plan.get("cases", {}).get(f"{setup.benchmark}/{setup.case}")
        nearest: dict[str, Match] = {}
        name = setup.case.removesuffix("@tenants=1")
        for figure in by_case.get((setup.benchmark, name, series.metric, series.variant, one.baseline.variant), ()):
            wanted = (figure.params or {}).items()
            if figure.client != setup.client or (case and any(case["params"].get(k) != str(v) for k, v in wanted)):
                continue
            candidate = Match(one, figure, list(_differences(one, figure, plan, case)))
            best = nearest.get(figure.paper)
            if not best or len(candidate.differences) < len(best.differences):
                nearest[figure.paper] = candidate
        found += nearest.values()
    return found


def _differences(one: Comparison, figure: Figure, plan: dict[str, Any], case: dict[str, Any] | None) -> Iterator[str]:
    setup = one.variant.setup
    size = next((s["size"] for s in plan.get("setups", {}).values() if s["size"]["name"] == setup.size), None)
    theirs = f"{figure.vcpus} vCPUs and {figure.gib} GB"
    if size is None:
        yield f"they had {theirs}; the size and parameters here are not recorded"
    elif (size["vcpus"], size["memory"]) != (figure.vcpus, figure.gib * _GIB):
        yield f"they had {theirs}, not {size['vcpus']} and {size['memory'] / _GIB:g}"
    if figure.devices != (setup.devices or ("plain" if figure.client else "")):
        yield f"their devices were {figure.devices or 'not stated'}, not {setup.devices or 'plain'}"
    if case and figure.seconds and figure.seconds != case["seconds"]:
        yield f"they ran for {figure.seconds:g} s, not {case['seconds']:g} s"
