"""iperf3 with --json or --json-stream, or else its plain output."""

from __future__ import annotations

import re

from ..base import Metric, ParseError, several_runs
from ..documents import JsonObject, number, objects, part
from . import iperf3_text

# Standard error may be mixed in, before, after or within the JSON.
_WARNING = re.compile(r"^[ \t]*(?:warning|iperf3):.*$", re.MULTILINE | re.IGNORECASE)
_FAILURE = re.compile(r"^[ \t]*iperf3: ((?:error|interrupt|parameter error) - .*)$", re.MULTILINE)
_IDLE_END = "interrupt - the server has terminated"
_SHORTEST = 0.9  # of the time asked for; timers make a whole run end a little early or late


def parse(text: str) -> list[Metric]:
    found = objects(_WARNING.sub("", text), "iperf3's JSON is truncated or damaged", _both_ways)
    # A server runs until it is ended, also after its last test.
    server = any("accepted_connection" in str(item.get("start")) for item in found) or (
        "Server listening" in text.rpartition("Accepted connection from")[2] and "Connecting to host" not in text
    )
    for failure in _FAILURE.findall(text):
        if not (server and failure.startswith(_IDLE_END)):
            raise ParseError(f"iperf3 failed: {failure}")
    if not found:
        return iperf3_text.parse(text)
    if "Connecting to host" in text and "Server JSON output" in text:
        return iperf3_text.parse(text.partition("Server JSON output")[0] + text.rpartition("}")[2])
    if re.search(r"^Connecting to host", text, re.MULTILINE):
        raise several_runs("iperf3")
    idle = [item for item in found if str(item.get("error")).startswith(_IDLE_END) and not item.get("intervals")]
    report = _report([item for item in found if not (server and item in idle)] or found)
    # An interrupted run has plausible sums, so the error comes first.
    if "error" in report:
        raise ParseError(f"iperf3 failed: {report['error']}")
    try:
        return _metrics(part(report["start"]), part(report["end"]))
    except KeyError as missing:
        raise ParseError(f"iperf3's result has no {missing}: the run did not finish") from None
    except (TypeError, OverflowError):
        raise ParseError("this JSON is not laid out like an iperf3 result") from None


def left_out(text: str) -> list[str]:
    if re.search(r'Server (?:JSON )?output:|"server_output_(?:json|text)"', text):
        return ["the server's own output is left out; the client's holds the figures of both sides"]
    return []


def _both_ways(pairs: list[tuple[str, object]]) -> JsonObject:
    """Before 3.11, --bidir gives both directions' sums the same keys."""
    node: JsonObject = {}
    for key, value in pairs:
        node[f"{key}_bidir_reverse" if key in node and key.startswith("sum") else key] = value
    return node


def _report(found: list[JsonObject]) -> JsonObject:
    """The one run among the output's objects."""
    events = [item for item in found if "event" in item]
    report = {str(item["event"]): item.get("data") for item in events}
    # The whole report may follow its events.
    again = [item for item in found if "event" not in item and item.get("start") == report.get("start")]
    if events and len(events + again) == len(found) and sum(item["event"] == "start" for item in events) <= 1:
        return report
    failed = [item for item in found if "error" in item]
    if len(found) > 1 and not failed:
        raise several_runs("iperf3")
    return (failed or found)[0]


def _metrics(start: JsonObject, end: JsonObject) -> list[Metric]:
    test = part(start["test_start"])
    # A server never learns the client's figures, and writes zeros for them.
    server = "accepted_connection" in start
    metrics = _one_way(test, end, "", server)
    if any(key.endswith("_bidir_reverse") for key in end):
        back = _one_way({**test, "reverse": 1}, end, "_bidir_reverse", server)
        metrics += [metric._replace(name=f"reverse_{metric.name}") for metric in back]
    return metrics


def _one_way(test: JsonObject, end: JsonObject, suffix: str, server: bool) -> list[Metric]:
    if test["protocol"] == "UDP" and "sum_received" not in end:
        return _old_udp(test, part(end[f"sum{suffix}"]))
    sent, received = part(end[f"sum_sent{suffix}"]), part(end[f"sum_received{suffix}"])
    if not server:
        return _direction(test, sent, received)
    own = sent if test.get("reverse") else received
    _check_complete(test, own, [])
    return _sender(own) if test.get("reverse") else _receiver(own)


def _direction(test: JsonObject, sent: JsonObject, received: JsonObject) -> list[Metric]:
    metrics = _sender(sent)
    _check_complete(test, sent, [])
    if test["protocol"] == "UDP":
        # iperf3's lost_percent counts gaps in the sequence numbers that arrived. Whatever is lost after the last
        # arrival leaves no gap, so a receiver that drowns half way shows 0%. The byte counts miss nothing.
        lost = max(0.0, _number(sent, "bytes") - _number(received, "bytes"))
        metrics.append(Metric("loss", 100 * lost / _number(sent, "bytes"), "%"))
    _check_complete(test, received, metrics)
    return _receiver(received) + metrics


def _old_udp(test: JsonObject, total: JsonObject) -> list[Metric]:
    """Before 3.11 the only sum has the sender's rate, however little arrived."""
    _check_complete(test, total, [])
    return [*_sender(total), Metric("loss", _number(total, "lost_percent"), "%"), _jitter(total)]


def _sender(total: JsonObject) -> list[Metric]:
    metrics = [Metric("sent_rate", _number(total, "bits_per_second"), "bit/s")]
    if "retransmits" in total:
        metrics.append(Metric("retransmits", _number(total, "retransmits"), "count"))
    return metrics


def _receiver(total: JsonObject) -> list[Metric]:
    metrics = [
        Metric("received_rate", _number(total, "bits_per_second"), "bit/s"),
        Metric("received_bytes", _number(total, "bytes"), "B"),
    ]
    return [*metrics, _jitter(total)] if "jitter_ms" in total else metrics


def _jitter(total: JsonObject) -> Metric:
    return Metric("jitter", _number(total, "jitter_ms") / 1000, "s")


def _check_complete(test: JsonObject, total: JsonObject, known: list[Metric]) -> None:
    if _number(total, "bytes") == 0:
        raise ParseError("no data got through in this iperf3 run", known)
    timed = not (test.get("bytes") or test.get("blocks"))
    if timed and _number(total, "seconds") < _SHORTEST * number(test["duration"]):
        raise ParseError(f"iperf3 stopped after {total['seconds']:.3g} of {test['duration']} seconds", known)


def _number(total: JsonObject, key: str) -> float:
    value = total[key]
    if isinstance(value, bool) or not isinstance(value, int | float) or not value >= 0:
        raise ParseError(f"iperf3 gave {value!r} for {key}, which is no measurement")
    return float(value)
