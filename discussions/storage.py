"""Keeping a discussion's seats and sources, and erasing them again."""

from collections.abc import Sequence

from django.db import transaction

from councillib.documents.source import Source
from discussions.models import Attachment, Content, Discussion, Seat


def keep(discussion: Discussion, seats: Sequence[Seat], sources: Sequence[Source]) -> None:
    """Stores a new discussion's seats and sources. Needs a transaction."""
    for seat in seats:
        seat.discussion = discussion
    Content.objects.store(seat.character for seat in seats if seat.character)
    Seat.objects.bulk_create(seats)
    Attachment.objects.attach(sources, discussion)


@transaction.atomic
def erase(discussion: Discussion) -> None:
    # Its follow-ups still remember what came before it.
    Discussion.objects.filter(parent=discussion).update(parent=discussion.parent_id)
    Discussion.objects.filter(pk=discussion.pk).delete()
