"""The door for every front end. `find` decides access; the rest act on what it returned."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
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
from discussions import reseating, storage
from discussions.engine import leases
from discussions.engine.events import discussion_changed
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Access, Discussion, Share, Status, Turn
from discussions.start.options import MAX_ROUNDS, Options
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


class UnreadLinksError(CouncilError):
    """Nothing has been paid for, and the person may start all the same."""

    def __init__(self, failures: list[str]) -> None:
        super().__init__(
            f"{' '.join(failures)} Nothing was started. Fix the link, or allow unread links "
            "(`allow_unread_links`) to go ahead without it."
        )
        self.failures = failures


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
    if prepared.unread_links and not discussion.options.allow_unread_links:
        raise UnreadLinksError(prepared.unread_links)
    try:
        with transaction.atomic():
            discussion.heartbeat_at = None if discussion.on_server else Now()
            discussion.save(force_insert=True)
            storage.keep(discussion, prepared.seats, prepared.sources)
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
    discussion: Discussion, *, on_server: bool = True, cost_cap: float | None = None
) -> None:
    """Finishes what is unfinished. If it ended with failed turns, tries those again."""
    Options(cost_cap=cost_cap).check()
    moves = reseating.planned(discussion, _retryable(discussion))
    with _changing(discussion):
        if cost_cap is not None:
            discussion.stored_options["cost_cap"] = cost_cap
            discussion.save(update_fields=["stored_options"])
        if discussion.is_active:
            # A stop that the runner has yet to finish is simply taken back.
            discussion.stop_requested = False
            discussion.save(update_fields=["stop_requested"])
            return
        if discussion.status == Status.COMPLETE:
            raise WrongStateError("This discussion is complete. Ask a follow-up to go on.")
        if not discussion.imported:
            reseating.check_can_speak(discussion, moves)
        if discussion.status in (Status.PARTIAL, Status.FAILED):
            _reopen(discussion, _retryable(discussion))
        reseating.apply(discussion, moves)
        _queue(discussion, on_server=on_server)


def retry(discussion: Discussion, turn_id: int, backend: str = "", model: str = "") -> None:
    """Speaks a failed turn again, on its councilor's present model unless given another."""
    failed = _retryable(discussion).filter(pk=turn_id)
    moves = reseating.planned(discussion, failed, backend, model)
    with _changing(discussion):
        if discussion.is_active:
            raise WrongStateError(
                "Wait until the discussion has ended, or stop it, and then retry."
            )
        if not failed.exists():
            raise WrongStateError(
                "Only a failed turn can be retried, and no triage once the council has debated."
            )
        _reopen(discussion, failed)
        reseating.apply(discussion, moves)
        _queue(discussion, on_server=True)


def skip(discussion: Discussion, turn_id: int) -> None:
    """Goes on without the councilor who is speaking this turn, for the rest of the run."""
    with _changing(discussion):
        turn = discussion.turns.filter(pk=turn_id, status=TurnStatus.RUNNING).first()
        if not (turn and turn.seat and Kind(turn.kind).is_deliberation):
            raise WrongStateError("That councilor is no longer speaking.")
        discussion.skipped_seats = sorted({*discussion.skipped_seats, turn.seat.number})
        discussion.save(update_fields=["skipped_seats"])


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
        if len(places) >= discussion.rounds * discussion.seats.councilors().count():
            _make_room_to_be_heard(discussion)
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


def _make_room_to_be_heard(discussion: Discussion) -> None:
    """Adds a round, as no councilor's turn is left. Past the limit, the conclusion must do."""
    if not discussion.format.rounds and discussion.rounds < MAX_ROUNDS:
        Discussion.objects.filter(pk=discussion.pk).update(rounds=F("rounds") + 1)
    elif not discussion.format.has_conclusion(discussion.options):
        raise TooLateError("No turn is left in which this could be heard. Ask it as a follow-up.")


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
    storage.erase(discussion)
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
        skipped_seats=[],
        recoveries=0,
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
