from typing import Self

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from billing.models import COST
from councillib.providers.contract import Usage
from discussions.formats.values import Kind, Role, Said, TurnStatus
from discussions.models.content import Content
from discussions.models.discussion import Discussion
from discussions.models.fields import choices

# The fields that hold what a turn said, and who said it.
WORDS = ("text", "data", "notes", "citations", "tool_calls", "backend", "model")
OUTDATED = "This was written before a turn was retried, and does not take that turn into account."


def kind_choices() -> list[tuple[str, str]]:
    """Is a function, so that a new kind needs no migration."""
    return choices(Kind)


class SeatQuerySet(models.QuerySet["Seat"]):
    def councilors(self) -> Self:
        return self.exclude(role=Role.SECRETARY)


class Seat(models.Model):
    """A councilor as they were when the discussion began."""

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="seats", db_index=False)
    number = models.PositiveSmallIntegerField(help_text="From 1, in the order of seating.")
    role = models.CharField(max_length=20, default=Role.COUNCILOR.value)
    councilor_id = models.TextField()
    councilor_ref = models.TextField(blank=True, help_text="What finds the councilor again.")
    name = models.TextField()
    description = models.TextField(blank=True)
    backend = models.TextField(blank=True, help_text="Empty for a secretary who borrows a seat's.")
    model = models.TextField(blank=True)
    stands_in_for = models.TextField(blank=True, help_text="The backend/model that had no key.")
    temperature = models.FloatField(null=True, blank=True)
    effort = models.CharField(max_length=8, blank=True)
    tool_servers = models.JSONField(default=list, blank=True, help_text="If any, only these.")
    avatar = models.TextField(blank=True)
    avatar_url = models.TextField(blank=True)
    character = models.ForeignKey(
        Content,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="seats",
        help_text="The prompt. An imported discussion recorded none.",
    )

    objects = SeatQuerySet.as_manager()

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["discussion", "number"], name="one_per_seat")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_secretary(self) -> bool:
        return self.role == Role.SECRETARY

    @property
    def prompt(self) -> str:
        return self.character.text if self.character else ""

    @property
    def voice(self) -> str:
        return f"{self.backend}/{self.model}" if self.backend else ""


class TurnQuerySet(models.QuerySet["Turn"]):
    def finished_conclusions(self) -> Self:
        return self.filter(kind=Kind.CONCLUSION, status=TurnStatus.COMPLETE)


class Turn(models.Model):
    """Anything that a model or a person said. A retry reuses the row and adds to its usage."""

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="turns", db_index=False)
    key = models.CharField(max_length=40)
    kind = models.CharField(max_length=16, choices=kind_choices)
    round = models.PositiveSmallIntegerField()
    position = models.PositiveSmallIntegerField()
    seat = models.ForeignKey(Seat, models.CASCADE, null=True, blank=True, related_name="+")
    author = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    name = models.TextField(help_text="The councilor or person who speaks.")
    status = models.CharField(max_length=10, choices=choices(TurnStatus))
    backend = models.TextField(blank=True)
    model = models.TextField(blank=True)

    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cache_read_tokens = models.PositiveIntegerField(default=0)
    cache_write_tokens = models.PositiveIntegerField(default=0)
    cost = models.DecimalField(
        **COST, null=True, blank=True, default=0, help_text="Empty if unknown."
    )

    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    seen = models.JSONField(default=list, blank=True, help_text="Keys of the turns it was shown.")
    retried = models.BooleanField(default=False)
    error = models.TextField(blank=True)
    notes = models.JSONField(default=list, blank=True, help_text="What was left out, or missed.")
    data = models.JSONField(default=dict, blank=True, help_text="What code read from the answer.")
    tool_calls = models.JSONField(default=list, blank=True)
    citations = models.JSONField(default=list, blank=True)
    text = models.TextField(blank=True)
    outdated = models.JSONField(
        default=dict, blank=True, help_text="What it said before a retry, until it is rewritten."
    )

    objects = TurnQuerySet.as_manager()

    class Meta:
        # An interjection shares its place with the turn that it follows, and has the later id.
        ordering = ["round", "position", "id"]
        constraints = [models.UniqueConstraint(fields=["discussion", "key"], name="one_per_step")]

    def __str__(self) -> str:
        return f"{self.name}: {self.key}"

    @property
    def usage(self) -> Usage:
        return Usage(
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
            cost=self.cost,
        )

    def add_usage(self, usage: Usage) -> None:
        total = self.usage + usage
        self.input_tokens, self.output_tokens, self.cost = total.input, total.output, total.cost
        self.cache_read_tokens, self.cache_write_tokens = total.cache_read, total.cache_write

    def mark_outdated(self) -> None:
        """Sets its words aside, to be shown until they have been written again."""
        self.outdated = {name: getattr(self, name) for name in WORDS}
        self.error, self.retried = OUTDATED, True

    def keep_outdated_words(self, error: str) -> None:
        for name in WORDS:
            setattr(self, name, self.outdated[name])
        self.status = TurnStatus.COMPLETE
        self.error = f"{OUTDATED} Writing it again failed. {error}" if error else OUTDATED

    def said(self, seat_number: int | None) -> Said:
        return Said(
            key=self.key,
            kind=Kind(self.kind),
            round=self.round,
            position=self.position,
            seat=seat_number,
            name=self.name,
            status=TurnStatus(self.status),
            text=self.text,
            data=self.data,
            used_tools=bool(self.tool_calls),
            citations=self.citations,
        )
