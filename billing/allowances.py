"""Which limits apply to a person, and who may set them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from decimal import Decimal

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from billing.models import Allowance, Charge
from councillib.names import Named, group_ids
from councillib.providers.contract import Usage

LIMITS = ("monthly_budget", "discussion_cap", "max_running", "storage_megabytes", "unknown_price")
DEFAULT = Q(user=None, group=None)


def allowance(user: User | None) -> Allowance:
    """Returns the limits that hold for the person."""
    return highest(rows_for(user) if user else [_unlimited()])


def rows_for(user: User) -> list[Allowance]:
    rows = Allowance.objects.filter(Q(user=user) | Q(group__in=group_ids(user)) | DEFAULT)
    return deciding(user, rows.order_by("pk"))


def deciding(user: User, rows: Collection[Allowance]) -> list[Allowance]:
    """Chooses among a person's rows: their own, else their groups', else the site's.

    Only their own hold for staff, who could otherwise lift theirs by changing a group.
    """
    if own := [row for row in rows if row.user_id]:
        return own
    if user.is_staff:
        return [_unlimited()]
    return [row for row in rows if row.group_id] or list(rows)[-1:] or [Allowance()]


def highest(rows: Sequence[Allowance]) -> Allowance:
    """Takes the highest of each number, so that several groups' limits never add up."""
    if len(rows) == 1:
        return rows[0]
    given = {name: [getattr(row, name) for row in rows] for name in LIMITS}
    return Allowance(**{name: None if None in each else max(each) for name, each in given.items()})


def may_set_limits(actor: User, whom: Named | None) -> bool:
    """Says whether the actor may set a person's or a group's limits or, given none, the default.

    Staff who could lift each other's would have none.
    """
    is_staff = isinstance(whom, User) and whom.is_staff
    return actor.is_superuser or (actor.is_staff and not is_staff)


def _unlimited() -> Allowance:
    return Allowance(
        monthly_budget=None, discussion_cap=None, max_running=None, storage_megabytes=None
    )


def month_start() -> datetime:
    return timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def budgeted_charges(user: User | None) -> QuerySet[Charge]:
    """Returns the calls that count against this month's budget."""
    return Charge.objects.filter(owner=user, on_site_key=True, at__gte=month_start())


def spent_this_month(user: User | None) -> Decimal:
    return total_counted(budgeted_charges(user))


def total_counted(charges: QuerySet[Charge]) -> Decimal:
    return Decimal(charges.aggregate(total=Sum("counted", default=0))["total"])


def counted(usage: Usage, limits: Allowance) -> Decimal:
    """Returns what a call counts for. Tokens of an unknown price count at one flat rate."""
    if usage.cost is not None:
        return usage.cost
    return (usage.input + usage.output) * Decimal(limits.unknown_price) / 1_000_000


def cap_too_small(cap: Decimal, one_call: Decimal) -> str:
    return (
        f"One call here could cost ${one_call:.2f}, more than the cap of ${cap:.2f} for a whole "
        "discussion. Use a cheaper model, less source material or a higher cap."
    )


def lock_account(user: User | None) -> None:
    """Makes simultaneous decisions about one person's limits take turns. Needs a transaction."""
    if user:
        User.objects.select_for_update(no_key=True).filter(pk=user.pk).values_list("pk").first()
