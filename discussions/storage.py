"""Keeping a discussion's seats and sources within its owner's allowance, and erasing them."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, Sum

from billing.allowances import allowance, lock_account
from councillib import scrub
from councillib.documents.limits import MB, check_limits
from councillib.documents.source import Source
from councillib.errors import CouncilError
from discussions import privacy
from discussions.evidence.tables.folders import remove_abandoned
from discussions.models import Attachment, Content, Discussion, Seat
from discussions.search.triggers import WORDS_TABLE


def keep(discussion: Discussion, seats: Sequence[Seat], sources: Sequence[Source]) -> None:
    """Stores a new discussion's seats and sources. Needs a transaction, which a refusal undoes."""
    for seat in seats:
        seat.discussion = discussion
        privacy.check_words(discussion, f"The prompt of {seat.name}", seat.prompt)
    new_prompts = Content.objects.store(seat.character for seat in seats if seat.character)
    Seat.objects.bulk_create(seats)
    Attachment.objects.attach(sources, discussion)
    if new_prompts or sources:
        _check_room(discussion.owner)


def keep_page(discussion: Discussion, page: Source, others: Sequence[Source]) -> int:
    """Stores a page that a seat fetched, within the same limits, and returns its id.

    It needs a transaction too.
    """
    check_limits([*others, page], local=discussion.trusted)
    privacy.check_material(discussion, [page])
    [row] = Attachment.objects.attach([page], discussion, by_tool=True)
    _check_room(discussion.owner)
    return row.pk


def stored_bytes(user: User | None) -> int:
    """Adds up the sources and prompts of a person's discussions, each counted once."""
    attached = Attachment.objects.filter(discussion__owner=user).values("content")
    seated = Seat.objects.filter(discussion__owner=user).values("character")
    theirs = Content.objects.filter(Q(pk__in=attached) | Q(pk__in=seated))
    return int(theirs.aggregate(total=Sum("size", default=0))["total"])


def erase(discussion: Discussion, *, tidy: bool = True) -> None:
    with transaction.atomic():
        privacy.hand_down(discussion.pk)
        Discussion.objects.filter(pk=discussion.pk).delete()
        if tidy:
            transaction.on_commit(remove_traces, robust=True)


def remove_traces() -> None:
    """Frees what only deleted discussions used, and clears their words from the disk."""
    remove_abandoned()
    privacy.forget_links()
    Content.objects.free_unused()
    scrub.merge_search_index(WORDS_TABLE)
    scrub.database_file()


def _check_room(user: User | None) -> None:
    limit = allowance(user).storage_megabytes
    if limit is None:
        return
    lock_account(user)
    if (needed := stored_bytes(user)) > limit * MB:
        raise CouncilError(
            f"Your sources would come to {needed / MB:,.1f} MB, and you may keep {limit:,} MB. "
            "Delete discussions that you no longer need, attach less, or ask staff for more."
        )
