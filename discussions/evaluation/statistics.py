"""Intervals and calibration. Shares and probabilities run from 0 to 1."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean

Z = NormalDist().inv_cdf(0.975)
BINS = 5

# A stated confidence, from 0 to 100, and whether the answer was right.
Forecast = tuple[int, bool]


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @property
    def holds_zero(self) -> bool:
        return self.low <= 0 <= self.high


@dataclass(frozen=True)
class Bin:
    """Answers that were given with about the same confidence."""

    confidence: float
    accuracy: float
    answers: int


def proportion(right: int, total: int) -> Interval:
    """Returns the share with Wilson's score interval."""
    centre = (right + Z**2 / 2) / (total + Z**2)
    margin = Z * sqrt(right * (total - right) / total + Z**2 / 4) / (total + Z**2)
    return Interval(right / total, max(centre - margin, 0), min(centre + margin, 1))


def paired_difference(gained: int, lost: int, total: int) -> Interval:
    """Returns the difference of two shares of the same questions, by Bonett and Price's method.

    `gained` counts those that only the first got right, and `lost` those that only the second did.
    Adding one to each keeps the interval from shrinking to nothing when the two never differ.
    """
    first, second = (gained + 1) / (total + 2), (lost + 1) / (total + 2)
    centre = first - second
    margin = Z * sqrt((first + second - centre**2) / (total + 2))
    return Interval((gained - lost) / total, max(centre - margin, -1), min(centre + margin, 1))


def brier(forecasts: Sequence[Forecast]) -> float | None:
    errors = [(confidence / 100 - right) ** 2 for confidence, right in forecasts]
    return fmean(errors) if errors else None


def reliability(forecasts: Sequence[Forecast]) -> list[Bin]:
    bins = defaultdict(list)
    for confidence, right in sorted(forecasts):
        bins[min(confidence * BINS // 100, BINS - 1)].append((confidence / 100, right))
    return [
        Bin(fmean(stated for stated, _ in held), fmean(right for _, right in held), len(held))
        for held in bins.values()
    ]
