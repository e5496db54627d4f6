"""wrk, and wrk2. Of several runs in one output, the last has the plain names, as those before may be warm-ups."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import pairwise

from .. import series
from ..base import Metric, ParseError, cut_off

_NUMBER = r"(\d{1,18}(?:\.\d{1,9})?)"
_TIME = rf"{_NUMBER}(us|ms|s|m|h)\b"
_SIZE = rf"{_NUMBER}([KMGTP]?)B\b"
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_START = r"Running \S+ test @|Making \d+ requests to|unable to (?:connect to|resolve)"


def parse(text: str) -> list[Metric]:
    *earlier, last = _runs(text)
    metrics = _run(last)
    for number, run in enumerate(earlier, 1):
        with suppress(ParseError):
            metrics += [metric._replace(name=f"run{number}_{metric.name}") for metric in _run(run)]
    return metrics


def left_out(text: str) -> list[str]:
    runs, notes = _runs(text), []
    if len(runs) > 1:
        notes.append(f"there are {len(runs)} runs; the last has the plain names, and the others run1_NAME and so on")
    for number, run in enumerate(runs, 1):
        try:
            _run(run)
        except ParseError as error:
            notes.append(f"run {number} is left out: {error}")
    if "Uncorrected Latency" in text:
        notes.append("wrk2's uncorrected latencies are left out")
    return notes


def _runs(text: str) -> list[str]:
    """A run whose head is lost starts after the totals of the one before."""
    runs = []
    for part in series.split(text, _START):
        cuts = [end.end() for end in re.finditer(r"Transfer/sec:.*", part)][:-1]
        runs += [part[begin:end] for begin, end in pairwise([0, *cuts, len(part)])]
    return runs


def _run(text: str) -> list[Metric]:
    total = re.search(rf"(\d{{1,18}}) requests in\s+{_TIME},\s+{_SIZE} read", text)
    rate = re.search(rf"Requests/sec:\s+{_NUMBER}\s", text)
    transfer = re.search(rf"Transfer/sec:\s+{_SIZE}", text)
    if not (total and rate and transfer):
        raise cut_off("wrk's totals are missing", text)
    requests = int(total[1])
    sockets = re.search(r"Socket errors: connect (\d+), read (\d+), write (\d+), timeout (\d+)", text)
    *broken, timeouts = map(int, sockets.groups()) if sockets else (0, 0)
    refused = int(found[1]) if (found := re.search(r"Non-2xx or 3xx responses:\s+(\d+)", text)) else 0
    metrics = [
        Metric("requests_rate", float(rate[1]), "1/s"),
        Metric("transfer_rate", _bytes(*transfer.groups()), "B/s"),
        *_latencies(text),
        Metric("requests", float(requests), "count"),
        Metric("duration", _seconds(total[2], total[3]), "s"),
        Metric("bytes_read", _bytes(total[4], total[5]), "B"),
        Metric("errors", float(sum(broken) + refused), "count"),
        Metric("timeouts", float(timeouts), "count"),
    ]
    if not requests:
        raise ParseError("wrk completed no request: the server did not answer, or the run was too short", metrics)
    if refused:
        raise ParseError(f"{refused} of {requests} responses were errors (Non-2xx or 3xx), not throughput", metrics)
    if timeouts >= requests and not _latencies(text):
        raise ParseError(f"all of wrk's {requests} requests timed out; raise its --timeout", metrics)
    return metrics


def _latencies(text: str) -> list[Metric]:
    row = re.search(rf"Latency\s+{_TIME}\s+{_TIME}\s+{_TIME}", text)
    # If every request timed out, wrk prints zeros.
    if not row or not float(row[5]):
        return []
    names = {"latency_avg": 1, "latency_stdev": 3, "latency_max": 5}
    times = {name: _seconds(row[group], row[group + 1]) for name, group in names.items()}
    # wrk2 may follow its corrected distribution with the uncorrected one.
    for share, *time in re.findall(rf"^\s*{_NUMBER}%\s+{_TIME}", text, re.MULTILINE):
        times.setdefault(f"latency_p{float(share):g}", _seconds(*time))
    return [Metric(name, time, "s") for name, time in times.items()]


def _seconds(number: str, unit: str) -> float:
    return float(f"{float(number) * _SECONDS[unit]:.12g}")


def _bytes(number: str, prefix: str) -> float:
    return float(number) * (1 << 10 * " KMGTP".index(prefix or " "))
