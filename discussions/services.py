"""The door for every front end. `find` decides access; the rest act on what it returned."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial

from django.contrib.auth.models import AnonymousUser, User
from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from councillib.db import brief_transaction
from councillib.errors import CouncilError
from councillib.providers.local.weights import is_downloaded
from councillib.text import printable
from discussions.engine import leases
from discussions.engine.events import discussion_changed
from discussions.formats.values import Kind, Mode, Role, TurnStatus
from discussions.models import Access, Attachment, Discussion, Seat, Share, Status, Turn
from discussions.start.options import checked_cap
from discussions.start.prepare import Prepared

MAX_INTERJECTION_CHARACTERS = 10_000
MAX_INTERJECTIONS = 100
MAX_TITLE_CHARACTERS = 200
DELETE_PATIENCE_SECONDS = 3


class NotFoundError(CouncilError):
    """Also what a person gets for a discussion that exists but is not theirs to use."""


class WrongStateError(CouncilError):
    """The request was sound, but the discussion has moved on."""


class TooLateError(WrongStateError):
    """An interjection that nobody is left to hear. Offer it as a follow-up."""


def find(user: User | AnonymousUser | None, ref: str, need: Access = Access.READ) -> Discussion:
    """By id, or `last` for the person's own latest."""
    if ref == "last":
        found = Discussion.objects.visible_to(user, Access.OWN).first()
    else:
        found = Discussion.objects.visible_to(user, need).filter(pk=printable(ref)).first()
    if found is None:
        what = "earlier discussion" if ref == "last" else f"discussion {ref[:40]!r}"
        raise NotFoundError(f"You have no {what}. The history lists the ones you have.")
    if found.is_active and leases.settle_abandoned():
        found.refresh_from_db()
    return found


def requested_before(user: User | None, request_key: str) -> Discussion | None:
    earlier = Discussion.objects.filter(owner=user, request_key=request_key).exclude(request_key="")
    return earlier.first()


def start(prepared: Prepared) -> Discussion:
    """Store and queue it. A server picks it up, unless the proposal came from a command."""
    if missing := [model for model in prepared.local_models if not is_downloaded(model)]:
        raise CouncilError(
            f"The built-in model {missing[0]} is not downloaded. Save a key in Settings, or have "
            "the site's owner download the model there or with `council discuss --yes`."
        )
    discussion = prepared.discussion
    try:
        with transaction.atomic():
            discussion.heartbeat_at = None if discussion.on_server else Now()
            discussion.save(force_insert=True)
            for seat in prepared.seats:
                seat.discussion = discussion
            Seat.objects.bulk_create(prepared.seats)
            Attachment.objects.bulk_create(Attachment.of(s, discussion) for s in prepared.sources)
            announce(discussion)
    except IntegrityError:
        if earlier := requested_before(discussion.owner, discussion.request_key):
            return earlier
        raise
    return discussion


def stop(discussion: Discussion) -> None:
    with _changing(discussion):
        if discussion.is_active:
            discussion.stop_requested = True
            discussion.save(update_fields=["stop_requested"])
            leases.stop_if_unattended(discussion)


def wrap_up(discussion: Discussion) -> None:
    """Stop the councilors, and conclude from what they have said."""
    with _changing(discussion):
        if discussion.status not in (
            Status.QUEUED,
            Status.RUNNING,
            Status.STOPPED,
            Status.INTERRUPTED,
        ):
            raise WrongStateError("This discussion has already ended.")
        if not discussion.turns.filter(kind=Kind.SPEECH, status=TurnStatus.COMPLETE).exists():
            raise WrongStateError(
                "Nobody has finished speaking, so there is nothing to sum up yet."
            )
        discussion.wrap_up = True
        discussion.save(update_fields=["wrap_up"])
        discussion.turns.filter(status=TurnStatus.STOPPED).update(retried=False)
        if not discussion.is_active:
            _queue(discussion, on_server=True)


def resume(
    discussion: Discussion, *, on_server: bool = True, cost_cap: Decimal | None = None
) -> None:
    """Finish what is unfinished. If it ended with failed turns, try those again."""
    with _changing(discussion):
        if cap := checked_cap(cost_cap):
            Discussion.objects.filter(pk=discussion.pk).update(cost_cap=cap)
        if discussion.is_active:
            return
        if discussion.status == Status.COMPLETE:
            raise WrongStateError("This discussion is complete. Ask a follow-up to go on.")
        if discussion.status in (Status.PARTIAL, Status.FAILED):
            _reopen(discussion, _retryable(discussion))
        _queue(discussion, on_server=on_server)


def retry(discussion: Discussion, turn_id: int) -> None:
    with _changing(discussion):
        if discussion.is_active:
            raise WrongStateError(
                "Wait until the discussion has ended, or stop it, and then retry."
            )
        failed = _retryable(discussion).filter(pk=turn_id)
        if not failed.exists():
            raise WrongStateError(
                "Only a failed turn can be retried, and no triage once the council has debated."
            )
        _reopen(discussion, failed)
        _queue(discussion, on_server=True)


def interject(discussion: Discussion, user: User | None, text: str) -> Turn:
    text = printable(text).strip()
    if not 0 < len(text) <= MAX_INTERJECTION_CHARACTERS:
        raise CouncilError(f"Write between 1 and {MAX_INTERJECTION_CHARACTERS:,} characters.")
    with _changing(discussion):
        started = discussion.turns.exclude(status=TurnStatus.STOPPED)
        if not discussion.is_active or started.filter(kind=Kind.CONCLUSION).exists():
            raise TooLateError("The council has finished listening. Ask this as a follow-up.")
        if started.filter(kind=Kind.INTERJECTION).count() >= MAX_INTERJECTIONS:
            raise TooLateError(
                f"There are {MAX_INTERJECTIONS} interjections already. Ask a follow-up."
            )
        places = list(started.filter(kind=Kind.SPEECH).values_list("round", "position"))
        councilors = discussion.seats.exclude(role=Role.SECRETARY).count()
        if not Mode(discussion.mode).fixed_rounds and len(places) >= discussion.rounds * councilors:
            Discussion.objects.filter(pk=discussion.pk).update(rounds=F("rounds") + 1)
        round_number, position = max(places, default=(1, 0))
        return discussion.turns.create(
            key=f"interjection-{secrets.token_hex(6)}",
            kind=Kind.INTERJECTION,
            round=round_number,
            position=position,
            author=user,
            name=printable(user.get_full_name() or user.get_username()) if user else "You",
            status=TurnStatus.COMPLETE,
            text=text,
            finished_at=timezone.now(),
        )


def rename(discussion: Discussion, title: str) -> None:
    title = " ".join(printable(title).split())
    if not 0 < len(title) <= MAX_TITLE_CHARACTERS:
        raise CouncilError(f"A title has 1 to {MAX_TITLE_CHARACTERS} characters.")
    with _changing(discussion):
        discussion.title = title
        discussion.save(update_fields=["title"])


def share(discussion: Discussion, person: User | None, access: Access) -> None:
    """With one person or, given none, with the whole site. `Access.NONE` takes it back."""
    if access == Access.OWN or (person and person == discussion.owner):
        raise CouncilError("A discussion has one owner. Share it with others to read or take part.")
    with _changing(discussion):
        if person is None:
            discussion.site_access = access
            discussion.save(update_fields=["site_access"])
        elif access == Access.NONE:
            discussion.shares.filter(user=person).delete()
        else:
            Share.objects.update_or_create(
                discussion=discussion, user=person, defaults={"access": access}
            )


def delete(discussion: Discussion) -> None:
    """A running one is stopped first, so that what it has spent is still counted."""
    stop(discussion)
    deadline = time.monotonic() + DELETE_PATIENCE_SECONDS
    this = Discussion.objects.filter(pk=discussion.pk)
    while this.active().exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    this.delete()
    announce(discussion)


def announce(discussion: Discussion) -> None:
    transaction.on_commit(partial(discussion_changed.send, Discussion, discussion_id=discussion.pk))


@contextmanager
def _changing(discussion: Discussion) -> Iterator[None]:
    """Locks the row, so that a change and the runner's next step cannot cross."""
    with brief_transaction():
        try:
            discussion.refresh_from_db(
                from_queryset=Discussion.objects.select_for_update(no_key=True)
            )
        except Discussion.DoesNotExist:
            raise NotFoundError("This discussion has been deleted.") from None
        yield
        announce(discussion)


def _queue(discussion: Discussion, *, on_server: bool) -> None:
    if discussion.imported:
        raise WrongStateError(
            "An imported discussion cannot be run again. Ask a follow-up instead."
        )
    Discussion.objects.filter(pk=discussion.pk).update(
        status=Status.QUEUED,
        on_server=on_server,
        heartbeat_at=None if on_server else Now(),
        stop_requested=False,
        stop_reason="",
        queued_at=timezone.now(),
        completed_at=None,
    )
    discussion.refresh_from_db()


def _retryable(discussion: Discussion) -> QuerySet[Turn]:
    failed = discussion.turns.filter(status=TurnStatus.FAILED)
    # A triage that came after the debate could still call the debate off.
    return failed if discussion.status == Status.FAILED else failed.exclude(kind=Kind.TRIAGE)


def _reopen(discussion: Discussion, failed: QuerySet[Turn]) -> None:
    # If nothing at all was said, the discussion starts over, and its speakers hear each other.
    failed.update(status=TurnStatus.STOPPED, retried=discussion.status != Status.FAILED, error="")
