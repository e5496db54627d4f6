"""John McCalpin's STREAM, in C or Fortran. Its MB is 10^6 bytes."""

from __future__ import annotations

import re

from .. import series
from ..amounts import MB, once_each, rate
from ..base import Metric, ParseError, last_line

_KERNELS = ("copy", "scale", "add", "triad")
_ROW = re.compile(r"^[ \t]*(Copy|Scale|Add|Triad)[ \t]*:[ \t]*(\S+)(?:[ \t]+\S+){3}", re.MULTILINE)
_ELEMENTS = re.compile(r"Array size *= *(\d{1,15})")
_WIDTH = re.compile(r"(?:uses|Assuming) +(\d{1,2}) bytes per")
_THREADS = re.compile(r"Number of Threads (?:counted|requested)? *= *(\d{1,6})")


def parse(text: str) -> list[Metric]:
    return series.each(series.split(text, r"^.*This system uses \d+ bytes"), _run)


def _run(text: str) -> list[Metric]:
    metrics = once_each("STREAM", [rate(name.lower(), value, MB) for name, value in _ROW.findall(text)])
    if failed := re.search(r"Failed Validation.*", text):
        raise ParseError(f"STREAM's results are wrong: {failed[0].strip()[:200]!r}", metrics)
    if len(metrics) < len(_KERNELS):
        raise ParseError(f"STREAM's table of four kernels is incomplete; the output ends with {last_line(text)}")
    if "Solution Validates" not in text:
        raise ParseError("STREAM's line 'Solution Validates' is missing, so the run was cut off or unchecked", metrics)
    elements, width = _ELEMENTS.search(text), _WIDTH.search(text)
    if elements and width:
        metrics.append(Metric("array", float(int(elements[1]) * int(width[1])), "B"))
    if threads := _THREADS.findall(text):
        metrics.append(Metric("threads", float(threads[-1]), "count"))
    return metrics
