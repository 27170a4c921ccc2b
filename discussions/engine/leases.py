"""Only the holder of a discussion's lease may write to it."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from billing import allowances
from billing.ledger import DEACTIVATED
from councillib.db import brief_transaction
from discussions.formats.values import TurnStatus
from discussions.models import Discussion, Status, Turn
from discussions.team import team

# Generous, since a healthy discussion cannot tell its own deaths from a run of kills from outside.
MOST_RECOVERIES = 10
KEEPS_DYING = (
    f"The server died {MOST_RECOVERIES + 1} times in a row while it ran this discussion, with no "
    "turn finished. It may have run out of memory. Resume it, or start it again with less source "
    "material."
)


class LeaseLostError(Exception):
    """Another process has taken the discussion over, or it has been deleted."""


@dataclass(frozen=True)
class Requests:
    """What people have asked of a running discussion."""

    stop: bool = False
    wrap_up: bool = False
    # Its owner's account has been deactivated.
    deactivated: bool = False
    # The numbers of the seats to go on without.
    skipped_seats: Sequence[int] = ()


@dataclass(frozen=True)
class Lease:
    discussion_id: str
    token: str

    @cached_property
    def row(self) -> QuerySet[Discussion]:
        """Selects the discussion while the lease holds. Derive from it; never iterate it."""
        return Discussion.objects.filter(pk=self.discussion_id, lease=self.token)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with brief_transaction():
            if not self.row.update(heartbeat_at=Now()):
                raise LeaseLostError
            yield

    def release(self, status: Status, reason: str = "") -> None:
        _release(self.row, status, reason)


def acquire(discussion_id: str, *, on_server: bool) -> Lease | Status:
    """Returns the lease, or the status that stands in the way. An active one means: ask again."""
    with brief_transaction():
        this = Discussion.objects.filter(pk=discussion_id)
        discussion = this.select_for_update(no_key=True).only("status", "owner", "lease").first()
        if discussion is None:
            return Status.STOPPED
        if not discussion.is_active or (discussion.lease and not this.unattended().exists()):
            return Status(discussion.status)
        if discussion.status == Status.QUEUED and not _has_room(discussion):
            if discussion.owner and not discussion.owner.is_active:
                _release(this, Status.STOPPED, DEACTIVATED)
                return Status.STOPPED
            # A waiting command shows that it is alive, or it would be taken for interrupted.
            this.filter(on_server=False).update(heartbeat_at=Now())
            return Status.QUEUED
        lease = Lease(discussion_id, secrets.token_hex(16))
        this.update(
            status=Status.RUNNING, lease=lease.token, heartbeat_at=Now(), on_server=on_server
        )
        _cut_running_turns([discussion_id])
        return lease


def renew(drafts: Mapping[Lease, Sequence[tuple[int, str]]]) -> dict[Lease, Requests]:
    """Renews all of a process's leases at once, and stores the text of their running turns.

    A lease that is missing from the answer has been lost.
    """
    by_token = {lease.token: lease for lease in drafts}
    rows = Discussion.objects.filter(
        pk__in=[lease.discussion_id for lease in drafts], lease__in=by_token
    )
    with brief_transaction():
        rows.update(heartbeat_at=Now())
        held = {
            by_token[token]: Requests(stop, wrap_up, owner_is_active is False, skipped)
            for token, stop, wrap_up, owner_is_active, skipped in rows.order_by().values_list(
                "lease", "stop_requested", "wrap_up", "owner__is_active", "skipped_seats"
            )
        }
        if texts := [each for lease in held for each in drafts[lease]]:
            _checkpoint(texts)
    return held


def _checkpoint(texts: Sequence[tuple[int, str]]) -> None:
    # The ORM's bulk_update costs ten times as much with hundreds of streams open. And PostgreSQL
    # never times out a process that freezes in the middle of an executemany.
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH draft (id, text) AS (VALUES {', '.join(['(%s, %s)'] * len(texts))})"
            " UPDATE discussions_turn SET text = draft.text FROM draft"
            " WHERE discussions_turn.id = draft.id AND status = %s",
            [*(value for row in texts for value in row), TurnStatus.RUNNING.value],
        )


@brief_transaction()
def attend(discussion_id: str) -> int | None:
    """Shows that a server's job is waiting to run a discussion, and clears a dead process's lease.

    Returns how often in a row its process has died, or None if there is nothing left to run.
    """
    this = Discussion.objects.filter(pk=discussion_id, on_server=True).active()
    discussion = this.select_for_update(no_key=True).only("lease", "recoveries").first()
    if discussion is None:
        return None
    if discussion.lease and this.unattended().exists():
        discussion.recoveries += 1
        if discussion.recoveries > MOST_RECOVERIES:
            _release(this, Status.FAILED, KEEPS_DYING)
            return None
        _release(this, Status.QUEUED)
    this.filter(lease="").update(heartbeat_at=Now(), recoveries=discussion.recoveries)
    return discussion.recoveries


def settle_abandoned() -> list[str]:
    """Marks the runs of commands that died as interrupted, and returns their ids."""
    abandoned = Discussion.objects.unattended().filter(on_server=False)
    return _release(abandoned, Status.INTERRUPTED) if abandoned.exists() else []


def stop_if_unattended(discussion: Discussion, reason: str = "") -> None:
    """Stops a discussion that has no runner to read a request to stop."""
    this = Discussion.objects.filter(pk=discussion.pk).active()
    if _release(this.filter(Q(lease="") | Q(pk__in=this.unattended())), Status.STOPPED, reason):
        discussion.refresh_from_db()


def _has_room(discussion: Discussion) -> bool:
    limit = allowances.allowance(discussion.owner).max_running
    if limit is None:
        return True
    allowances.lock_account(discussion.owner)
    return Discussion.objects.filter(owner=discussion.owner, status=Status.RUNNING).count() < limit


@brief_transaction()
def _release(rows: QuerySet[Discussion], status: Status, reason: str = "") -> list[str]:
    on_server = dict(rows.select_for_update(no_key=True).values_list("pk", "on_server"))
    ids = list(on_server)
    Discussion.objects.filter(pk__in=ids).update(
        status=status,
        stop_reason=reason,
        lease="",
        heartbeat_at=None,
        completed_at=None if status == Status.QUEUED else timezone.now(),
    )
    _cut_running_turns(ids)
    # A command, or an evaluation, reports on its own runs.
    if served := [pk for pk in ids if on_server[pk]]:
        team().runs_ended(served, status, reason)
    return ids


def _cut_running_turns(discussion_ids: list[str]) -> None:
    running = Turn.objects.filter(discussion__in=discussion_ids, status=TurnStatus.RUNNING)
    running.update(status=TurnStatus.STOPPED)
