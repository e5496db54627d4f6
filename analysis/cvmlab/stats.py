"""A ratio of variant to baseline with its interval. docs/analysis.md gives the reasons for the method."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

CONFIDENCE = 0.95

Values = NDArray[np.float64]


class Estimate(NamedTuple):
    """The mean logarithm of a ratio. With no degrees of freedom its standard error is unknown."""

    log_ratio: float
    error: float = math.nan
    freedom: float = 0

    def overhead(self, better: str) -> float:
        return overhead(self.log_ratio, better)

    def interval(self, better: str, confidence: float = CONFIDENCE) -> tuple[float, float] | None:
        if not self.freedom:
            return None
        margin = float(stdtrit(self.freedom, (1 + confidence) / 2)) * self.error
        low, high = sorted(overhead(self.log_ratio + side * margin, better) for side in (-1, 1))
        return low, high


def overhead(log_ratio: float, better: str) -> float:
    """Per cent, and positive where the variant is worse."""
    # Rounding keeps the last bits of a sum from passing for a difference; the cap keeps exp finite.
    change = 100 * math.expm1(min(round(log_ratio, 12), 700))
    return (-change if better == "higher" else change) + 0.0


def paired(variant: Values, baseline: Values) -> Estimate:
    """Student's t on the rounds' log ratios. What a round's boots have in common, such as drift, cancels."""
    logs = np.log(variant) - np.log(baseline)
    if len(logs) < 2:
        return Estimate(float(logs.mean()))
    return Estimate(float(logs.mean()), float(logs.std(ddof=1)) / math.sqrt(len(logs)), len(logs) - 1)


def unpaired(variant: Values, baseline: Values) -> Estimate:
    """Welch's t on the logarithms of independent repetitions."""
    sides = np.log(variant), np.log(baseline)
    difference = float(sides[0].mean() - sides[1].mean())
    if min(map(len, sides)) < 2:
        return Estimate(difference)
    shares = [(float(side.var(ddof=1)) / len(side), len(side) - 1) for side in sides]
    variance = sum(share for share, _ in shares)
    freedom = 1 / sum((share / variance) ** 2 / count for share, count in shares) if variance else 1
    return Estimate(difference, math.sqrt(variance), freedom)


def geometric_mean(values: Values) -> float:
    return float(np.exp(np.log(values).mean()))
