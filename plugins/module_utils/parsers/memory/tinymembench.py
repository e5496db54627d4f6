"""tinymembench. Its MB is 10^6 bytes, and its latencies are what an access costs on top of a hit in the L1 cache."""

from __future__ import annotations

import re

from .. import series
from ..amounts import MB, NUMBER, once_each, rate, scaled, size_name
from ..base import Metric, ParseError, last_line, slug

_BANDWIDTH = re.compile(r"([A-Za-z][^:]*): +(\S+) MB/s.*")
_LATENCY = re.compile(rf"(\d{{1,12}}) +: +({NUMBER}) ns +/ +({NUMBER}) ns")


def parse(text: str) -> list[Metric]:
    return series.each(series.split(text, r"^.*tinymembench v\d"), _run)


def _run(text: str) -> list[Metric]:
    metrics, prefix, pages = [], "", ""
    for line in map(str.strip, text.splitlines()):
        if "Framebuffer read tests" in line:
            prefix = "framebuffer_"
        elif line.startswith("block size"):
            pages = "huge_" if "MADV_HUGEPAGE" in line else ""
        elif row := _LATENCY.fullmatch(line):
            size = size_name(int(row[1]))
            metrics.append(Metric(f"{pages}latency_{size}", scaled(row[2], "1e-9"), "s"))
            metrics.append(Metric(f"{pages}dual_latency_{size}", scaled(row[3], "1e-9"), "s"))
        elif row := _BANDWIDTH.fullmatch(line):
            name = slug(row[1]).removeprefix("standard_")
            metrics.append(rate(prefix + name, row[2], MB))
    if not {"memcpy", "memset"} <= {metric.name for metric in metrics}:
        raise ParseError(f"tinymembench did not get as far as memcpy and memset; it ends with {last_line(text)}")
    if sum(metric.name == "memcpy" for metric in metrics) == 1:
        # Some builds give two of their assembly routines one label.
        return series.repeats(metrics)
    return once_each("tinymembench", metrics)
