"""Which limits apply to a person, and who may set them."""

from datetime import datetime
from decimal import Decimal

from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone

from billing.models import Allowance, Charge
from councillib.providers.contract import Usage


def allowance(user: User | None) -> Allowance:
    """Returns the person's own limits; else none for staff, and the site's for everyone else."""
    unlimited = Allowance(
        monthly_budget=None, discussion_cap=None, max_running=None, storage_megabytes=None
    )
    if user is None:
        return unlimited
    rows = Allowance.objects.filter(Q(user=user) if user.is_staff else Q(user=user) | Q(user=None))
    saved = rows.order_by(F("user").asc(nulls_last=True), "-pk").first()
    return saved or (unlimited if user.is_staff else Allowance())


def may_set_limits(actor: User, person: User | None) -> bool:
    """Says whether the actor may set a person's limits or, with no person, the default ones.

    Staff who could lift each other's would have none.
    """
    return actor.is_superuser or (actor.is_staff and not (person and person.is_staff))


def month_start() -> datetime:
    return timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def budgeted_charges(user: User | None) -> QuerySet[Charge]:
    """Returns the calls that count against this month's budget."""
    return Charge.objects.filter(owner=user, on_site_key=True, at__gte=month_start())


def spent_this_month(user: User | None) -> Decimal:
    return Decimal(budgeted_charges(user).aggregate(total=Sum("counted", default=0))["total"])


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
