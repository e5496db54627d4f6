"""The lab's exit module, followed by the host's count of the guest's exits if KVM keeps one."""

from __future__ import annotations

from . import figures
from .base import Metric

# Interrupts and SSH add exits of their own, but never take any away.
_REACHES, _STAYS = 0.99, 0.5


def parse(text: str) -> list[Metric]:
    metrics = figures.parse(text)
    seen = {metric.name: metric.value for metric in metrics}
    if "host_exits" in seen and seen.get("calls"):
        each = seen["host_exits"] / seen["calls"]
        metrics.append(Metric("exits_per_call", each, "count"))
        if not _STAYS < each < _REACHES:
            metrics.append(Metric("reaches_host", float(each >= _REACHES), "count"))
    return metrics
