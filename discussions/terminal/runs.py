"""What `discuss` needs of the place where a discussion runs: this home, or the team's server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from discussions.models import Status
from discussions.start.proposal import Proposal
from discussions.terminal.archives import Record
from discussions.terminal.view import View

if TYPE_CHECKING:
    from discussions.start.preview import Preview

CONCLUDED = (Status.COMPLETE, Status.PARTIAL)


@dataclass(frozen=True)
class Consent:
    """What the person has agreed to, or can be asked."""

    to_built_in: bool
    # Given why links could not be read. It raises `CouncilError` to start nothing.
    # None goes on without asking.
    to_unread_links: Callable[[Sequence[str]], None] | None


class Run(Record, Protocol):
    def resume(self, *, cost_cap: float | None, infographic: bool) -> None:
        """Queues what is left to do, if anything."""

    def follow(self, view: View) -> None:
        """Returns once it has ended. Ctrl-C stops it, with all that was said stored."""

    def answer(self, answers: Sequence[str], options: Sequence[str] | None, *, done: bool) -> None:
        """Raises `WrongStateError` if the chair is no longer waiting."""

    def draw(self, *, again: bool, on_begin: Callable[[], None]) -> bool:
        """Once it has concluded, sees to a picture that is due, or one more. False if one fails."""


class Runs(Protocol):
    """`parent` and `ref` are ids, or `last`."""

    def preview(self, proposal: Proposal, parent: str | None) -> "Preview": ...

    def start(self, proposal: Proposal, parent: str | None, consent: Consent) -> Run: ...

    def find(self, ref: str) -> Run:
        """Returns one that the person may resume."""

    def close(self) -> None: ...
