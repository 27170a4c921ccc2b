"""The ledger's totals since the site began, without reading the whole ledger each time.

Rows that can no longer change are added to one stored row, and only later ones are read. No charge
is ever deleted, and none counts before it has ended, so no total ever falls.
"""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from django.db import OperationalError
from django.db.models import BigIntegerField, Count, F, Q, QuerySet, Sum
from django.db.models.functions import Cast, Round
from django.utils import timezone

from billing.models import Charge, Tally

# By then every row with a lower id has been committed.
QUIET = timedelta(minutes=5)
# A call that has not ended by then went with its process.
LOST_AFTER = timedelta(hours=6)
LOST = "lost"
# Whole numbers add up the same in any order. A total that fell by a rounding would read as a reset.
NANO = 10**9
SUMS = {
    "calls": Count("*"),
    "input": Sum("input_tokens"),
    "output": Sum("output_tokens"),
    "nanodollars": Sum(Cast(Round(F("cost") * NANO), BigIntegerField()), default=0),
    "unpriced": Count("*") - Count("cost"),
}


class Key(NamedTuple):
    # One of `SUMS`.
    measure: str
    backend: str
    on_site_key: bool
    failure: str


def totals() -> Counter[Key]:
    stored = Tally.objects.first() or Tally()
    found = Counter({Key(*key): amount for *key, amount in stored.totals})
    if through := _closed_through(stored.through):
        found.update(_added_up(Charge.objects.filter(pk__gt=stored.through, pk__lte=through)))
        # The totals are right without it, and are most wanted when the disk is full.
        with suppress(OperationalError):
            Tally.objects.bulk_create([Tally()], ignore_conflicts=True)
            Tally.objects.filter(through=stored.through).update(
                through=through, totals=[[*key, amount] for key, amount in found.items()]
            )
    later = Charge.objects.filter(pk__gt=through or stored.through)
    found.update(_added_up(later.exclude(state=Charge.State.RESERVED)))
    return found


def reserved() -> int:
    """Counts the calls that are under way, or that a crash has lately cut off."""
    recent = Charge.objects.filter(at__gte=timezone.now() - LOST_AFTER)
    return recent.filter(state=Charge.State.RESERVED).count()


def _closed_through(after: int) -> int | None:
    """Returns the last id up to which no row can change or appear, if it is a later one."""
    now = timezone.now()
    ids = Charge.objects.filter(pk__gt=after).order_by("pk").values_list("pk", flat=True)
    # Read first, so that a row that is written meanwhile is never taken for closed.
    ids = ids.filter(pk__lte=ids.last() or 0)
    is_open = Q(at__gte=now - QUIET) | Q(at__gte=now - LOST_AFTER, state=Charge.State.RESERVED)
    first_open = ids.filter(is_open).first()
    return (ids.filter(pk__lt=first_open) if first_open else ids).last()


def _added_up(charges: QuerySet[Charge]) -> Counter[Key]:
    found: Counter[Key] = Counter()
    calls = charges.exclude(state=Charge.State.FREE)
    groups = calls.values_list("backend", "on_site_key", "state", "failure").annotate(**SUMS)
    for backend, on_site_key, state, failure, *amounts in groups:
        kind = LOST if state == Charge.State.RESERVED else failure
        for measure, amount in zip(SUMS, amounts, strict=True):
            found[Key(measure, backend, on_site_key, kind)] += int(amount)
    return found
