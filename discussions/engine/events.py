"""What a run tells those who watch it. The database is the record; these only make it live."""

from collections.abc import Callable
from dataclasses import dataclass

from django.dispatch import Signal

from discussions.models import Status, Turn

# Sent with `discussion_id` after a front end's change has been committed: a start, resume, stop,
# interjection, rename, share or deletion. A server listens, to queue jobs and refresh open pages.
discussion_changed = Signal()


@dataclass(frozen=True)
class TurnStarted:
    """`turn` is the runner's own copy, whose text grows. Watchers only read it."""

    turn: Turn


@dataclass(frozen=True)
class TextAdded:
    turn_id: int
    text: str


@dataclass(frozen=True)
class TurnRestarted:
    """The text so far is void. `reason` is empty when it was only a preamble to a tool call."""

    turn_id: int
    reason: str


@dataclass(frozen=True)
class TurnWaiting:
    """Its next attempt is held back for about this long, as by a provider's rate limit."""

    turn_id: int
    reason: str
    seconds: float


@dataclass(frozen=True)
class ToolUsed:
    turn_id: int
    summary: str


@dataclass(frozen=True)
class TurnEnded:
    """Sent once the row is stored, also for an interjection. Its text replaces what streamed."""

    turn: Turn


@dataclass(frozen=True)
class RunEnded:
    status: Status


Event = TurnStarted | TextAdded | TurnRestarted | TurnWaiting | ToolUsed | TurnEnded | RunEnded
Sink = Callable[[Event], None]
