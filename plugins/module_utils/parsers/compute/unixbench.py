"""UnixBench 5 and 6. Every figure is named after its own heading, as in pipe_rate_8copies."""

from __future__ import annotations

import re

from .. import series
from ..amounts import NUMBER
from ..base import Metric, ParseError, cut_off, last_line, slug

_HEADING = r"running (\d{1,6}) parallel cop(?:y|ies) of tests"
_RESULT = re.compile(rf"^[ \t]*(\S.{{0,60}}?) +({NUMBER}) (\w+) +\({NUMBER} s, \d+ samples\)", re.MULTILINE)
_INDEX = re.compile(rf"^[ \t]*(\S.{{0,60}}?) +{NUMBER} +{NUMBER} +({NUMBER})[ \t]*$", re.MULTILINE)
_SCORE = re.compile(
    r"^[ \t]*(System|[23]D Graphics) Benchmarks Index Score( \(Partial Only\))? +(\d{1,20}\.\d)", re.MULTILINE
)
_UNITS = {"lps": (1, "1/s"), "lpm": (1 / 60, "1/s"), "MWIPS": (1e6, "1/s"), "KBps": (1024, "B/s")}
# The tests of the index, then the others. Any that is not listed is named after its title.
_INDEXED = {
    "Dhrystone 2 using register variables": "dhrystone",
    "Double-Precision Whetstone": "whetstone",
    "Execl Throughput": "execl",
    "File Copy 1024 bufsize 2000 maxblocks": "file_copy_1024",
    "File Copy 256 bufsize 500 maxblocks": "file_copy_256",
    "File Copy 4096 bufsize 8000 maxblocks": "file_copy_4096",
    "Pipe Throughput": "pipe",
    "Pipe-based Context Switching": "context_switch",
    "Process Creation": "process_creation",
    "Shell Scripts (1 concurrent)": "shell_1",
    "Shell Scripts (8 concurrent)": "shell_8",
    "System Call Overhead": "syscall",
}
_NAMES = {
    **_INDEXED,
    "Shell Scripts (16 concurrent)": "shell_16",
    "Exec System Call Overhead": "exec_syscall",
    "Grep a large file (system's grep)": "grep",
    "Recursion Test -- Tower of Hanoi": "hanoi",
    "Dc: sqrt(2) to 99 decimal places": "dc",
}


def parse(text: str) -> list[Metric]:
    if _RESULT.search(re.split(_HEADING, text)[0]):
        raise ParseError("the line that gives the number of copies is missing above the first results")
    if aborted := re.search(r"Run: ((?:.*\n){0,5}?.*); aborting", text):
        raise ParseError(f"UnixBench gave up: {' '.join(aborted[1].split())[:200]}")
    runs: list[dict[int, str]] = [{}]
    for part in series.split(text, _HEADING):
        if heading := re.search(_HEADING, part):
            if int(heading[1]) in runs[-1]:
                runs.append({})
            runs[-1][int(heading[1])] = part
    if not runs[0]:
        raise cut_off("UnixBench's report is missing", text)
    return series.each(["".join(run.values()) for run in runs], _run)


def _run(text: str) -> list[Metric]:
    metrics, skipped = [], []
    for part in series.split(text, _HEADING):
        copies = int(re.findall(_HEADING, part)[0])
        found = _pass(part, "1copy" if copies == 1 else f"{copies}copies")
        metrics += found
        skipped += [] if found else [copies]
    if not metrics:
        cause = "UnixBench 5 skips more than 16 copies, so use version 6" if max(skipped) > 16 else "it was cut off"
        raise ParseError(f"there are no results for {max(skipped)} copies: {cause}")
    if skipped and min(skipped) <= 16:
        raise ParseError(f"there are no results for {min(skipped)} copies: the report was cut off", metrics)
    return metrics + ([Metric("skipped_copies", float(max(skipped)), "count")] if skipped else [])


def _name(title: str) -> str:
    return _NAMES.get(title) or slug(title.lower().replace(" test ", " "))


def _pass(text: str, suffix: str) -> list[Metric]:
    results, metrics = _RESULT.findall(text), []
    for category, partial, figure in _SCORE.findall(text):
        prefix = ("" if category == "System" else f"graphics_{category[:2].lower()}_") + ("partial_" if partial else "")
        metrics.append(Metric(f"{prefix}index_{suffix}", float(figure), "index"))
    if not metrics and any(title in _INDEXED for title, _, _ in results):
        raise ParseError(f"UnixBench's index score is missing, so it was cut off; it ends with {last_line(text)}")
    for title, figure, label in results:
        if not float(figure):
            raise ParseError(f"UnixBench's {title} scored 0, so it failed and the index is wrong", metrics)
        factor, unit = _UNITS.get(label, (1, "index"))
        metrics.append(Metric(f"{_name(title)}_rate_{suffix}", float(figure) * factor, unit))
    titles = {title for title, _, _ in results}
    indexes = [(title, figure) for title, figure in _INDEX.findall(text) if title in titles or title in _INDEXED]
    return metrics + [Metric(f"{_name(title)}_index_{suffix}", float(figure), "index") for title, figure in indexes]
