"""Turn a benchmark tool's output into metrics in base units. To add a tool, write a module and list it in TOOLS."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from . import (
    boot,
    cachebench,
    figures,
    fio,
    iperf3,
    lz4,
    mbw,
    memtier,
    mlc,
    mpstat,
    npb,
    phoronix,
    ping,
    ramspeed,
    redis_benchmark,
    sevenzip,
    stream,
    sysbench,
    systemd_analyze,
    tinymembench,
    unixbench,
    vmexit,
    wrk,
)
from .base import Metric, ParseError, decode

__all__ = ["TOOLS", "Metric", "ParseError", "decode", "parse"]

TOOLS: dict[str, Callable[[str], list[Metric]]] = {
    "7zip": sevenzip.parse,
    "boot": boot.parse,
    "cachebench": cachebench.parse,
    "figures": figures.parse,
    "fio": fio.parse,
    "iperf3": iperf3.parse,
    "lz4": lz4.parse,
    "mbw": mbw.parse,
    "memtier": memtier.parse,
    "mlc": mlc.parse,
    "mpstat": mpstat.parse,
    "npb": npb.parse,
    "phoronix": phoronix.parse,
    "ping": ping.parse,
    "ramspeed": ramspeed.parse,
    "redis-benchmark": redis_benchmark.parse,
    "stream": stream.parse,
    "sysbench": sysbench.parse,
    "systemd-analyze": systemd_analyze.parse,
    "tinymembench": tinymembench.parse,
    "unixbench": unixbench.parse,
    "vmexit": vmexit.parse,
    "wrk": wrk.parse,
}


def parse(tool: str, text: str) -> list[Metric]:
    """Read the output of one run of a tool. A failed, truncated or invalid run raises ParseError."""
    if tool not in TOOLS:
        raise ParseError(f"there is no parser for {tool!r}; the tools are {', '.join(sorted(TOOLS))}")
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # A terminal's log has colours, and a web page unbreakable spaces.
    text = re.sub(r"\x1b\[[0-9;?]{0,20}[A-Za-z]", "", text).replace("\u00a0", " ")
    if not text.strip():
        raise ParseError(f"the output is empty: {tool} did not start, or was killed before it wrote anything")
    metrics = TOOLS[tool](text)
    for metric in metrics:
        if not math.isfinite(metric.value):
            raise ParseError(f"{tool} gave {metric.value} for {metric.name}, which is no measurement")
    return metrics
