"""redis-benchmark and valkey-benchmark: --csv with or without its header, -q, and the full report."""

from __future__ import annotations

import re

from .. import series
from ..base import Metric, ParseError, last_line, several_runs, slug

Test = tuple[str, float, dict[str, float]]  # its name, its rate, and latencies in milliseconds

_NUMBER = r"\d{1,18}(?:\.\d{1,9})?|-?inf|-?nan"
_COLUMNS = ["avg", "min", "p50", "p95", "p99", "max"]
_FAILURE = re.compile(r"^\s*(?:Error(?: from server[^:]*)?:|Could not connect|All clients disconnected).*", re.M)
# From the right, because a test's name may hold quotes and commas, which are not escaped.
_ROW = re.compile(rf'"(.*?)"((?:,"(?:{_NUMBER})"){{7}}|,"(?:{_NUMBER})")')
_QUIET = re.compile(
    rf"^[ \t]*(?!throughput summary)(\S.*): ({_NUMBER}) requests per second(?:, p50=({_NUMBER}) msec)?\s*$", re.M
)


def parse(text: str) -> list[Metric]:
    if failure := _FAILURE.search(text):
        raise ParseError(f"redis-benchmark failed: {failure[0].strip()[:200]}")
    forms = [tests for tests in (_reports(text), _csv(text), _quiet(text)) if tests]
    if len(forms) > 1:
        raise several_runs("redis-benchmark, in different formats")
    tests = forms[0] if forms else []
    if not tests:
        raise ParseError(
            f"redis-benchmark gave no result: it failed, or was cut off or edited; it ends with {last_line(text)}"
        )
    found: list[Metric] = []
    lone = len({title for title, _, _ in tests}) == 1
    for title, rate, latencies in tests:
        if not 0 < rate < float("inf"):
            raise ParseError(f"{title[:40]} ran at {rate} requests a second, which is no measurement; raise -n")
        name = _name(title)
        # A lone test's figures are also given under names that do not depend on its command.
        for rate_name, prefix in [("requests_rate", "")] * lone + [(f"{name}_rate", f"{name}_")]:
            found.append(Metric(rate_name, rate, "1/s"))
            found += [
                Metric(f"{prefix}latency_{key}", float(f"{ms / 1000:.12g}"), "s") for key, ms in latencies.items()
            ]
    return series.repeats(found)


def _name(title: str) -> str:
    command = slug(title.strip().partition(" ")[0])[:40] or "test"
    return f"{command}_for_lrange" if "needed to benchmark" in title else command


def _csv(text: str) -> list[Test]:
    tests, width = [], 0
    for line in map(str.strip, text.split("\n")):
        if line.startswith('"test",'):
            width = 1 + len(_COLUMNS)
        elif line.startswith('"'):
            row = _ROW.fullmatch(line)
            cells = [float(cell) for cell in re.findall(_NUMBER, row[2])] if row else []
            if not row or len(cells) < width or re.search(rf'","(?:{_NUMBER})$', row[1]):
                raise ParseError(f"a row of redis-benchmark's output is cut off or edited: {line[-80:]!r}")
            tests.append((row[1], cells[0], dict(zip(_COLUMNS, cells[1:], strict=False))))
    return tests


def _quiet(text: str) -> list[Test]:
    if re.search(r": rps=", text.strip().rpartition("\n")[2]):
        raise ParseError(f"redis-benchmark was cut off in a test; it ends with {last_line(text)}")
    return [(title, float(rate), {"p50": float(p50)} if p50 else {}) for title, rate, p50 in _QUIET.findall(text)]


def _reports(text: str) -> list[Test]:
    parts, tests = re.split(r"====== (.*) ======", text), []
    for title, report in zip(parts[1::2], parts[2::2], strict=True):
        rate = re.search(rf"({_NUMBER}) requests per second", report)
        table = re.search(r"latency summary \(msec\):\s+([a-z0-9. ]+)\n((?:\s+\d+\.\d{3}){6})", report)
        if not rate or ("throughput summary" in report and not table):
            raise ParseError(f"redis-benchmark's report on {title[:40]} is cut off")
        latencies = dict(zip(table[1].split(), map(float, table[2].split()), strict=False)) if table else {}
        tests.append((title, float(rate[1]), latencies))
    return tests
