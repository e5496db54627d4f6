"""The LZMA benchmark of 7-Zip and p7zip, `7z b`."""

from __future__ import annotations

import re

from .. import series
from ..base import Metric, ParseError, last_line, several_runs

_FAILURE = re.compile(r"^.*(?:\bERROR\b|Error:|Decoding error|CRC Error|Can't allocate|Break signaled).*", re.MULTILINE)
_METHODS = re.compile(r"^[ \t]*Method +Speed +Usage", re.MULTILINE)


def parse(text: str) -> list[Metric]:
    return series.each(series.split(text, r"^.*\bCompressing +\| +Decompressing"), _run)


def left_out(text: str) -> list[str]:
    return ["the table of methods is left out"] if _METHODS.search(text) else []


def _figures(label: str, text: str) -> list[float]:
    line = re.search(rf"^[ \t]*{label}:([ \t\d|]*)$", text, re.MULTILINE)
    return [float(figure) for figure in re.findall(r"\d{1,20}", line[1])] if line else []


def _run(text: str) -> list[Metric]:
    average, total = _figures("Avr", text), _figures("Tot", text)
    # What follows the totals is another program's.
    if failure := _FAILURE.search(text.partition("Tot:")[0]):
        raise ParseError(f"7-Zip failed: {failure[0].strip()[:200]}")
    if not average and _METHODS.search(text):
        raise ParseError("this is 7-Zip's table of methods; only the LZMA benchmark is read, so run it without -mm")
    if text.count("Avr:") > 1:
        raise several_runs("7-Zip")
    if len(average) not in (6, 8) or len(total) != 3:
        raise ParseError(f"7-Zip failed or was cut off before its Avr and Tot lines; it ends with {last_line(text)}")
    half = len(average) // 2
    sides = {"compress": average[:half], "decompress": average[half:]}
    ratings = [side[-1] for side in sides.values()]
    if not 0 < min(ratings) <= total[-1] + 1 <= max(ratings) + 2:
        raise ParseError(f"7-Zip's total of {total[-1]:g} MIPS is not between its two ratings")
    metrics = [Metric(f"{name}_rating", side[-1] * 1e6, "1/s") for name, side in {**sides, "total": total}.items()]
    # Only newer versions average the speeds.
    metrics += [Metric(f"{name}_rate", side[0] * 1024, "B/s") for name, side in sides.items() if half == 4]
    return [*metrics, Metric("cpu_usage", total[0], "%")]
