"""RAMspeed and RAMspeed/SMP: the tables by block size, and the four STREAM-like kernels."""

from __future__ import annotations

import re

from .. import series
from ..amounts import MB, MIB, once_each, rate, size_name
from ..base import Metric, ParseError, last_line

_TYPE = r"^[ \t]*(INTEGER|FL-POINT|MMX|SSE)"
_BLOCK = re.compile(rf"{_TYPE} & (WRITING|READING)( \(nt\))? +(\d{{1,12}}) Kb block: +(\S+) (M[Bb])/s", re.MULTILINE)
_KERNEL = re.compile(rf"{_TYPE}( \(nt\))?( BatchRun)? +(Copy|Scale|Add|Triad|AVERAGE): +(\S+) (M[Bb])/s", re.MULTILINE)
_NAMES = {"INTEGER": "int", "FL-POINT": "float", "MMX": "mmx", "SSE": "sse", "WRITING": "write", "READING": "read"}
_UNITS = {"MB": MB, "Mb": MIB}  # the latter with -r


def parse(text: str) -> list[Metric]:
    return series.each(series.split(text, r"^.*RAMspeed.* v\d.* by "), _run)


def _run(text: str) -> list[Metric]:
    metrics = [
        rate(f"{_kind(kind, temporal)}_{_NAMES[access]}_{size_name(int(size) << 10)}", speed, _UNITS[unit])
        for kind, access, temporal, size, speed, unit in _BLOCK.findall(text)
    ]
    rows = _KERNEL.findall(text)
    batched = {(kind, temporal) for kind, temporal, batch, *_ in rows if batch}
    if text.count("BatchRun mode") > len(batched):
        raise ParseError(f"RAMspeed's batch has no summary, so it was cut off; it ends with {last_line(text)}")
    kernels = [
        rate(f"{_kind(kind, temporal)}_{kernel.lower()}", speed, _UNITS[unit])
        for kind, temporal, batch, kernel, speed, unit in rows
        if batch or (kind, temporal) not in batched
    ]
    if len(kernels) % 5:
        raise ParseError(f"RAMspeed's average is missing, so it was cut off; it ends with {last_line(text)}", kernels)
    if error := re.search(r"ERROR: .*", text):
        raise ParseError(f"RAMspeed failed: {error[0][:200]!r}", metrics + kernels)
    if not metrics + kernels:
        raise ParseError(f"RAMspeed measured nothing; its output ends with {last_line(text)}")
    return once_each("RAMspeed", metrics + kernels)


def _kind(kind: str, non_temporal: str) -> str:
    return _NAMES[kind] + ("_nt" if non_temporal else "")
