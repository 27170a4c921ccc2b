"""The lock that every change to a discussion takes, apart from `services` and its slow imports."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.db import transaction
from django.utils import timezone

from councillib.db import brief_transaction
from discussions.engine.events import discussion_changed
from discussions.errors import NotFoundError
from discussions.models import Discussion


def announce(discussion: Discussion) -> None:
    transaction.on_commit(partial(discussion_changed.send, Discussion, discussion_id=discussion.pk))


@contextmanager
def changing(discussion: Discussion) -> Iterator[None]:
    """Locks the row, so that a change and the runner's next step cannot cross."""
    with brief_transaction():
        try:
            discussion.refresh_from_db(
                from_queryset=Discussion.objects.select_for_update(no_key=True)
            )
        except Discussion.DoesNotExist:
            raise NotFoundError("This discussion has been deleted.") from None
        yield
        discussion.changed_at = timezone.now()
        Discussion.objects.filter(pk=discussion.pk).update(changed_at=discussion.changed_at)
        announce(discussion)
