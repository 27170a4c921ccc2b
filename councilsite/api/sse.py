"""Turns the state of a discussion into the events that one listener has not had yet."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from discussions.formats.values import TurnStatus
from discussions.models import Turn
from discussions.transcript.shape import PERSON_ID

# A turn that is spoken again keeps its row, and gets a new start.
Stage = tuple[datetime, str]


def event(name: str, **data: object) -> str:
    # ASCII, because some clients also break lines at U+2028 and its kin.
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


class EventWriter:
    def __init__(self, councilor_ids: Mapping[int | None, str]) -> None:
        """`councilor_ids` is keyed by seat."""
        self.stages: dict[int, Stage] = {}
        self._councilor_ids = councilor_ids
        self._texts: dict[int, str] = {}
        self._status = ""

    def status(self, status: str) -> str:
        known, self._status = self._status, status
        return "" if status == known else event("status", status=status)

    def turns(self, turns: Iterable[Turn]) -> str:
        stages, running = self.stages, TurnStatus.RUNNING
        unsettled = (
            turn
            for turn in turns
            if turn.status == running or stages.get(turn.pk) != (turn.started_at, turn.status)
        )
        ordered = sorted(unsettled, key=lambda turn: (turn.started_at, turn.pk))
        return "".join(news for turn in ordered for news in self._news_of(turn))

    def _news_of(self, turn: Turn) -> Iterator[str]:
        before, running = self.stages.get(turn.pk), turn.status == TurnStatus.RUNNING
        self.stages[turn.pk] = (turn.started_at, turn.status)
        # A turn that had ended, and now waits for a retry, has no new text.
        told = self._texts.pop(turn.pk, turn.text)
        is_new = before is None or before[0] != turn.started_at
        if is_new or (running and not turn.text.startswith(told)):
            told = ""
            yield self._started(turn)
        if turn.text != told and turn.text.startswith(told):
            yield event("text", turn=turn.pk, text=turn.text[len(told) :])
        if running:
            self._texts[turn.pk] = turn.text
        else:
            yield event(
                "turn_ended",
                turn=turn.pk,
                status=turn.status,
                content=turn.text,
                error=turn.error or None,
            )

    def _started(self, turn: Turn) -> str:
        return event(
            "turn_started",
            turn=turn.pk,
            kind=turn.kind,
            round=turn.round,
            councilorId=self._councilor_ids.get(turn.seat_id, PERSON_ID),
            councilorName=turn.name,
        )
