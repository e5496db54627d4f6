"""cachebench from LLCbench. Its MB is 2^20 bytes.

On a terminal it prints titled tables. In a pipe it prints bare pairs of size and rate, and does not say of which test:
those are named `rate`, and those of further tests `rate2`, `rate3`, ...
"""

from __future__ import annotations

import re
from itertools import pairwise

from ..amounts import MIB, rate, size_name
from ..base import Metric, ParseError, last_line, several_runs

_TESTS = {"Set Library": "memset", "Copy Library": "memcpy", "Read": "read", "Write": "write", "RMW": "rmw"}
_TITLE = re.compile(rf"\b({'|'.join(_TESTS)}) Cache Test")
_FIGURE = r"-?(?:\d+\.\d+|inf|nan)"
_ROW = re.compile(rf"(\d{{1,12}})\s+(?:{_FIGURE}\s+({_FIGURE})\s+{_FIGURE}|({_FIGURE}))")


def left_out(text: str) -> list[str]:
    sizes = [row[1] for line in text.splitlines() if (row := _ROW.fullmatch(line.strip()))]
    repeated = any(one == following for one, following in pairwise(sizes))
    return ["of a size that was repeated, only the last run is read"] if repeated else []


def parse(text: str) -> list[Metric]:
    """Of a size that was repeated, the last and warmest run counts."""
    tables: dict[str, dict[int, str]] = {}
    test = ""
    for line in text.splitlines():
        if title := _TITLE.search(" ".join(line.split())):
            test = _TESTS[title[1]]
            if test in tables:
                raise several_runs("cachebench")
            tables[test] = {}
        elif row := _ROW.fullmatch(line.strip()):
            size = int(row[1])
            if not test or size < max(tables[test], default=0):
                test = f"rate{len(tables) + 1}" if tables else "rate"
                tables[test] = {}
            tables[test][size] = row[2] or row[3]
    if not any(tables.values()):
        raise ParseError(f"cachebench measured nothing; its output ends with {last_line(text)}")
    metrics = [
        rate(f"{test}_{size_name(size)}", speed, MIB) for test, rows in tables.items() for size, speed in rows.items()
    ]
    if len({max(rows, default=0) for rows in tables.values()}) > 1:
        raise ParseError("cachebench's tables end at different sizes, so it was cut off", metrics)
    return metrics
