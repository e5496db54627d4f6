"""The NAS Parallel Benchmarks: OpenMP, MPI or serial."""

from __future__ import annotations

import re

from .. import series
from ..amounts import NUMBER
from ..base import Metric, ParseError, cut_off

_FIELDS = (
    ("time", "Time in seconds", "", "s"),
    ("ops_rate", "Mop/s total", "e6", "1/s"),
    ("threads", "(?:Total threads|Threads)", "", "count"),
    ("processes", "Total processes", "", "count"),
)


def parse(text: str) -> list[Metric]:
    return series.each(series.split(text, r"^.*NAS Parallel Benchmarks?\b.*\b[A-Z]{2}(?:-\w+)? Benchmark"), _run)


def _run(text: str) -> list[Metric]:
    # A kernel may print times of its own before the summary, and CG and MG a line "Benchmark completed".
    summary = series.split(f"Benchmark Completed\n{text}", "Benchmark Completed")
    if len(summary) > 2:
        return series.each(summary[1:], _run)
    metrics = []
    for name, label, exponent, unit in _FIELDS:
        found = re.search(rf"{label} *=[ \t]*({NUMBER})(?!\S)", summary[-1])
        # A time of 0.00 is below what NPB prints.
        if found and float(found[1]):
            metrics.append(Metric(name, float(found[1] + exponent), unit))
    verdict = re.search(r"Verification *=[ \t]*(\S.*)", summary[-1])
    if not verdict:
        raise cut_off("NPB's verification is missing", text)
    if verdict[1].split()[0] != "SUCCESSFUL":
        raise ParseError(f"NPB's result is not verified: Verification = {verdict[1].strip()[:60]}", metrics)
    if not any(metric.name in ("time", "ops_rate") for metric in metrics):
        raise ParseError("NPB gave neither a time nor a rate; choose a larger class", metrics)
    return metrics
