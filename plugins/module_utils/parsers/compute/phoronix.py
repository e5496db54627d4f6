"""The Phoronix Test Suite's composite.xml, of one run of a suite whose results are bandwidths, such as pts/memory."""

from __future__ import annotations

import re
from xml.etree import ElementTree

from ..amounts import MB, MIB, once_each, rate
from ..base import Metric, ParseError, last_line, several_runs, slug

_NOISE = re.compile(r"\b(?:type|test|benchmark|array size):")
_BANDWIDTHS = ("MB/s", "MiB/s")


def left_out(text: str) -> list[str]:
    return [
        f"{result.findtext('Title', '')!a:.80} is left out, as {scale!a:.40} is no bandwidth"
        for result in _results(text)
        if (scale := result.findtext("Scale", "")) not in _BANDWIDTHS
    ]


def _results(text: str) -> list[ElementTree.Element]:
    if text.count("<PhoronixTestSuite>") > 1:
        raise several_runs("the Phoronix Test Suite")
    document = re.search(r"<PhoronixTestSuite>.*</PhoronixTestSuite>", text, re.DOTALL)
    if not document:
        raise ParseError(f"there is no complete composite.xml; the output ends with {last_line(text)}")
    try:
        return ElementTree.fromstring(document[0]).findall("Result")
    except ElementTree.ParseError as error:
        raise ParseError(f"composite.xml is damaged: {error}") from None


def parse(text: str) -> list[Metric]:
    """Other results, such as t-test1's seconds, are left out, as Misono et al. did."""
    metrics: list[Metric] = []
    for result in _results(text):
        title, scale = result.findtext("Title", "").lower(), result.findtext("Scale", "")
        if scale not in _BANDWIDTHS:
            continue
        words = _NOISE.sub("", f"{title} {result.findtext('Description', '').lower()}")
        name = slug(words)
        values = [entry.findtext("Value", "").strip() for entry in result.findall("Data/Entry")]
        if not values or not all(values):
            raise ParseError(f"the test {name} failed, and has no value", metrics)
        # The suite passes on each tool's figure, and cachebench's MB is 2^20 bytes.
        metrics += [rate(name, value, MIB if scale == "MiB/s" or "cachebench" in title else MB) for value in values]
    if not metrics:
        raise ParseError("composite.xml holds no bandwidth; were the suite's tests installed?")
    return once_each("the Phoronix Test Suite", metrics)
