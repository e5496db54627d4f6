"""memtier_benchmark's table or JSON. With --run-count the average of the runs is read."""

from __future__ import annotations

import re

from .. import series
from ..base import Metric, ParseError, cut_off, slug
from ..documents import JsonObject, objects

Rows = dict[str, dict[str, float]]  # by row, such as Gets, then by heading

_RESULTS = r"ALL STATS|AGGREGATED AVERAGE RESULTS"
_FAILURE = re.compile(
    r"(?:handle error response|error: authentication failed|Connection error|connection dropped|TLS connection error).*"
)
_HEADING = re.compile(r"(?:Avg\. |p[\d.]+ )?Latency|KB/sec(?: [RT]X)?|\S+")
_RATES = {"Ops/sec": "ops_rate", "Hits/sec": "hits_rate", "Misses/sec": "misses_rate"}
_LATENCIES = {"Latency": "avg", "Avg. Latency": "avg", "Average Latency": "avg", "Max Latency": "max"}


def parse(text: str) -> list[Metric]:
    # The tool goes on after these, and counts error responses as requests.
    if failure := _FAILURE.search(text):
        raise ParseError(f"memtier_benchmark met errors, which are no throughput: {failure[0][:200]}")
    # C prints the latency of an idle second as nan, which is not JSON.
    documents = objects(re.sub(r":\s*-?(?:nan|inf)\b", ": null", text), "memtier_benchmark's JSON is broken or cut off")
    tables = [_from_table(part) for part in re.split(rf'(?<!")(?:{_RESULTS})', text)[1:]]
    runs = [_from_json(document) for document in documents]
    # A log may hold one run in both forms.
    rates = [run.get("Totals", {}).get("Ops/sec") for run in runs]
    runs += [table for table in tables if not table or table["Totals"].get("Ops/sec") not in rates]
    if not runs or (tables and text.count("Connections per thread") > len(tables)):
        raise cut_off("a result of memtier_benchmark is missing", text)
    return series.each(runs, _run)


def left_out(text: str) -> list[str]:
    return ["of a --run-count only the average is read, not the single runs"] if "BEST RUN RESULTS" in text else []


def _run(table: Rows) -> list[Metric]:
    rows = dict(table)
    totals = rows.pop("Totals", {})
    if "Ops/sec" not in totals:
        raise ParseError("memtier_benchmark's row Totals is missing, so it failed or was cut off")
    metrics = [Metric(name, totals[key], "1/s") for key, name in _RATES.items() if key in totals]
    metrics += _latencies("", totals)
    if "KB/sec" in totals:
        metrics.append(Metric("transfer_rate", totals["KB/sec"] * 1024, "B/s"))
    # Commands given with --command count neither hits nor misses.
    if gets := totals.get("Hits/sec", 0) + totals.get("Misses/sec", 0):
        metrics.append(Metric("hit_ratio", 100 * totals.get("Hits/sec", 0) / gets, "%"))
    if "Connection Errors" in totals:
        metrics.append(Metric("errors", totals["Connection Errors"], "count"))
    for title, row in rows.items():
        if row.get("Ops/sec"):
            name = slug(re.sub(r"s\b", "", title.lower()))
            metrics += [Metric(f"{name}_rate", row["Ops/sec"], "1/s"), *_latencies(f"{name}_", row)]
    if not totals["Ops/sec"] > 0:
        raise ParseError("memtier_benchmark completed no request", metrics)
    return metrics


def _latencies(prefix: str, row: dict[str, float]) -> list[Metric]:
    times = {}
    for heading, time in row.items():
        percentile = re.fullmatch(r"p(\d+(?:\.\d+)?)(?: Latency)?", heading)
        if name := f"p{float(percentile[1]):g}" if percentile else _LATENCIES.get(heading):
            times[f"{prefix}latency_{name}"] = float(f"{time / 1000:.12g}")
    # Some versions leave a figure that they did not work out at 0.
    return [Metric(name, time, "s") for name, time in times.items() if time > 0]


def _from_table(text: str) -> Rows:
    headings, rows, width = list[str](), Rows(), 0
    for line in text.split("\n"):
        cells = line.split()
        if cells[:2] == ["Type", "Ops/sec"]:
            headings, width = _HEADING.findall(line)[1:], len(line.rstrip())
        elif headings and len(cells) == len(headings) + 1:
            figures = zip(headings, cells[1:], strict=True)
            # Several --command may have one verb.
            title = f"{cells[0]} {len(rows) + 1}" if cells[0] in rows else cells[0]
            rows[title] = {key: float(cell) for key, cell in figures if re.fullmatch(r"\d{1,18}(\.\d+)?", cell)}
            if cells[0] == "Totals":
                # Columns are aligned to the right, so a short last line has lost digits.
                return {} if text.endswith(line) and len(line) < width else rows
    return {}


def _from_json(document: JsonObject) -> Rows:
    results = [part for title, part in document.items() if re.match(_RESULTS, title) and isinstance(part, dict)]
    if not results:
        raise ParseError("memtier_benchmark's JSON holds no results, so it failed before its end")
    if str(_part(results[-1], "Runtime").get("Interrupted")).lower() == "true":
        raise ParseError("memtier_benchmark was interrupted")
    return {
        title: {
            key: float(figure)
            for key, figure in {**row, **_part(row, "Percentile Latencies")}.items()
            if isinstance(figure, int | float) and not isinstance(figure, bool) and abs(figure) < 1e300
        }
        for title, row in results[-1].items()
        if isinstance(row, dict)
    }


def _part(node: JsonObject, key: str) -> JsonObject:
    return found if isinstance(found := node.get(key), dict) else {}
