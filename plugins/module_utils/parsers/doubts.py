"""Figures that leave a run valid, but that a reader must know of."""

from __future__ import annotations

from collections.abc import Iterable

from .base import Metric

_LEAST_HITS = 99


def doubts(metrics: Iterable[Metric]) -> dict[str, str]:
    """Each as a mark for samples.csv, with a sentence."""
    figures, found = {metric.name: metric.value for metric in metrics}, {}
    if figures.get("hit_ratio", 100) < _LEAST_HITS:
        found["cache-misses"] = f"only {figures['hit_ratio']:.3g}% of GETs found their key; load the keys first"
    if figures.get("errors"):
        found["errors"] = f"{figures['errors']:.0f} requests or connections failed"
    if figures.get("timeouts"):
        found["timeouts"] = f"{figures['timeouts']:.0f} requests timed out, and the latencies leave them out"
    return found
