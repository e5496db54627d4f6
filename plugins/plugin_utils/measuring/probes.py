"""Probes: scripts that record a time series during a trial. Which run where, and what their series yield."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...module_utils.parsers import Metric
from ...module_utils.system.facts import HostFacts
from ...module_utils.system.shell import tail
from ...module_utils.trials.spec import Observation, ProbeScript
from ..common import values
from ..common.files import read_text
from ..model.benchmark import Case
from ..model.plan import Skipped
from ..settings.declared import Settings
from . import counters, exits, usage
from .series import Absent, Window, window_of


class Probe(NamedTuple):
    """Its script in files/probes/ stamps its records with the uptime, and runs until it is ended."""

    script: str
    place: str  # guest or host; either way one copy runs for each guest
    figures: Callable[[str, Window], Iterable[Metric | Absent]]
    tracer: str = ""  # the program with which a costly probe reaches into the host's kernel


# A line here is all that a probe needs to be chosen, planned, started and read.
PROBES = {
    "guest_cpu": Probe("guest_cpu.sh", "guest", usage.guest_cpu),
    "host_cpu": Probe("host_cpu.py", "host", usage.host_cpu),
    "swiotlb": Probe("swiotlb.sh", "guest", usage.swiotlb),
    "exits": Probe("exits.sh", "host", exits.figures, "bpftrace"),
    "perf": Probe("perf.sh", "host", counters.figures, "perf"),
}


class Telemetry(NamedTuple):
    """What one host does about the probes asked for."""

    cheap: list[str]
    cases: dict[str, Case]
    packages: list[str]
    skipped: list[Skipped]


def choose(settings: Settings) -> list[str]:
    groups = {"cheap": [name for name, probe in PROBES.items() if not probe.tracer], "all": list(PROBES), "none": []}
    words = [values.choice("lab_telemetry", "probe", word, [*PROBES, *groups]) for word in settings.telemetry]
    return [name for name in PROBES if any(name in groups.get(word, [word]) for word in words)]


def plan(chosen: list[str], cases: dict[str, Case], facts: HostFacts) -> Telemetry:
    """A costly probe gets a copy of each case under a name of its own, so the plain trial stays undisturbed."""
    telemetry = Telemetry([name for name in chosen if not PROBES[name].tracer], dict(cases), [], [])
    for name in chosen:
        if name in telemetry.cheap:
            continue
        tracer = facts.tracing.tracers[PROBES[name].tracer]
        if why := _obstacle(PROBES[name].tracer, facts):
            telemetry.skipped.append(Skipped(what=f"probe {name}", why=why))
            continue
        if not tracer.works:
            telemetry.packages.append(tracer.package)
        for key, case in cases.items():
            telemetry.cases[f"{key}@probe={name}"] = replace(case, case=f"{case.case}@probe={name}", probe=name)
    return telemetry


def _obstacle(program: str, facts: HostFacts) -> str:
    tracing, tracer = facts.tracing, facts.tracing.tracers[program]
    if tracing.container:
        return "the host is a container, and the kernel that it would trace is not its own"
    if facts.accel != "kvm":
        return "it needs KVM, and this host's guests are emulated"
    if tracing.locked_down:
        return "the host's kernel is locked down for confidentiality, which forbids tracing"
    if not tracer.works and not tracer.package:
        return f"the host has no {program} for its running kernel. Install it, on Ubuntu as linux-tools-$(uname -r)"
    return ""


def of_case(cheap: list[str], case: Case) -> list[str]:
    return [*cheap, case.probe] if case.probe else cheap


def scripts(names: list[str], root: Path) -> list[ProbeScript]:
    """The probes as a host gets them."""
    found = []
    for name in names:
        probe = PROBES[name]
        text = read_text(root / "files/probes" / probe.script)
        script = f"exec python3 -IS -c {shlex.quote(text)}" if probe.script.endswith(".py") else text
        found.append(ProbeScript(name=name, place=probe.place, script=script))
    return found


def read(name: str, guest: str, seen: Observation, files: dict[str, str]) -> tuple[list[Metric], list[str]]:
    """One probe's figures for one guest, and the reasons for those that it lacks."""
    probe, series = PROBES[name], files.get(f"{guest}.{name}.out", "")
    if series.startswith("absent: "):
        return [], [series.removeprefix("absent: ").strip()]
    if not series.strip():
        return [], [f"the probe recorded nothing: {tail(files.get(f'{guest}.{name}.err', ''), 4) or 'no message'}"]
    try:
        found = list(probe.figures(series, Window(*(stamp - seen.booted[probe.place] for stamp in window_of(seen)))))
    except Absent as absent:
        found = [absent]
    except (ValueError, IndexError, TypeError) as error:
        found = [Absent(f"its series cannot be read: {error}")]
    return [one for one in found if isinstance(one, Metric)], [str(one) for one in found if isinstance(one, Absent)]
