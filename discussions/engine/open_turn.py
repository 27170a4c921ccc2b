"""A turn while it is being spoken."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from councillib.providers.contract import Listener, Usage
from discussions.engine.events import Sink, TextAdded, ToolUsed, TurnRestarted, TurnWaiting
from discussions.formats.values import Step, Transcript, TurnStatus
from discussions.models import Turn


@dataclass(eq=False)
class OpenTurn(Listener):
    """Listens to the turn's calls, and holds what is still to be stored."""

    turn: Turn
    step: Step
    transcript: Transcript
    sink: Sink
    # How this try ended. The row may say otherwise, if it went back to its earlier words.
    status: TurnStatus = TurnStatus.RUNNING
    checkpointed: str = ""

    def text(self, text: str) -> None:
        # JSON is for code to read; people see what is made of it.
        if self.step.task.schema is None:
            self.turn.text += text
            self.sink(TextAdded(self.turn.pk, text))

    def restart(self, reason: str) -> None:
        self.turn.text = ""
        self.sink(TurnRestarted(self.turn.pk, reason))

    def waiting(self, reason: str, seconds: float) -> None:
        self.sink(TurnWaiting(self.turn.pk, reason, seconds))

    def spent(self, usage: Usage) -> None:
        self.turn.add_usage(usage)

    def used_tool(self, name: str, summary: str, **details: Any) -> None:
        self.turn.tool_calls.append({"name": name, "summary": summary, **details})
        self.sink(ToolUsed(self.turn.pk, summary))

    def note(self, note: str) -> None:
        if note and note not in self.turn.notes:
            self.turn.notes.append(note)

    def end(self, status: TurnStatus, error: str = "") -> None:
        turn, self.status = self.turn, status
        turn.status, turn.error, turn.finished_at = status, error, timezone.now()
        if status == TurnStatus.COMPLETE:
            turn.outdated = {}
        elif turn.outdated:
            turn.keep_outdated_words(error)
