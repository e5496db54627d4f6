"""What a verification is asked, and what it answers."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

DATA_BYTES, MEASUREMENT_BYTES = 64, 48


class Rejected(Exception):
    """The evidence is not accepted. The message says why."""


@dataclass(frozen=True)
class Expected:
    data: bytes | None = None
    data_name: str = "the nonce"
    measurement: bytes | None = None
    allow_outdated: bool = False
    now: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass
class Verdict:
    """Filled in as the checks go, so that a refusal still shows how far they got."""

    facts: dict[str, str] = field(default_factory=dict)
    passed: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    def require(self, holds: object, claim: str, otherwise: str) -> None:
        if holds:
            self.passed.append(claim)
        else:
            self.reasons.append(otherwise)

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[step] = self.seconds.get(step, 0) + time.perf_counter() - began

    def compare(self, expected: Expected, data: bytes, measurement: bytes) -> None:
        self.facts.update({"report data": data.hex(), "measurement": measurement.hex()})
        if expected.data is None:
            self.unchecked.append("freshness, as no nonce was given: this may be an old report")
        else:
            holds, name = data == expected.data.ljust(DATA_BYTES, b"\0"), expected.data_name
            self.require(holds, f"the report data is {name}", f"the report data is not {name}, {expected.data.hex()}")
        if expected.measurement is None:
            self.unchecked.append("what the guest was launched with, as no measurement was given")
        else:
            wrong = f"the measurement is not the expected one, {expected.measurement.hex()}"
            self.require(measurement == expected.measurement, "the measurement is the expected one", wrong)
