"""The rows behind a discussion's page. Once loaded, they can be shown without the database."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from discussions import infographics
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Attachment, Discussion, Infographic, Seat, Status, Turn

# What changes on a discussion's own row while it is being watched.
PULSE_FIELDS = ("status", "title", "rounds", "queued_at", "stop_requested", "wrap_up")
SOURCES_SHOWN = 12


@dataclass
class Scene:
    discussion: Discussion
    seats: dict[int | None, Seat]
    turns: dict[int, Turn]
    sources: list[Attachment]
    source_count: int
    infographics: list[Infographic]

    @classmethod
    def load(cls, discussion_id: str, known: Mapping[int, Turn]) -> Self | None:
        discussion = Discussion.objects.filter(pk=discussion_id).first()
        return cls.of(discussion, known) if discussion else None

    @classmethod
    def of(cls, discussion: Discussion, known: Mapping[int, Turn]) -> Self:
        """The `known` turns that have ended, and not run again since, are not read again."""
        rows = discussion.turns.all()
        stamps = rows.exclude(status=TurnStatus.RUNNING).values_list("pk", "status", "finished_at")
        turns = {
            pk: known[pk]
            for pk, *stamp in (stamps if known else ())
            if pk in known and stamp == [known[pk].status, known[pk].finished_at]
        }
        turns |= {turn.pk: turn for turn in rows.exclude(pk__in=list(turns))}
        attached = discussion.attachments.all()
        sources = list(attached[:SOURCES_SHOWN])
        count = attached.count() if len(sources) == SOURCES_SHOWN else len(sources)
        pictures = list(discussion.infographics.defer("image"))
        if any(picture.status == TurnStatus.RUNNING for picture in pictures):
            infographics.pending()  # Gives up on any whose process has died.
        seats: dict[int | None, Seat] = {seat.pk: seat for seat in discussion.seats.all()}
        return cls(discussion, seats, turns, sources, count, pictures)

    def is_behind(self, now: Discussion) -> bool:
        return any(picture.status == TurnStatus.RUNNING for picture in self.infographics) or any(
            getattr(now, name) != getattr(self.discussion, name) for name in PULSE_FIELDS
        )

    @property
    def councilors(self) -> list[Seat]:
        return [seat for seat in self.seats.values() if not seat.is_secretary]

    @property
    def speakers(self) -> int:
        """How many speak in each round."""
        return sum(self.discussion.format.speaks_in_rounds(seat.role) for seat in self.councilors)

    @property
    def columns(self) -> int:
        if self.discussion.format.speaks_in_turn:
            return 1
        return 2 if self.speakers == 4 else max(1, min(self.speakers, 3))

    @property
    def phase(self) -> str:
        """Whether a person's words would be heard now, or begin a follow-up."""
        if not self.discussion.is_active:
            return "ended"
        concluding = self.of_kind(Kind.CONCLUSION, TurnStatus.RUNNING, TurnStatus.COMPLETE)
        return "concluding" if concluding else "listening"

    @property
    def has_conclusion(self) -> bool:
        return bool(self.of_kind(Kind.CONCLUSION, TurnStatus.COMPLETE))

    @property
    def may_wrap_up(self) -> bool:
        discussion = self.discussion
        cut_short = discussion.status in (Status.STOPPED, Status.INTERRUPTED)
        going = self.phase == "listening" and not discussion.wrap_up
        return (cut_short or going) and bool(self.of_kind(Kind.SPEECH, TurnStatus.COMPLETE))

    def in_order(self) -> list[Turn]:
        return sorted(self.turns.values(), key=lambda turn: (turn.round, turn.position, turn.pk))

    def of_kind(self, kind: Kind, *statuses: TurnStatus) -> list[Turn]:
        return [
            turn
            for turn in self.turns.values()
            if turn.kind == kind and (not statuses or turn.status in statuses)
        ]
