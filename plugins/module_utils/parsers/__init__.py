"""Turn a benchmark tool's output into metrics in base units. To add a tool, write a module and list it in TOOLS."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from importlib import import_module

from .base import Metric, ParseError, decode

__all__ = ["TOOLS", "Metric", "ParseError", "decode", "left_out", "parse", "plain"]

Parser = Callable[[str], list[Metric]]


def _parser(module: str) -> Parser:
    """Ansible would not ship a module that is imported so, but parsers run on the controller alone."""
    found: Parser = import_module(f".{module}", __name__).parse
    return found


TOOLS: dict[str, Parser] = {
    "7zip": _parser("compute.sevenzip"),
    "boot": _parser("boot"),
    "cachebench": _parser("memory.cachebench"),
    "figures": _parser("figures"),
    "fio": _parser("fio"),
    "histogram": _parser("histogram"),
    "iperf3": _parser("network.iperf3"),
    "llm": _parser("llm"),
    "lz4": _parser("compute.lz4"),
    "mbw": _parser("memory.mbw"),
    "memtier": _parser("network.memtier"),
    "mlc": _parser("memory.mlc"),
    "mpstat": _parser("mpstat"),
    "npb": _parser("compute.npb"),
    "phoronix": _parser("compute.phoronix"),
    "ping": _parser("network.ping"),
    "ramspeed": _parser("memory.ramspeed"),
    "redis-benchmark": _parser("network.redis_benchmark"),
    "stream": _parser("memory.stream"),
    "sysbench": _parser("compute.sysbench"),
    "systemd-analyze": _parser("systemd_analyze"),
    "tinymembench": _parser("memory.tinymembench"),
    "unixbench": _parser("compute.unixbench"),
    "vmexit": _parser("vmexit"),
    "wrk": _parser("network.wrk"),
}


def parse(tool: str, text: str) -> list[Metric]:
    """Read the output of one run of a tool. A failed, truncated or invalid run raises ParseError."""
    if tool not in TOOLS:
        raise ParseError(f"there is no parser for {tool!r}; the tools are {', '.join(sorted(TOOLS))}")
    text = plain(text)
    if not text.strip():
        raise ParseError(f"the output is empty: {tool} did not start, or was killed before it wrote anything")
    metrics = TOOLS[tool](text)
    for metric in metrics:
        if not math.isfinite(metric.value):
            raise ParseError(f"{tool} gave {metric.value} for {metric.name}, which is no measurement")
    return metrics


def left_out(tool: str, text: str) -> list[str]:
    """For an output that `parse` takes: sentences on the results in it that gave no metric."""
    tell: Callable[[str], list[str]] | None = getattr(import_module(TOOLS[tool].__module__), "left_out", None)
    return tell(plain(text)) if tell else []


def plain(text: str) -> str:
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # A terminal's log has colours, and a web page unbreakable spaces.
    return re.sub(r"\x1b\[[0-9;?]{0,20}[A-Za-z]", "", text).replace("\u00a0", " ")
