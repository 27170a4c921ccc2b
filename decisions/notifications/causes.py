"""Writes notifications, and their deliveries, in the transaction of whatever caused them."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef
from django.utils import timezone

from councillib.db import brief_transaction
from decisions.models import Comment, Decision, Delivery, Notification, Poll, Webhook
from decisions.notifications.mail import mailboxes
from discussions.models import Discussion, Status

Kind = Notification.Kind

# Time for an open page to say that its owner saw the run end, or for a new run to get its title.
PAUSE = timedelta(seconds=10)
REMINDERS_AT_ONCE = 500
ENDINGS = {
    Status.COMPLETE: Kind.FINISHED,
    Status.PARTIAL: Kind.FINISHED,
    Status.FAILED: Kind.FAILED,
    Status.STOPPED: Kind.STOPPED,
}


def invited(discussion: Discussion, people: Iterable[User]) -> None:
    asker = discussion.owner_id
    rows = [
        Notification(user=person, kind=Kind.INVITATION, discussion=discussion, actor_id=asker)
        for person in people
        if person.pk != asker
    ]
    _store(rows, pause=discussion.is_active and not discussion.title)


def commented(comment: Comment, mentioned: Iterable[User], answered: Comment | None) -> None:
    """Tells each person once: those who are mentioned, and the author of what it replies to."""
    kinds = {answered.author_id: Kind.REPLY} if answered else {}
    kinds |= {person.pk: Kind.MENTION for person in mentioned}
    about = {"discussion_id": comment.discussion_id, "comment": comment}
    # While a poll is open, being able to comment shows that one has answered.
    secret = Poll.objects.filter(discussion=comment.discussion_id, anonymous=True, closed_at=None)
    actor = None if secret.exists() else comment.author
    _store(
        [
            Notification(user_id=person, kind=kind, actor=actor, **about)
            for person, kind in kinds.items()
            if person and person != comment.author_id
        ]
    )


def runs_ended(discussion_ids: Collection[str], status: Status, reason: str) -> None:
    # A stop without a reason is one that the owner asked for.
    if status not in ENDINGS or (status == Status.STOPPED and not reason):
        return
    ended = Discussion.objects.filter(pk__in=discussion_ids, owner__is_active=True).order_by()
    rows = [
        Notification(user_id=owner, kind=ENDINGS[status], discussion_id=pk)
        for pk, owner in ended.values_list("pk", "owner")
    ]
    _store(rows, pause=True)


def reviews_due() -> None:
    """Reminds owners once of each review date that has come, however long ago."""
    reminded = Notification.objects.filter(
        discussion=OuterRef("discussion"), review_on=OuterRef("review_on")
    )
    due = Decision.objects.due().filter(~Exists(reminded), discussion__owner__is_active=True)
    if not due.exists():
        return
    with brief_transaction():
        found = due.values_list("discussion", "discussion__owner", "review_on")
        _store(
            [
                Notification(user_id=owner, kind=Kind.REVIEW, discussion_id=pk, review_on=day)
                for pk, owner, day in found.order_by("review_on")[:REMINDERS_AT_ONCE]
            ]
        )


def expiring(owner_ids: Iterable[int], told_at: datetime) -> None:
    _store(
        [Notification(user_id=owner, kind=Kind.EXPIRY, created_at=told_at) for owner in owner_ids]
    )


def _store(rows: list[Notification], *, pause: bool = False) -> None:
    if not rows:
        return
    Notification.objects.bulk_create(rows)
    receivers: dict[int, list[int | None]] = {row.user_id: [] for row in rows}
    for person, webhook in Webhook.objects.filter(user__in=receivers).values_list("user", "pk"):
        receivers[person].append(webhook)
    if settings.COUNCIL_SMTP:
        for mailbox in mailboxes(User.objects.filter(pk__in=receivers)):
            if mailbox.recipient:
                receivers[mailbox.user_id].append(None)
    due_at = timezone.now() + PAUSE * pause
    Delivery.objects.bulk_create(
        Delivery(notification=row, webhook_id=webhook, due_at=due_at)
        for row in rows
        for webhook in receivers[row.user_id]
    )
