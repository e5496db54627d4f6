"""sysbench 0.4 to 1.1: the general statistics of any test, and the rates of the memory, file and database tests."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .. import series
from ..amounts import NUMBER, once_each
from ..base import Metric, ParseError, last_line

_TIME = re.compile(rf"(?:total time|time elapsed): +({NUMBER})s")
_EVENTS = re.compile(r"total number of events: +(\d{1,20})\s")
_RATE = re.compile(rf"(?:events per second:|events/s \(eps\):|Total operations: \d+ \() *({NUMBER})")
# Old versions write MB and mean MiB.
_TRANSFER = re.compile(rf"Mi?B transferred \(({NUMBER}) Mi?B/sec\)")
_OWN_RATES = (
    ("read_iops", rf"(?:reads/s: +|read: +IOPS=)({NUMBER})", 1, "1/s"),
    ("write_iops", rf"(?:writes/s: +|write: +IOPS=)({NUMBER})", 1, "1/s"),
    ("fsync_rate", rf"(?:fsyncs/s: +|fsync: +IOPS=)({NUMBER})", 1, "1/s"),
    ("read_rate", rf"(?:read, MiB/s: +|read: +IOPS=\S+ )({NUMBER})", 2**20, "B/s"),
    ("write_rate", rf"(?:written, MiB/s: +|write: +IOPS=\S+ )({NUMBER})", 2**20, "B/s"),
    ("transfer_rate", rf"Read \S+ +Written .*\(({NUMBER})Mb/sec", 2**20, "B/s"),
    ("transactions_rate", rf"transactions: +\d+ +\(({NUMBER})", 1, "1/s"),
    ("queries_rate", rf"(?:queries|read/write requests): +\d+ +\(({NUMBER})", 1, "1/s"),
    ("errors", r"(?:ignored errors|deadlocks): +(\d{1,20})", 1, "count"),
)
_LATENCY = re.compile(
    rf"^[ \t]*(?:(min|avg|max)|(?:approx\. +)?(\d{{1,3}})(?:th)? percentile): +({NUMBER}) ?(ms|s)?[ \t]*$", re.MULTILINE
)


def parse(text: str) -> list[Metric]:
    # Not at the banner, which the commands prepare and cleanup print too.
    return series.each(series.split(text, r"Running the test with following options"), _run)


def _run(text: str) -> list[Metric]:
    if fatal := re.search(r"FATAL: *(.*)", text):
        raise ParseError(f"sysbench failed: {fatal[1].strip()[:200]}")
    times, events = _TIME.findall(text), _EVENTS.search(text)
    if "IOPS=" in text and not times and re.search(r"^\s*sum:", text, re.MULTILINE):
        # The file test of 1.1 has no general statistics.
        return once_each("sysbench", [*_own_rates(text), *_latencies(text)])
    if not times or not events or not re.search(r"percentile.*\n|^\s*sum:", text, re.MULTILINE):
        raise ParseError(f"sysbench failed or was cut off before its statistics; it ends with {last_line(text)}")
    if len(times) > 1:
        raise ParseError("the output holds several reports without their headings; give one at a time")
    seconds, count = float(times[0]), float(events[1])
    if not seconds or not count:
        raise ParseError(f"sysbench did {count:g} events in {seconds:g} s, which is no measurement")

    rate = _RATE.search(text)
    metrics = [Metric("events_rate", float(rate[1]) if rate else count / seconds, "1/s")]
    if transfer := _TRANSFER.search(text):
        metrics.append(Metric("transfer_rate", float(transfer[1]) * 2**20, "B/s"))
    metrics += [*_own_rates(text), *_latencies(text)]
    metrics += [Metric("events", count, "count"), Metric("time", seconds, "s")]
    if threads := re.search(r"Number of threads: (\d{1,9})", text):
        metrics.append(Metric("threads", float(threads[1]), "count"))
    return metrics


def _own_rates(text: str) -> Iterator[Metric]:
    for name, pattern, factor, unit in _OWN_RATES:
        # Only at a line's start, as the reports of --report-interval have some of these words.
        for figure in re.findall(rf"^[ \t]*{pattern}", text, re.MULTILINE):
            if float(figure):
                yield Metric(name, float(figure) * factor, unit)


def _latencies(text: str) -> Iterator[Metric]:
    for name, percentile, figure, unit in _LATENCY.findall(text):
        # 0.00 only says that the time is below what sysbench prints.
        if value := float(figure if unit == "s" else f"{figure}e-3"):
            yield Metric(f"latency_{name or 'p' + percentile}", value, "s")
