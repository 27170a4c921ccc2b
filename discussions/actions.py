"""What can be done to a discussion in its present state, and why not.

Services enforce these answers and pages offer them. Who may act is the business of `access`.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property
from typing import Self

from discussions.errors import TooLateError, WrongStateError
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion, Status, Turn
from discussions.start.options import MAX_ROUNDS

MAX_INTERJECTIONS = 100
CUT_SHORT = (Status.STOPPED, Status.INTERRUPTED)
ENDED = "This discussion has already ended."
RUNNING = "This discussion is already running."
STILL_RUNNING = "That discussion is still running. Interject, or wait until it ends."
NOTHING_TO_DRAW = "There is no conclusion to draw. Finish the discussion with a summary first."
BEING_DRAWN = "An infographic is already being drawn. Wait for it."
IMPORTED = "An imported discussion cannot be run again. Ask a follow-up instead."


class Action(StrEnum):
    STOP = auto()
    WRAP_UP = auto()
    RESUME = auto()
    INTERJECT = auto()
    FOLLOW_UP = auto()
    DRAW = auto()
    ANSWER = auto()
    # These two are done to one turn.
    RETRY = auto()
    SKIP = auto()


@dataclass(frozen=True)
class Actions:
    """Answers from the rows that it is given, without the database."""

    discussion: Discussion
    turns: Collection[Turn]
    # How many councilors speak in each round.
    speakers: int
    is_drawing: bool

    @classmethod
    def of(cls, discussion: Discussion) -> Self:
        fields = ("discussion", "kind", "status", "round", "position", "seat", "outdated")
        roles = discussion.seats.values_list("role", flat=True)
        return cls(
            discussion,
            list(discussion.turns.only(*fields)),
            sum(map(discussion.format.speaks_in_rounds, roles)),
            discussion.infographics.filter(status=TurnStatus.RUNNING).exists(),
        )

    @cached_property
    def allowed(self) -> frozenset[Action]:
        """Those on the whole discussion. A template can ask `"stop" in actions.allowed`."""
        return frozenset(filter(self.allows, Action))

    @cached_property
    def failed(self) -> list[Turn]:
        """The turns that a retry would speak again, with any whose rewriting failed."""
        # A triage or a frame that came after the debate would contradict it.
        has_debated = self.discussion.status != Status.FAILED
        return [
            turn
            for turn in self.turns
            if (turn.status == TurnStatus.FAILED or is_outdated(turn))
            and not (Kind(turn.kind).is_preliminary and has_debated)
        ]

    @property
    def adds_a_round(self) -> bool:
        """Whether an interjection would, because no councilor's turn is left to hear it."""
        discussion = self.discussion
        is_fixed = discussion.format.rounds or discussion.wrap_up
        return not (self._has_turns_left or is_fixed) and discussion.rounds < MAX_ROUNDS

    @property
    def is_concluding(self) -> bool:
        return bool(self._started(Kind.CONCLUSION))

    def turn(self, turn_id: int) -> Turn | None:
        return next((turn for turn in self.turns if turn.pk == turn_id), None)

    def allows(self, action: Action, turn: Turn | None = None) -> bool:
        return not self.why_not(action, turn)

    def check(self, action: Action, turn: Turn | None = None) -> None:
        if reason := self.why_not(action, turn):
            raise (TooLateError if action == Action.INTERJECT else WrongStateError)(reason)

    def why_not(self, action: Action, turn: Turn | None = None) -> str:
        """Returns the reason to refuse it, or nothing."""
        match action:
            case Action.STOP:
                return "" if self.discussion.is_active else ENDED
            case Action.WRAP_UP:
                return self._wrap_up()
            case Action.RESUME:
                return self._resume()
            case Action.INTERJECT:
                return self._interject()
            case Action.FOLLOW_UP:
                return STILL_RUNNING if self.discussion.is_active else ""
            case Action.DRAW:
                return self._draw()
            case Action.ANSWER:
                return self._answer()
            case Action.RETRY:
                return self._retry(turn)
            case Action.SKIP:
                return self._skip(turn)

    def _wrap_up(self) -> str:
        if not self._is_unfinished:
            return IMPORTED if self.discussion.imported else ENDED
        if not self._count(Kind.SPEECH, TurnStatus.COMPLETE):
            return "Nobody has finished speaking, so there is nothing to sum up yet."
        return ""

    def _resume(self) -> str:
        discussion = self.discussion
        if discussion.is_active:
            return "" if discussion.stop_requested else RUNNING
        if discussion.status == Status.COMPLETE and not any(map(is_outdated, self.turns)):
            return "This discussion is complete. Ask a follow-up to go on."
        return IMPORTED if discussion.imported else ""

    def _interject(self) -> str:
        discussion = self.discussion
        if not self._is_unfinished or self.is_concluding:
            return "The council has finished listening. Ask this as a follow-up."
        if self._started(Kind.INTERJECTION) >= MAX_INTERJECTIONS:
            return f"There are {MAX_INTERJECTIONS} interjections already. Ask a follow-up."
        is_heard = self._has_turns_left or self.adds_a_round
        if not (is_heard or discussion.format.has_conclusion(discussion.options)):
            return "No turn is left in which this could be heard. Ask it as a follow-up."
        return ""

    def _draw(self) -> str:
        if not self._count(Kind.CONCLUSION, TurnStatus.COMPLETE):
            return NOTHING_TO_DRAW
        return BEING_DRAWN if self.is_drawing else ""

    def _answer(self) -> str:
        is_open = self._count(Kind.ANSWERS, TurnStatus.RUNNING, TurnStatus.STOPPED)
        if is_open and not self.discussion.reply.get("done"):
            return ""
        return "The chair is not waiting for answers. To add something, interject or follow up."

    def _retry(self, turn: Turn | None) -> str:
        if self.discussion.is_active:
            return "Wait until the discussion has ended, or stop it, and then retry."
        if turn not in self.failed:
            return "Only a failed turn can be retried, and no triage or frame after the debate."
        return IMPORTED if self.discussion.imported else ""

    def _skip(self, turn: Turn | None) -> str:
        if turn and turn.status == TurnStatus.RUNNING and Kind(turn.kind).is_deliberation:
            return ""
        return "That councilor is no longer speaking."

    @property
    def _is_unfinished(self) -> bool:
        discussion = self.discussion
        return discussion.is_active or (discussion.status in CUT_SHORT and not discussion.imported)

    @property
    def _has_turns_left(self) -> bool:
        planned = 0 if self.discussion.wrap_up else self.discussion.rounds * self.speakers
        return self._started(Kind.SPEECH) < planned

    def _started(self, kind: Kind) -> int:
        return self._count(kind, TurnStatus.RUNNING, TurnStatus.COMPLETE, TurnStatus.FAILED)

    def _count(self, kind: Kind, *statuses: TurnStatus) -> int:
        return sum(self._counts[kind, status] for status in statuses)

    @cached_property
    def _counts(self) -> Counter[tuple[str, str]]:
        return Counter((turn.kind, turn.status) for turn in self.turns)


def is_outdated(turn: Turn) -> bool:
    """Says whether it is an old summary or conclusion that could not be written again."""
    return turn.status == TurnStatus.COMPLETE and bool(turn.outdated)
