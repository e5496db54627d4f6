"""systemd-analyze time, or the same line from the journal. Every phase is optional."""

from __future__ import annotations

import re

from . import series
from .amounts import NUMBER, scaled
from .base import Metric, ParseError, last_line

_SECONDS = {"y": "31557600", "month": "2629800", "w": "604800", "d": "86400", "h": "3600", "min": "60"}
_SECONDS |= {"ms": "1e-3", "us": "1e-6", "\u03bcs": "1e-6", "\u00b5s": "1e-6", "s": "1"}
_PART = rf"({NUMBER})({'|'.join(_SECONDS)})\b"
_SPAN = rf"(?:{NUMBER}(?:{'|'.join(_SECONDS)})\b ?){{1,8}}|0"
_PHASE = re.compile(rf"({_SPAN}) ?\(([a-z -]+)\)")


def parse(text: str) -> list[Metric]:
    return series.each(series.split(text, r"Startup finished in .*\("), _run)


def _run(text: str) -> list[Metric]:
    text = re.sub(r"[ \t]+", " ", text)
    if "not yet finished" in text:
        raise ParseError("the boot has not finished yet; run 'systemctl is-system-running --wait' first")
    # A user's own systemd logs the same words, without phases.
    lines = [line for line in re.findall(r"Startup finished in (.*)", text) if "(" in line]
    if not lines:
        raise ParseError(f"there is no line 'Startup finished in' with phases; the output ends with {last_line(text)}")
    parts, equals, total = (side.strip() for side in lines[0].strip().removesuffix(".").partition("="))
    phases = [_PHASE.fullmatch(part.strip()) for part in parts.split("+")]
    metrics = [Metric(re.sub("[ -]", "_", phase[2]), _seconds(phase[1]), "s") for phase in phases if phase]
    if not all(phases) or ((equals or len(phases) > 1) and not re.fullmatch(_SPAN, total)):
        raise ParseError(f"the line of phases is cut off or garbled: {lines[0][:200]!r}")
    if total:
        metrics.append(Metric("total", _seconds(total), "s"))
    if reached := re.search(rf"\.target reached after ({_SPAN}) ?in userspace", text):
        metrics.append(Metric("target_reached", _seconds(reached[1]), "s"))
    return metrics


def _seconds(span: str) -> float:
    return round(sum((scaled(number, _SECONDS[unit]) for number, unit in re.findall(_PART, span)), 0.0), 6)
