"""ping from iputils or BusyBox."""

from __future__ import annotations

import math
import re
import statistics

from ..base import Metric, ParseError, cut_off, several_runs

_TIME = r"\d{1,9}(?:[.,]\d{1,9})?"  # ping follows the locale's decimal mark
_START = re.compile(r"^\s*PING ", re.MULTILINE)
_COUNTS = re.compile(r"\b(\d{1,12}) packets transmitted, (\d{1,12}) (?:packets )?received,(.*)packet loss")
_DUPLICATES = re.compile(r"(\d{1,12}) duplicates")
_RTT = re.compile(rf"(?:rtt|round-trip) min/avg/max\S* = ({_TIME})/({_TIME})/({_TIME})(?:/({_TIME}))? ms")
_REPLY = re.compile(rf"bytes from .*seq=\d+ .*time=({_TIME}) ms(.*)")


def parse(text: str) -> list[Metric]:
    summaries = _COUNTS.findall(text)
    if len(summaries) > 1 or len(_START.findall(text)) > 1:
        raise several_runs("ping")
    if not summaries:
        raise cut_off("ping's statistics are missing", text)
    sent, received = int(summaries[0][0]), int(summaries[0][1])
    if sent == 0 or received > sent:
        raise ParseError(f"ping sent {sent} packets and received {received}, which is no measurement")

    # From the counts, because ping rounds its own percentage, in old versions down to a whole number.
    counts = [Metric("loss", 100 * (sent - received) / sent, "%"), Metric("sent_packets", float(sent), "count")]
    if duplicates := _DUPLICATES.search(summaries[0][2]):
        counts.append(Metric("duplicates", float(duplicates[1]), "count"))
    if received == 0:
        raise ParseError(f"100% packet loss: none of {sent} pings was answered", counts)
    rtt = _RTT.search(text)
    if not rtt:
        raise ParseError("ping's rtt line is missing: it was cut off, or the payload is below 16 bytes", counts)

    low, mean, high = (_seconds(figure) for figure in rtt.groups()[:3])
    if not low <= mean <= high:
        raise ParseError(f"ping's mean is not between its minimum and maximum: {rtt[0]!r}", counts)
    times = [Metric("rtt_avg", mean, "s"), Metric("rtt_min", low, "s"), Metric("rtt_max", high, "s")]
    if rtt[4]:
        times.append(Metric("rtt_mdev", _seconds(rtt[4]), "s"))
    return times + _percentiles(text, received) + counts


def _percentiles(text: str, received: int) -> list[Metric]:
    """Median and nearest-rank 99th percentile, but only from a complete list of replies."""
    times = sorted(
        _seconds(time) for time, remark in _REPLY.findall(text) if "DUP!" not in remark and "BAD CHECK" not in remark
    )
    if len(times) != received:
        return []
    return [
        Metric("rtt_median", statistics.median(times), "s"),
        Metric("rtt_p99", times[math.ceil(received * 99 / 100) - 1], "s"),
    ]


def _seconds(milliseconds: str) -> float:
    return float(milliseconds.replace(",", ".") + "e-3")
