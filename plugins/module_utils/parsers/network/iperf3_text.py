"""The closing rows of iperf3's plain output, which are rounded to three digits."""

from __future__ import annotations

import re

from ..amounts import NUMBER, scaled
from ..base import Metric, ParseError, cut_off, several_runs

_ROW = re.compile(
    rf"\[ *(?:\d+|SUM)\](?:\[(?P<role>[TR]X-[CS])\])? +{NUMBER}-{NUMBER} +sec +"
    rf"(?P<size>{NUMBER}) (?P<size_prefix>[KMGT]?)Bytes +(?P<rate>{NUMBER}) (?P<prefix>[KMGT]?)(?P<unit>bits|Bytes)/sec"
    rf"(?: +(?P<jitter>{NUMBER}) ms +(?P<lost>-?\d{{1,18}})/ *(?P<total>\d{{1,18}}) \(\S+%\)| +(?P<again>\d{{1,18}}))?"
    r" +(?P<side>sender|receiver)\b"
)
_FROM_SERVER = ("RX-C", "TX-S")


def parse(text: str) -> list[Metric]:
    client = "Connecting to host" in text or "iperf Done" in text
    if text.count("Connecting to host" if client else "Accepted connection from") > 1 or text.count("iperf Done") > 1:
        raise several_runs("iperf3")
    own = text.partition("Server output:")[0]
    # The sum of several streams comes after their own rows.
    rows = {("reverse_" * (row["role"] in _FROM_SERVER), row["side"]): row for row in _ROW.finditer(own)}
    if not rows or (client and "iperf Done" not in text):
        raise cut_off("there is neither JSON (run iperf3 with --json) nor a whole summary", text)
    if "[SUM]" in own and not all(row[0].startswith("[SUM]") for row in rows.values()):
        raise cut_off("the sum of iperf3's streams is missing", text)
    if "Accepted connection from" in own and client:
        raise several_runs("iperf3")
    metrics: list[Metric] = []
    for way in ("", "reverse_") if "[Role]" in own else ("",):
        # An old server prints zeros for the client's side.
        sent, received = (
            row if (row := rows.get((way, side))) and float(row["size"]) else None for side in ("sender", "receiver")
        )
        if not (sent and received if "Accepted connection from" not in own else sent or received):
            raise ParseError("no data got through in this iperf3 run, or it was interrupted or cut off", metrics)
        metrics += [metric._replace(name=way + metric.name) for metric in _direction(sent, received)]
    return metrics


def _direction(sent: re.Match[str] | None, received: re.Match[str] | None) -> list[Metric]:
    metrics = []
    if received:
        size = scaled(received["size"], 1024 ** _power(received["size_prefix"]))
        metrics += [_rate("received_rate", received), Metric("received_bytes", size, "B")]
        if received["jitter"]:
            metrics.append(Metric("jitter", scaled(received["jitter"], "1e-3"), "s"))
    if sent:
        metrics.append(_rate("sent_rate", sent))
        if sent["again"]:
            metrics.append(Metric("retransmits", float(sent["again"]), "count"))
    if sent and received and received["total"] and (count := int(sent["total"] or 0)):
        # The receiver's total ends at the last datagram that arrived.
        arrived = int(received["total"]) - int(received["lost"])
        metrics.append(Metric("loss", 100 * max(0, count - arrived) / count, "%"))
    return metrics


def _rate(name: str, row: re.Match[str]) -> Metric:
    """iperf3's prefixes are decimal for bits and binary for bytes."""
    power = _power(row["prefix"])
    if not float(row["rate"]):
        raise ParseError(f"iperf3 rounded its rate to 0 {row['prefix']}{row['unit']}/sec; run it without --format")
    return Metric(name, scaled(row["rate"], 1000**power if row["unit"] == "bits" else 8 * 1024**power), "bit/s")


def _power(prefix: str) -> int:
    return " KMGT".index(prefix or " ")
