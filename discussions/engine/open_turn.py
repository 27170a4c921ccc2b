"""A turn while it is being spoken."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from councillib.providers.contract import Listener, Message, Reply, Usage
from councillib.text import printable
from discussions.engine.events import Sink, TextAdded, ToolUsed, TurnRestarted, TurnWaiting
from discussions.formats.values import Step, Transcript, TurnStatus
from discussions.models import Turn

# The key, in a stopped turn's data, of an answer that a limit kept from being asked about again.
FIRST_ANSWER = "first_answer"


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
    # What an earlier try kept under `FIRST_ANSWER`, if it was given for this same step.
    first_answer: dict[str, Any] | None = None
    # Whether the call under way answers in JSON, though the task does not.
    is_json: bool = False

    def text(self, text: str) -> None:
        # JSON is for code to read; people see what is made of it.
        if self.step.task.schema is None and not self.is_json:
            self.turn.text += text
            self.sink(TextAdded(self.turn.pk, text))

    def restart(self, reason: str) -> None:
        self.turn.text, self.first_answer = "", None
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

    def keep_first_answer(self, reply: Reply) -> None:
        text = printable(reply.message.text)
        self.turn.data[FIRST_ANSWER] = {"text": text, "truncated": reply.truncated}

    def replay_first_answer(self) -> Reply | None:
        """Shows and returns the answer that was paid for before a resume, if there is one."""
        if not (kept := self.first_answer):
            return None
        self.text(kept["text"])
        return Reply(Message("assistant", (kept["text"],)), Usage(), kept["truncated"])

    def end(self, status: TurnStatus, error: str = "") -> None:
        turn, self.status = self.turn, status
        turn.status, turn.error, turn.finished_at = status, error, timezone.now()
        if status == TurnStatus.COMPLETE:
            turn.outdated = {}
        elif turn.outdated:
            turn.keep_outdated_words(error)
