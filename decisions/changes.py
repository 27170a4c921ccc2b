"""The one way in which the team changes a discussion."""

from collections.abc import Iterator
from contextlib import contextmanager

from discussions.changing import changing as locked
from discussions.models import Discussion


@contextmanager
def changing(discussion: Discussion) -> Iterator[None]:
    """Holds the discussion's lock, and afterwards has its open pages fetch the team's section."""
    with locked(discussion):
        yield
        discussion.team_version += 1
        discussion.save(update_fields=["team_version"])
