"""What was spent, added up by month, model and person."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import TypeVar

from django.db.models import Count, F, Min, Q, QuerySet, Sum

from billing.allowances import month_start
from billing.models import Charge
from councillib.text import as_cell

MONTHS_SHOWN = 12
CSV_HEADER = (
    *("month", "user", "backend", "model", "key", "calls", "input_tokens", "output_tokens"),
    *("known_cost_usd", "unpriced_calls", "unpriced_tokens"),
)
# In the order of the fields of `Spending`.
_SUMS = {
    "calls": Count("*"),
    "input": Sum("input_tokens", default=0),
    "output": Sum("output_tokens", default=0),
    "dollars": Sum("cost", default=0),
    "unpriced_calls": Count("*") - Count("cost"),
    "unpriced_tokens": Sum(F("input_tokens") + F("output_tokens"), filter=Q(cost=None), default=0),
    "against_limits": Sum("counted", default=0),
    "reserved_calls": Count("pk", filter=Q(state=Charge.State.RESERVED)),
}

Key = TypeVar("Key")


@dataclass(frozen=True)
class Spending:
    """`dollars` covers only the calls whose price is known."""

    calls: int = 0
    input: int = 0
    output: int = 0
    dollars: Decimal = Decimal(0)
    unpriced_calls: int = 0
    unpriced_tokens: int = 0
    against_limits: Decimal = Decimal(0)
    reserved_calls: int = 0

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(**{name: value + vars(other)[name] for name, value in vars(self).items()})

    @property
    def is_all_unpriced(self) -> bool:
        return 0 < self.calls == self.unpriced_calls


@dataclass(frozen=True)
class Line:
    """One person's use of one model on one kind of key."""

    user: str | None
    backend: str
    model: str
    on_site_key: bool
    spending: Spending


@dataclass(frozen=True)
class Split:
    """Spending on the site's keys, and on people's own."""

    site: Spending = Spending()
    own: Spending = Spending()

    @classmethod
    def of(cls, lines: Iterable[Line]) -> "Split":
        by_key = totals(lines, lambda line: line.on_site_key)
        return cls(by_key.get(True, Spending()), by_key.get(False, Spending()))

    @property
    def both(self) -> Spending:
        return self.site + self.own


def recent_months() -> list[datetime]:
    """Oldest first."""
    starts = [month_start()]
    while len(starts) < MONTHS_SHOWN:
        starts.insert(0, (starts[0] - timedelta(days=1)).replace(day=1))
    return starts


def lines_of(charges: QuerySet[Charge], month: datetime) -> list[Line]:
    keys = ("owner__username", "backend", "model", "on_site_key")
    rows = _during(month, charges).values_list(*keys).annotate(**_SUMS).order_by(*keys)
    return [
        Line(user, backend, model, key, Spending(*sums))
        for user, backend, model, key, *sums in rows
    ]


def split_of(charges: QuerySet[Charge], month: datetime) -> Split:
    """Quicker than adding up the month's lines, because nothing has to be sorted."""
    site, own = (
        Spending(**_during(month, charges).filter(on_site_key=key).aggregate(**_SUMS))
        for key in (True, False)
    )
    return Split(site, own)


def totals(lines: Iterable[Line], key: Callable[[Line], Key]) -> dict[Key, Spending]:
    """The largest first."""
    sums: dict[Key, Spending] = defaultdict(Spending)
    for line in lines:
        sums[key(line)] += line.spending
    return dict(sorted(sums.items(), key=lambda item: -item[1].against_limits))


def as_csv(charges: QuerySet[Charge]) -> str:
    """Every month. The byte-order mark tells Excel that it is UTF-8."""
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(CSV_HEADER)
    first = charges.aggregate(first=Min("at"))["first"] or month_start()
    month = month_start().replace(year=first.year, month=first.month)
    while month <= month_start():
        writer.writerows(_csv_row(month, line) for line in lines_of(charges, month))
        month = _after(month)
    return f"\ufeff{output.getvalue()}"


def _csv_row(month: datetime, line: Line) -> list[object]:
    spent = line.spending
    return [
        f"{month:%Y-%m}",
        *map(as_cell, (line.user or "", line.backend, line.model)),
        "site" if line.on_site_key else "own",
        *(spent.calls, spent.input, spent.output),
        "" if spent.is_all_unpriced else f"{spent.dollars:.6f}",
        *(spent.unpriced_calls, spent.unpriced_tokens),
    ]


def _during(month: datetime, charges: QuerySet[Charge]) -> QuerySet[Charge]:
    # A range uses the index, where SQLite would call Python for each row to group by month.
    return charges.filter(at__gte=month, at__lt=_after(month))


def _after(month: datetime) -> datetime:
    return (month + timedelta(days=31)).replace(day=1)
