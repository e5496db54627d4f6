"""Probes: scripts that record a time series during a trial, and the figures taken from it afterwards."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ansible_collections.cvm.lab.plugins.module_utils.parsers import Metric
from ansible_collections.cvm.lab.plugins.plugin_utils import values
from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record


class Probe(NamedTuple):
    """Its script is files/probes/<name>.sh. It stamps its records with /proc/uptime, and runs until it is ended."""

    place: str  # guest or host; either way one copy runs for each guest
    figures: Callable[[str, float, float], list[Metric]]  # from its output, and the window on its own clock


def _guest_cpu(series: str, start: float, end: float) -> list[Metric]:
    rows = [[float(field) for field in line.split()] for line in series.splitlines() if len(line.split()) == 9]
    inside = [row for row in rows if start <= row[0] <= end]
    if len(inside) < 2:
        return []
    user, nice, system, idle, iowait, irq, softirq, steal = (
        last - first for first, last in zip(inside[0][1:], inside[-1][1:], strict=True)
    )
    busy = user + nice + system + irq + softirq
    total = busy + idle + iowait + steal
    return [Metric("guest_cpu", 100 * busy / total, "%")] if total > 0 else []


PROBES = {"guest_cpu": Probe("guest", _guest_cpu)}


def choose(settings: Record) -> list[str]:
    given = values.words("lab_telemetry", settings["lab_telemetry"])
    return [name for name in given if values.choice("lab_telemetry", "probe", name, [*PROBES, "none"]) != "none"]
