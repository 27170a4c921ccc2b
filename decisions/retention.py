"""Deletes the threads that have lain idle for as long as staff allow, once their owners are told.

A thread goes whole or stays whole, since a follow-up reads what came before it.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from audit.log import Action, record
from audit.origin import Origin, Via, coming_from
from councillib.db import brief_transaction
from decisions.models import Decision, Expiry, Retention
from decisions.models.retention import NOTICE
from decisions.notifications import causes
from discussions import services, storage
from discussions.models import Discussion, Question
from discussions.models.discussion import ACTIVE

# One notice also covers what would need the next within this time, so that nobody gets one a day.
GATHERED = timedelta(days=7)
THREADS_AT_ONCE = 200

LAST_ACTIVITY = Greatest(
    "created_at",
    "queued_at",
    # SQLite's maximum is empty if any of its values is.
    Coalesce("completed_at", "created_at"),
    Coalesce("changed_at", "created_at"),
)


@dataclass(frozen=True)
class Fate:
    goes_at: datetime
    owner_is_told: bool


def days_kept() -> int | None:
    return Retention.objects.values_list("days", flat=True).first()


def set_days(days: int | None) -> None:
    """A date that an owner has been given is never brought forward."""
    with brief_transaction():
        policy, _ = Retention.objects.select_for_update().get_or_create()
        if days == policy.days:
            return
        if days is None or days > (policy.days or 0):
            Expiry.objects.all().delete()
        policy.days = days
        policy.save()
        record(
            None, Action.SETTINGS, "retention", f"Set to {days:,} days" if days else "Turned off"
        )


def count_overdue(days: int) -> int:
    """Counts the discussions that are already past that age, and would go after the notice."""
    return _idle_since(timezone.now() - timedelta(days=days)).count()


def notices() -> QuerySet[Expiry]:
    """Selects those that still stand."""
    saving = _saving(OuterRef("told_at")).filter(thread=OuterRef("discussion__thread"))
    return Expiry.objects.filter(~Exists(saving))


def fate_of(discussion: Discussion) -> Fate | None:
    """Says when it will go if nothing happens, or None if it is kept."""
    if not (days := days_kept()):
        return None
    told = notices().filter(discussion__thread=discussion.thread)
    if told.filter(pk=discussion.pk).exists():
        return Fate(told.latest("goes_at").goes_at, owner_is_told=True)
    now, thread = timezone.now(), Discussion.objects.filter(thread=discussion.thread)
    if _saving(now).filter(thread=discussion.thread).exists():
        return None
    last = thread.aggregate(last=Max(LAST_ACTIVITY))["last"]
    return last and Fate(_goes_at(last, days, now), owner_is_told=False)


def sweep() -> None:
    """Tells owners, and deletes what they were told of. Any number of servers may do so at once."""
    if days_kept():
        with coming_from(Origin(Via.RETENTION)):
            _tell_owners()
            threads = _ripe().values_list("thread", flat=True).distinct()
            for thread in list(threads[:THREADS_AT_ONCE]):
                _delete(thread)
    # Once for them all, since on SQLite it rewrites the file.
    if Retention.objects.filter(left_traces=True).exists():
        storage.remove_traces()
        Retention.objects.update(left_traces=False)


@transaction.atomic
def _tell_owners() -> None:
    if not (days := _locked_days()):
        return
    Expiry.objects.exclude(pk__in=notices().values("pk")).delete()
    now = timezone.now()
    due = now + NOTICE - timedelta(days=days)
    idle = _idle_since(due + GATHERED)
    untold = idle.exclude(pk__in=Expiry.objects.values("pk")).order_by()
    threads = Discussion.objects.filter(thread__in=untold.values("thread")).order_by()
    last = dict(threads.values_list("thread").annotate(last=Max(LAST_ACTIVITY)))
    by_owner: dict[int, list[tuple[str, datetime]]] = defaultdict(list)
    for pk, owner, thread in untold.values_list("pk", "owner", "thread"):
        if thread in last:
            by_owner[owner].append((pk, last[thread]))
    owners = [owner for owner, rows in by_owner.items() if any(at <= due for _, at in rows)]
    Expiry.objects.bulk_create(
        (
            Expiry(discussion_id=pk, told_at=now, goes_at=_goes_at(at, days, now))
            for owner in owners
            for pk, at in by_owner[owner]
        ),
        batch_size=1_000,
    )
    causes.expiring(owners, now)


@transaction.atomic
def _delete(thread: str) -> None:
    if not _locked_days():
        return
    # Every change holds one of these locks, so nothing can save the thread after the check.
    rows = list(Discussion.objects.filter(thread=thread).order_by("created_at").select_for_update())
    if _ripe().filter(thread=thread).exists():
        for discussion in rows:
            services.delete(discussion, tidy=False)
        Retention.objects.update(left_traces=True)


def _locked_days() -> int | None:
    """Reads the setting, and makes other servers, and any change to it, wait their turn."""
    return Retention.objects.select_for_update().values_list("days", flat=True).first()


def _ripe() -> QuerySet[Discussion]:
    """Selects the discussions of each thread in which every discussion's notice has run out."""
    run_out = Exists(notices().filter(pk=OuterRef("pk"), goes_at__lte=timezone.now()))
    waiting = Discussion.objects.filter(~run_out, thread=OuterRef("thread"))
    told = Expiry.objects.values("pk")
    return Discussion.objects.filter(~Exists(waiting), pk__in=told).order_by()


def _idle_since(moment: datetime) -> QuerySet[Discussion]:
    return Discussion.objects.exclude(thread__in=_saving(moment).values("thread"))


def _saving(since: datetime | OuterRef) -> QuerySet[Discussion]:
    """Selects the discussions that keep their thread: exempt ones, and any active since then."""
    return Discussion.objects.alias(last=LAST_ACTIVITY).filter(
        Q(last__gt=since)
        | Q(status__in=ACTIVE)
        | Exists(Decision.objects.filter(discussion=OuterRef("pk")))
        | Q(imported__keys__decision__has_key="option")
        # An evaluation's go with it, and one with no owner has nobody to tell.
        | Exists(Question.objects.filter(pk=OuterRef("pk")))
        | Q(owner=None)
    )


def _goes_at(last_activity: datetime, days: int, told_at: datetime) -> datetime:
    # The next midnight, or a page would tell just when someone answered an anonymous poll.
    due = datetime.combine(last_activity.date() + timedelta(days=days + 1), time.min, UTC)
    return max(due, told_at + NOTICE)
