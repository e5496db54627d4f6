"""A comparison in words, the same on the terminal and in the report."""

from typing import NamedTuple

from cvmlab.comparison import Comparison
from cvmlab.units import percent, quantity

NOTHING = "-"


class Figures(NamedTuple):
    baseline: str
    variant: str
    overhead: str
    interval: str
    n: str
    verdict: str


def figures(one: Comparison) -> Figures:
    unit = one.variant.unit
    baseline, variant = (
        NOTHING if value is None else quantity(value, unit) for value in (one.baseline_value, one.value)
    )
    return Figures(
        baseline,
        variant,
        NOTHING if one.overhead is None else percent(one.overhead),
        " to ".join(map(percent, one.interval)) if one.interval else NOTHING,
        str(one.n),
        one.verdict,
    )


def join(*words: str, separator: str = " ") -> str:
    return separator.join(filter(None, words))


def shorten(text: str, width: int) -> str:
    """One printable line. The middle goes, because names tend to differ at their ends."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}…{text[len(text) - tail :]}"


def failure_place(failure: dict[str, str]) -> str:
    names = ("host", "variant", "size", "devices", "benchmark", "case", "client")
    return join(*(failure[name] for name in names), failure["round"] and f"round {failure['round']}")
