"""The door for every front end. Each acts on a discussion that `access.find` returned."""

import secrets
import time
from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from billing.boundary import REMEDY
from councillib.errors import CouncilError
from councillib.names import Named
from councillib.providers.local.weights import is_downloaded
from councillib.text import printable
from discussions import grants, privacy, replies, reseating, sharing, storage
from discussions.actions import CUT_SHORT, Action, Actions
from discussions.changing import announce, changing
from discussions.engine import leases
from discussions.errors import UnreadLinksError
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Access, Discussion, Status, Turn
from discussions.start import tools
from discussions.start.options import Options
from discussions.start.prepare import Prepared

MAX_INTERJECTION_CHARACTERS = 10_000
MAX_TITLE_CHARACTERS = 200
DELETE_PATIENCE_SECONDS = 3


def requested_before(user: User | None, request_key: str) -> Discussion | None:
    earlier = Discussion.objects.filter(owner=user, request_key=request_key).exclude(request_key="")
    return earlier.first()


def start(prepared: Prepared) -> Discussion:
    """Stores and queues it. A server picks it up, unless the proposal came from a command."""
    missing = [model for model in prepared.local_models if not is_downloaded(model)]
    if missing and prepared.backends.boundary.local_only:
        raise CouncilError(f"This is local only, and no local backend is ready. {REMEDY}")
    if missing:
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
            # A title is shortened by what shows, and accents can take any number of characters.
            discussion.title = discussion.title[:MAX_TITLE_CHARACTERS]
            discussion.save(force_insert=True)
            storage.keep(discussion, prepared.seats, prepared.sources)
            privacy.keep_visits(discussion, prepared.visits)
            parent = discussion.parent
            if parent and sharing.is_kept(parent, discussion.owner, discussion.options):
                grants.copy_sharing(parent, discussion)
            announce(discussion)
    except IntegrityError:
        if earlier := requested_before(discussion.owner, discussion.request_key):
            return earlier
        raise
    return discussion


def stop(discussion: Discussion) -> bool:
    """Returns whether there was anything to stop."""
    with changing(discussion):
        if not Actions.of(discussion).allows(Action.STOP):
            return False
        discussion.stop_requested = True
        discussion.save(update_fields=["stop_requested"])
        leases.stop_if_unattended(discussion)
        return True


def wrap_up(discussion: Discussion) -> None:
    """Stops the councilors, and concludes from what they have said."""
    with changing(discussion):
        Actions.of(discussion).check(Action.WRAP_UP)
        discussion.wrap_up = True
        discussion.save(update_fields=["wrap_up"])
        discussion.turns.filter(status=TurnStatus.STOPPED).update(retried=False)
        if not discussion.is_active:
            _queue(discussion, on_server=True)


def resume(
    discussion: Discussion,
    *,
    on_server: bool = True,
    cost_cap: float | None = None,
    keep_models: bool = False,
    same_cap: bool = False,
) -> bool:
    """Finishes what is unfinished, or tries failed turns again. False if it was running anyway.

    It may spend up to its cap again or, with `same_cap`, only what is left of it.
    """
    Options(cost_cap=cost_cap).check()
    movable = [] if keep_models else Actions.of(discussion).failed
    moves = reseating.planned(discussion, _rows(movable))
    with changing(discussion):
        actions = Actions.of(discussion)
        if cost_cap is not None:
            discussion.stored_options["cost_cap"] = cost_cap
            discussion.save(update_fields=["stored_options"])
        if discussion.is_active:
            # A stop that the runner has yet to finish is simply taken back.
            was_stopping, discussion.stop_requested = actions.allows(Action.RESUME), False
            discussion.save(update_fields=["stop_requested"])
            return was_stopping
        actions.check(Action.RESUME)
        reseating.check_can_speak(discussion, moves)
        if discussion.status not in CUT_SHORT:
            _reopen(discussion, actions.failed)
        reseating.apply(discussion, moves)
        _queue(discussion, on_server=on_server, same_cap=same_cap)
        return True


def retry(discussion: Discussion, turn_id: int, backend: str = "", model: str = "") -> None:
    """Speaks a failed turn again, on its councilor's present model unless given another."""
    failed = [turn for turn in Actions.of(discussion).failed if turn.pk == turn_id]
    moves = reseating.planned(discussion, _rows(failed), backend, model)
    with changing(discussion):
        actions = Actions.of(discussion)
        actions.check(Action.RETRY, actions.turn(turn_id))
        _reopen(discussion, [turn for turn in actions.failed if turn.pk == turn_id])
        reseating.apply(discussion, moves)
        _queue(discussion, on_server=True)


def skip(discussion: Discussion, turn_id: int) -> None:
    """Goes on without the councilor who is speaking this turn, for the rest of the run."""
    with changing(discussion):
        actions = Actions.of(discussion)
        actions.check(Action.SKIP, actions.turn(turn_id))
        number = discussion.turns.values_list("seat__number", flat=True).get(pk=turn_id)
        discussion.skipped_seats = sorted({*discussion.skipped_seats, number})
        discussion.save(update_fields=["skipped_seats"])


def interject(discussion: Discussion, user: User | None, text: str) -> Turn:
    """Adds words for every turn that starts later. A stopped discussion keeps them for a resume."""
    text = printable(text).strip()
    if not 0 < len(text) <= MAX_INTERJECTION_CHARACTERS:
        raise CouncilError(f"Write between 1 and {MAX_INTERJECTION_CHARACTERS:,} characters.")
    with changing(discussion):
        actions = Actions.of(discussion)
        actions.check(Action.INTERJECT)
        privacy.check_may_speak_in(discussion, user)
        privacy.check_words(discussion, "That", text)
        tools.check_may_direct(discussion, user)
        if user and user.pk not in (discussion.owner_id, *discussion.interjectors):
            discussion.interjectors.append(user.pk)
            discussion.save(update_fields=["interjectors"])
        if actions.adds_a_round:
            Discussion.objects.filter(pk=discussion.pk).update(rounds=F("rounds") + 1)
        spoken = discussion.turns.filter(kind=Kind.SPEECH).exclude(status=TurnStatus.STOPPED)
        round_number, position = max(spoken.values_list("round", "position"), default=(1, 0))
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


def answer(
    discussion: Discussion,
    answers: Sequence[str],
    options: Sequence[str] | None = None,
    *,
    done: bool = True,
) -> None:
    """Answers the chair's questions, in their order. Until `done`, the run goes on waiting."""
    with changing(discussion):
        Actions.of(discussion).check(Action.ANSWER)
        privacy.check_words(discussion, "An answer", "\n".join([*answers, *(options or ())]))
        discussion.reply = replies.checked(
            replies.frame_of(discussion), answers, options, done=done
        )
        discussion.save(update_fields=["reply"])


def rename(discussion: Discussion, title: str) -> None:
    title = " ".join(printable(title).split())
    if not 0 < len(title) <= MAX_TITLE_CHARACTERS:
        raise CouncilError(f"A title has 1 to {MAX_TITLE_CHARACTERS} characters.")
    with changing(discussion):
        discussion.title = title
        discussion.save(update_fields=["title"])


def share(discussion: Discussion, whom: Named | None, level: Access) -> None:
    """Shares it with a person, a group or, given none, the site. `Access.NONE` takes it back."""
    if level == Access.OWN or (whom and whom == discussion.owner):
        raise CouncilError("A discussion has one owner. Share it with others to read or take part.")
    with changing(discussion):
        grants.grant(discussion, whom, level)


def delete(discussion: Discussion, *, tidy: bool = True) -> None:
    """Erases it. A running one is stopped first, so that its calls are settled.

    Without `tidy`, the caller runs `storage.remove_traces` once it has deleted all that it will.
    """
    stop(discussion)
    deadline = time.monotonic() + DELETE_PATIENCE_SECONDS
    this = Discussion.objects.filter(pk=discussion.pk)
    while this.active().exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    storage.erase(discussion, tidy=tidy)
    announce(discussion)


def _queue(discussion: Discussion, *, on_server: bool, same_cap: bool = False) -> None:
    Discussion.objects.filter(pk=discussion.pk).update(
        status=Status.QUEUED,
        on_server=on_server,
        heartbeat_at=None if on_server else Now(),
        stop_requested=False,
        stop_reason="",
        skipped_seats=[],
        recoveries=0,
        queued_at=timezone.now(),
        cap_since=(discussion.cap_since or discussion.queued_at) if same_cap else None,
        completed_at=None,
    )
    discussion.refresh_from_db()


def _rows(turns: list[Turn]) -> QuerySet[Turn]:
    return Turn.objects.filter(pk__in=[turn.pk for turn in turns])


def _reopen(discussion: Discussion, failed: list[Turn]) -> None:
    # If nothing at all was said, the discussion starts over, and its speakers hear each other.
    retried = discussion.status != Status.FAILED
    # One that is out of date keeps its words meanwhile, and any run writes it again.
    _rows(failed).filter(status=TurnStatus.FAILED).update(
        status=TurnStatus.STOPPED, retried=retried, error=""
    )
