"""A turn while it is being spoken."""

from dataclasses import dataclass, field

from django.utils import timezone

from councillib.documents.source import Source
from councillib.providers.contract import Listener, Usage
from discussions.engine.events import Sink, TextAdded, ToolUsed, TurnRestarted
from discussions.formats.values import Step, Transcript, TurnStatus
from discussions.models import Turn


@dataclass(eq=False)
class OpenTurn(Listener):
    """Listens to the turn's calls, and holds what is still to be stored."""

    turn: Turn
    step: Step
    transcript: Transcript
    sink: Sink
    fetched: list[Source] = field(default_factory=list)
    checkpointed: str = ""

    def text(self, text: str) -> None:
        # JSON is for code to read; people see what is made of it.
        if self.step.task.schema is None:
            self.turn.text += text
            self.sink(TextAdded(self.turn.pk, text))

    def restart(self, reason: str) -> None:
        self.turn.text = ""
        self.sink(TurnRestarted(self.turn.pk, reason))

    def spent(self, usage: Usage) -> None:
        self.turn.add_usage(usage)

    def used_tool(self, name: str, summary: str) -> None:
        self.turn.tool_calls.append({"name": name, "summary": summary})
        self.sink(ToolUsed(self.turn.pk, summary))

    def note(self, note: str) -> None:
        if note and note not in self.turn.notes:
            self.turn.notes.append(note)

    def end(self, status: TurnStatus, error: str = "") -> None:
        self.turn.status, self.turn.error = status, error
        self.turn.finished_at = timezone.now()
