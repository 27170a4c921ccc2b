"""Where the bars of the usage chart go. Across is in percent, so that text keeps its size."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from billing.usage import Split

BASELINE, TALLEST = 190, 160
LEFT_MARGIN = 10
GRID_STEPS = 4
LEAST_STEP = Decimal("0.01")


@dataclass(frozen=True)
class Bar:
    month: datetime
    spent: Split
    left: float
    width: float
    site_height: int
    own_height: int

    @property
    def site_top(self) -> int:
        return BASELINE - self.site_height

    @property
    def top(self) -> int:
        return self.site_top - self.own_height


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    # Each line's height on the page, and the dollars that it marks.
    grid: list[tuple[int, Decimal]]


def draw(months: Mapping[datetime, Split]) -> Chart:
    step = _round_step(max(spent.both.dollars for spent in months.values()) / GRID_STEPS)

    def height(dollars: Decimal) -> int:
        return max(1, round(TALLEST * dollars / (step * GRID_STEPS))) if dollars else 0

    width = (100 - LEFT_MARGIN) / len(months)
    bars = [
        Bar(
            month,
            spent,
            LEFT_MARGIN + at * width,
            width,
            height(spent.site.dollars),
            height(spent.own.dollars),
        )
        for at, (month, spent) in enumerate(months.items())
    ]
    marks = (step * at for at in range(GRID_STEPS + 1))
    return Chart(bars, [(BASELINE - height(mark), mark) for mark in marks])


def _round_step(least: Decimal) -> Decimal:
    least = max(least, LEAST_STEP)
    power = Decimal(10) ** least.adjusted()
    return next(power * times for times in (1, 2, 3, 5, 10) if power * times >= least)
