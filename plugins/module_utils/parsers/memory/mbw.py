"""mbw. Methods are named as printed: version 1.2.2 swaps MEMCPY and DUMB, and its output does not show the version."""

from __future__ import annotations

import re
from collections import Counter

from .. import series
from ..amounts import MIB, NUMBER, rate, scaled, size_name
from ..base import Metric, ParseError, last_line

_ROW = re.compile(
    rf"^[ \t]*(AVG|\d+)\s+Method: (\w+)\s+Elapsed: \S+\s+MiB: ({NUMBER})\s+Copy: (\S+) MiB/s", re.MULTILINE
)
_PASSES = re.compile(r"Doing (\d{1,9}) runs per test")


def parse(text: str) -> list[Metric]:
    """A method's first run has the method's name. Where there are more, each also has its size: memcpy_2GiB."""
    runs: list[tuple[str, int, str]] = []
    passes: list[tuple[str, str, str]] = []
    for label, method, size, speed in _ROW.findall(text):
        if passes and label != "AVG" and (label == "0" or passes[0][:2] != (method, size)):
            runs.append(_average(passes, text))
            passes = []
        if label == "AVG":
            runs.append((method.lower(), round(scaled(size, MIB)), speed))
            passes = []
        else:
            passes.append((method, size, speed))
    if passes:
        runs.append(_average(passes, text))
    if not runs:
        raise ParseError(f"mbw measured nothing; its output ends with {last_line(text)}")
    firsts: dict[str, Metric] = {}
    for method, _, speed in runs:
        firsts.setdefault(method, rate(method, speed, MIB))
    often = Counter(method for method, _, _ in runs)
    sized = (rate(f"{method}_{size_name(size)}", speed, MIB) for method, size, speed in runs if often[method] > 1)
    return [*firsts.values(), *series.repeats(sized)]


def _average(passes: list[tuple[str, str, str]], text: str) -> tuple[str, int, str]:
    """What the row AVG would say, which -a leaves out: all bytes over all the time."""
    method, size, _ = passes[0]
    if "AVG" in text or str(len(passes)) not in _PASSES.findall(text):
        raise ParseError(f"mbw's average for {method} is missing, so it was cut off; it ends with {last_line(text)}")
    mean = len(passes) / sum(1 / rate(method.lower(), speed, 1).value for _, _, speed in passes)
    return method.lower(), round(scaled(size, MIB)), repr(mean)
