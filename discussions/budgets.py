"""Limits on what a person may spend and run."""

from datetime import datetime
from decimal import Decimal

from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone

from councillib.errors import CouncilError
from councillib.providers.contract import Usage
from discussions.formats.values import TurnStatus
from discussions.models import Allowance, Charge, Discussion, Status, Turn
from settings_app.backends.catalog import Backends

MILLION = 1_000_000


class LimitReachedError(CouncilError):
    pass


def allowance(user: User | None) -> Allowance:
    """The person's own limits; else none for staff, and the site's for everyone else."""
    unlimited = Allowance(monthly_budget=None, discussion_cap=None, max_running=None)
    if user is None:
        return unlimited
    rows = Allowance.objects.filter(Q(user=user) if user.is_staff else Q(user=user) | Q(user=None))
    saved = rows.order_by(F("user").asc(nulls_last=True), "-pk").first()
    return saved or (unlimited if user.is_staff else Allowance())


def month_start() -> datetime:
    return timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def spent_this_month(user: User | None) -> Decimal:
    charges = Charge.objects.filter(owner=user, on_site_key=True, at__gte=month_start())
    return _total(charges, "counted")


def lock_account(user: User | None) -> None:
    """Makes simultaneous decisions about one person's limits take turns. Needs a transaction."""
    if user:
        User.objects.select_for_update(no_key=True).filter(pk=user.pk).values_list("pk").get()


class Budget:
    """Pays for one person's calls, in one discussion if it is given."""

    def __init__(
        self, user: User | None, backends: Backends, discussion: Discussion | None = None
    ) -> None:
        self._user, self._backends, self._discussion = user, backends, discussion
        limits = allowance(user)
        self._monthly: Decimal | None = limits.monthly_budget
        self._unknown_price = Decimal(limits.unknown_price)
        caps = (limits.discussion_cap, discussion.cost_cap) if discussion else ()
        self._cap: Decimal | None = min((cap for cap in caps if cap is not None), default=None)

    def is_limited(self, backend: str) -> bool:
        return self._cap is not None or self._budget(backend) is not None

    def counted(self, usage: Usage) -> Decimal:
        """What a call counts for. Tokens of an unknown price count at one flat rate."""
        if usage.cost is not None:
            return usage.cost
        return (usage.input + usage.output) * self._unknown_price / MILLION

    def charge(self, backend: str, model: str, usage: Usage) -> Charge:
        return Charge(
            owner=self._user,
            discussion=self._discussion,
            backend=backend,
            model=model,
            on_site_key=not self._backends.uses_own_key(backend),
            input_tokens=usage.input,
            output_tokens=usage.output,
            cost=usage.cost,
            counted=self.counted(usage),
        )

    def affords(self, backend: str, most: Decimal) -> bool:
        """Whether a call that costs at most this may start now.

        False means that running calls hold the rest, and may yet leave enough. Needs a transaction.
        """
        if not most:
            return True
        lock_account(self._user)
        running = Turn.objects.filter(
            discussion__status=Status.RUNNING,
            discussion__owner=self._user,
            status=TurnStatus.RUNNING,
        )
        room = []
        if (budget := self._budget(backend)) is not None:
            left = budget - spent_this_month(self._user)
            if most > left:
                raise LimitReachedError(
                    f"The monthly budget of ${budget:.2f} on the site's keys has "
                    f"${max(left, 0):.2f} left, and the next call could cost ${most:.2f}. Save a "
                    "key of your own, ask staff to raise the budget, or wait for next month."
                )
            room.append(left - _total(running, "reserved"))
        if self._discussion and self._cap is not None:
            left = self._left_under(self._cap, self._discussion, most)
            room.append(left - _total(running.filter(discussion=self._discussion), "reserved"))
        return all(most <= left for left in room)

    def _budget(self, backend: str) -> Decimal | None:
        return None if self._backends.uses_own_key(backend) else self._monthly

    def _left_under(self, cap: Decimal, discussion: Discussion, most: Decimal) -> Decimal:
        if most > cap:
            raise LimitReachedError(
                f"One call here could cost ${most:.2f}, more than the cap of ${cap:.2f} for a "
                "whole discussion. Use a cheaper model, less source material or a higher cap."
            )
        charges = Charge.objects.filter(discussion=discussion, at__gte=discussion.queued_at)
        left = cap - _total(charges, "counted")
        if most > left:
            raise LimitReachedError(
                f"The next call could take this discussion past its cap of ${cap:.2f}. Resume it "
                "to allow as much again."
            )
        return left


def _total(rows: QuerySet[Charge] | QuerySet[Turn], field: str) -> Decimal:
    return Decimal(rows.aggregate(total=Sum(field, default=0))["total"])
