"""The lab's own programs. They print lines of 'name value unit', comments after #, and a last line 'end'."""

from __future__ import annotations

import re

from .amounts import once_each
from .base import Metric, ParseError, last_line

_FIGURE = re.compile(r"([A-Za-z][\w.]*) (-?\d+(?:\.\d+)?(?:e[+-]?\d+)?) (s|B/s|bit/s|1/s|B|%|count|index)")


def parse(text: str) -> list[Metric]:
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip() and not line.startswith("#")]
    if "end" not in lines:
        raise ParseError(f"the program did not finish; its output ends with {last_line(text)}")
    metrics = []
    for line in lines:
        if found := _FIGURE.fullmatch(line):
            metrics.append(Metric(found[1], float(found[2]), found[3]))
        elif line != "end":
            raise ParseError(f"{line[:200]!r} is not a name, a number and a base unit")
    if not metrics:
        raise ParseError("the program printed no figure")
    return once_each("the program", metrics)
