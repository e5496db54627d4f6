"""`lz4 -b`, quiet or not. Each level counts as a run."""

from __future__ import annotations

import re

from .. import series
from ..amounts import NUMBER
from ..base import Metric, ParseError, cut_off

_SPEEDS = rf"\(x? *({NUMBER})\),? *({NUMBER}) MB/s *,? *({NUMBER}) MB/s"
_QUIET = re.compile(rf"^ *-(-?\d{{1,6}}) *\d{{1,20}} {_SPEEDS}")
_DRAWN = re.compile(rf"-> *\d{{1,20}} {_SPEEDS}")
# The level and a # replace the spinner once the line is final. On a screen they overwrite that line's start.
_FINAL = re.compile(r"^ *(-?\d{1,6})#")
_FAILURE = re.compile(r"^.*(?:Invalid Checksum|Decoding error|\(\) failed|\bError \d+ :).*", re.MULTILINE)


def parse(text: str) -> list[Metric]:
    if failure := _FAILURE.search(text):
        raise ParseError(f"lz4 failed: {failure[0].strip()[:200]}")
    runs: list[str] = []
    drawn = ""
    for line in text.splitlines():
        if quiet := _QUIET.search(line):
            runs.append(" ".join(quiet.groups()))
        if speeds := _DRAWN.search(line):
            drawn = " ".join(speeds.groups())
        if (final := _FINAL.search(line)) and drawn:
            runs.append(f"{final[1]} {drawn}")
            drawn = ""
    levels = re.search(r"Benchmarking levels from (\d{1,3}) to (\d{1,3})", text)
    if drawn or not runs or (levels and len(runs) <= int(levels[2]) - int(levels[1])):
        raise cut_off("lz4's final line is missing", text)
    return series.each(runs, _run)


def _run(figures: str) -> list[Metric]:
    level, ratio, compress, decompress = figures.split()
    speeds = {"compress_rate": compress, "decompress_rate": decompress}
    # A speed is 0.0 if only the other direction was measured.
    metrics = [Metric(name, float(f"{speed}e6"), "B/s") for name, speed in speeds.items() if float(speed)]
    if not metrics:
        raise ParseError("lz4 gave 0 MB/s, which is no measurement")
    return [*metrics, Metric("ratio", float(ratio), "index"), Metric("level", float(level), "count")]
