"""Intel's Memory Latency Checker: a run without arguments, or of any one mode. Its MB is 10^6 bytes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from .. import series
from ..amounts import MB, NUMBER, once_each, rate, scaled
from ..base import Metric, ParseError, last_line, slug

_MIX = re.compile(
    r"^[ \t]*(ALL Reads|[\w:]+ (?:Reads?-Writes?|NT writes)|Stream-triad)[ a-z]*:[ \t]*(\S+)", re.I | re.M
)
_LOADED = re.compile(rf"^[ \t]*(\d{{5,7}})[ \t]+({NUMBER})[ \t]+({NUMBER})[ \t]*$", re.MULTILINE)
_CACHE = re.compile(rf"Local Socket L2->L2 (HITM?)\s+latency\s+({NUMBER})")
_REMOTE = re.compile(r"Remote Socket \w+->\w+ (HITM?) +latency(?: \(data address homed in (\w+))?")
_IDLE = re.compile(rf"Each iteration took .{{1,60}}\(\s*({NUMBER})\s*ns\)")


def parse(text: str) -> list[Metric]:
    return series.each(series.split(text, r"^.*Memory Latency Checker - v"), _run)


def left_out(text: str) -> list[str]:
    titles = [title.strip() for title in re.findall(r"^[ \t]*Measuring (.*)", text, re.MULTILINE)]
    return [f"the section {title[:80]!r} is left out" for title in titles if not _reader(title)]


def _reader(title: str) -> Callable[[str], Iterator[Metric]] | None:
    return next((reader for words, reader in _SECTIONS if words in title.lower()), None)


def _run(text: str) -> list[Metric]:
    metrics = [_latency("idle_latency", figure) for figure in _IDLE.findall(text)]
    for section in re.split(r"^[ \t]*Measuring ", text, flags=re.MULTILINE)[1:]:
        title = section.partition("\n")[0].strip()
        reader = _reader(title)
        found = list(reader(section)) if reader else []
        # A guest with one core cannot measure transfers between caches, and says so.
        if reader and reader is not _caches and not found:
            raise ParseError(f"MLC has no figures for {title[:80]!r}; it ends with {last_line(text)}", metrics)
        metrics += found
    if not metrics:
        raise ParseError(f"MLC measured nothing; its output ends with {last_line(text)}")
    return once_each("MLC", metrics)


def _latency(name: str, nanoseconds: str) -> Metric:
    return Metric(name, scaled(nanoseconds, "1e-9"), "s")


def _matrix(section: str, name: str, read: Callable[[str, str], Metric]) -> Iterator[Metric]:
    """Local is from the first node to itself, and remote from there to the first other one."""
    head = re.search(
        r"^[ \t]*(?:Writer )?(?:Numa node|Socket)((?:[ \t]+\d+)+)[ \t]*$", section, re.MULTILINE | re.IGNORECASE
    )
    if not head:
        return
    columns, cells = head[1].split(), {}
    for line in section[head.end() :].lstrip("\n").split("\n"):
        row, *figures = line.split() or [""]
        if not row.isdecimal():
            break
        if len(figures) != len(columns):
            raise ParseError(f"MLC's table of {name} is cut off at {line.strip()[:200]!r}")
        cells.update({(row, to): x for to, x in zip(columns, figures, strict=True) if re.fullmatch(NUMBER, x)})
    for place, same in (("local", True), ("remote", False)):
        if figure := next((x for (row, to), x in cells.items() if (row == to) == same), None):
            yield read(f"{name}_{place}", figure)
    if len(cells) > 1 or any(row != to for row, to in cells):
        yield from (read(f"{name}_{row}_to_{to}", figure) for (row, to), figure in cells.items())


def _mixes(section: str, prefix: str) -> Iterator[Metric]:
    for label, figure in _MIX.findall(section):
        yield rate(f"{prefix}_{slug(label.replace(':', 'to'))}", figure, MB)


def _loaded(section: str) -> Iterator[Metric]:
    for delay, latency, bandwidth in _LOADED.findall(section):
        yield _latency(f"loaded_latency_{int(delay)}", latency)
        yield rate(f"loaded_bandwidth_{int(delay)}", bandwidth, MB)


def _caches(section: str) -> Iterator[Metric]:
    yield from (_latency(f"l2_to_l2_{kind.lower()}", figure) for kind, figure in _CACHE.findall(section))
    parts = _REMOTE.split(section)
    for kind, home, table in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        name = slug(f"remote {kind} {home or ''}")
        yield from (metric for metric in _matrix(table, name, _latency) if metric.name != f"{name}_remote")


_SECTIONS: tuple[tuple[str, Callable[[str], Iterator[Metric]]], ...] = (
    ("idle latencies", lambda section: _matrix(section, "idle_latency", _latency)),
    ("peak", lambda section: _mixes(section, "peak")),
    ("maximum", lambda section: _mixes(section, "max")),
    ("memory bandwidths", lambda section: _matrix(section, "bandwidth", lambda name, x: rate(name, x, MB))),
    ("loaded", _loaded),
    ("cache-to-cache", _caches),
)
