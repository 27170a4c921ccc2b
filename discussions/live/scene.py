"""The rows behind a discussion's page. Once loaded, they can be shown without the database."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Self

from billing.allowances import allowance
from discussions.actions import CUT_SHORT, Action, Actions
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Attachment, Discussion, Infographic, Seat, Status, Turn
from discussions.team import team
from discussions.transcript.shape import PersonStance

# What changes on a discussion's own row while it is being watched.
PULSE_FIELDS = (
    "status",
    "title",
    "rounds",
    "queued_at",
    "stop_requested",
    "wrap_up",
    "team_version",
)
SOURCES_SHOWN = 12


@dataclass(frozen=True)
class OwnCap:
    """A cap that the owner chose, that stopped the run, and that they can raise up to `most`."""

    dollars: Decimal
    most: Decimal | None


@dataclass
class Scene:
    discussion: Discussion
    seats: dict[int | None, Seat]
    turns: dict[int, Turn]
    sources: list[Attachment]
    source_count: int
    infographics: list[Infographic]
    own_cap: OwnCap | None
    people: list[PersonStance]

    @classmethod
    def load(cls, discussion_id: str, earlier: Self | None) -> Self | None:
        discussion = Discussion.objects.filter(pk=discussion_id).order_by().first()
        return cls.of(discussion, earlier) if discussion else None

    @classmethod
    def of(cls, discussion: Discussion, earlier: Self | None = None) -> Self:
        """Reads the rows, but none that cannot have changed since the earlier scene."""
        turns = _turns(discussion, earlier.turns if earlier else {})
        # Seats change with a resume, a retry or the chair's pick, and sources only through a tool.
        was = earlier and (earlier.discussion.queued_at, earlier.discussion.casting)
        if earlier and was == (discussion.queued_at, discussion.casting):
            seats = earlier.seats
        else:
            seats = {seat.pk: seat for seat in discussion.seats.all()}
        if earlier and not any(turn.tool_calls for turn in turns.values()):
            sources, count = earlier.sources, earlier.source_count
        else:
            sources = list(discussion.attachments.all()[:SOURCES_SHOWN])
            is_all = len(sources) < SOURCES_SHOWN
            count = len(sources) if is_all else discussion.attachments.count()
        has_pictures = discussion.imported or any(t.kind == Kind.CONCLUSION for t in turns.values())
        pictures = list(discussion.infographics.defer("image")) if has_pictures else []
        is_same_team = earlier and earlier.discussion.team_version == discussion.team_version
        people = earlier.people if earlier and is_same_team else team().positions(discussion)
        return cls(discussion, seats, turns, sources, count, pictures, _own_cap(discussion), people)

    @property
    def pulse(self) -> tuple[object, ...]:
        return tuple(getattr(self.discussion, name) for name in PULSE_FIELDS)

    @property
    def is_drawing(self) -> bool:
        return any(picture.status == TurnStatus.RUNNING for picture in self.infographics)

    @property
    def councilors(self) -> list[Seat]:
        return [seat for seat in self.seats.values() if not seat.is_secretary]

    @cached_property
    def speakers(self) -> int:
        """How many speak in each round."""
        return sum(self.discussion.format.speaks_in_rounds(s.role) for s in self.seats.values())

    @property
    def columns(self) -> int:
        if self.discussion.format.speaks_in_turn:
            return 1
        return 2 if self.speakers == 4 else max(1, min(self.speakers, 3))

    def actions(self) -> Actions:
        return Actions(self.discussion, self.turns.values(), self.speakers, self.is_drawing)

    def in_order(self) -> list[Turn]:
        return sorted(self.turns.values(), key=lambda turn: (turn.round, turn.position, turn.pk))


def phase_of(actions: Actions) -> str:
    """Says whether a person's words would be heard now, at a resume, or in a follow-up."""
    discussion = actions.discussion
    if discussion.is_active:
        return "listening" if Action.INTERJECT in actions.allowed else "concluding"
    is_paused = discussion.status in CUT_SHORT and Action.RESUME in actions.allowed
    return "paused" if is_paused else "ended"


def _turns(discussion: Discussion, known: dict[int, Turn]) -> dict[int, Turn]:
    """Keeps the known turns that have ended and not run again since, and reads the others."""
    rows, kept = discussion.turns.order_by(), {}
    if ended := {pk: t for pk, t in known.items() if t.status != TurnStatus.RUNNING}:
        # A turn that is marked as out of date keeps its status and its time, but is `retried`.
        stamps = list(rows.values_list("pk", "status", "finished_at", "retried"))
        kept = {
            pk: ended[pk]
            for pk, *stamp in stamps
            if pk in ended and stamp == [ended[pk].status, ended[pk].finished_at, False]
        }
        if len(kept) == len(stamps):
            return kept
    return kept | {turn.pk: turn for turn in rows.exclude(pk__in=list(kept))}


def _own_cap(discussion: Discussion) -> OwnCap | None:
    cap = discussion.options.cap if discussion.status == Status.STOPPED else None
    # A budget, or a lower cap that staff set, gives a reason that does not name this one.
    if cap is None or f"cap of ${cap:.2f}" not in discussion.stop_reason:
        return None
    most = allowance(discussion.owner).discussion_cap
    return OwnCap(cap, most) if most is None or cap < most else None
