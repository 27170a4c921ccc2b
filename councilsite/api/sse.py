"""Turns the state of a discussion into the events that one listener has not had yet."""

import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime

from discussions.formats.values import TurnStatus
from discussions.live.waits import Wait
from discussions.models import Turn
from discussions.transcript import shape
from discussions.transcript.document import turn_entry

# A turn that is spoken again keeps its row, and gets a new start.
Stage = tuple[datetime, str]


def event(name: str, /, **data: object) -> str:
    # ASCII, because some clients also break lines at U+2028 and its kin.
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


class EventWriter:
    def __init__(self) -> None:
        self._stages: dict[int, Stage] = {}
        self._texts: dict[int, str] = {}
        self._status = ""

    def status(self, status: str) -> str:
        known, self._status = self._status, status
        return "" if status == known else event("status", status=status)

    def turns(self, turns: Collection[Turn]) -> str:
        stages, running = self._stages, TurnStatus.RUNNING
        unsettled = (
            turn for turn in turns if turn.status == running or stages.get(turn.pk) != _stage(turn)
        )
        return "".join(news for turn in sorted(unsettled, key=_began) for news in self._news(turn))

    def _news(self, turn: Turn) -> Iterator[str]:
        before, running = self._stages.get(turn.pk), turn.status == TurnStatus.RUNNING
        self._stages[turn.pk] = _stage(turn)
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
            yield self._ended(turn)

    def _started(self, turn: Turn, **more: object) -> str:
        return event(
            "turn_started",
            turn=turn.pk,
            kind=turn.kind,
            round=turn.round,
            councilorId=turn.seat.councilor_id if turn.seat else shape.PERSON_ID,
            councilorName=turn.name,
            **more,
        )

    def _ended(self, turn: Turn, **more: object) -> str:
        return event(
            "turn_ended",
            turn=turn.pk,
            status=turn.status,
            content=turn.text,
            error=turn.error or None,
            **more,
        )


class DetailedWriter(EventWriter):
    """Adds what a live view needs, and ids from which a dropped stream goes on.

    An id stands for the set of turns that have ended, so the server keeps nothing between
    connections. One that no longer fits, as after a retry, has everything told again.
    """

    def __init__(self, last_id: str, waits: Mapping[int, Wait]) -> None:
        super().__init__()
        self._last_id, self._waits = last_id, waits
        self._marks: dict[int, int] = {}
        self._tools_told: dict[int, int] = {}
        self._waits_told: dict[int, Wait] = {}

    def turns(self, turns: Collection[Turn]) -> str:
        if self._last_id:
            for turn in _had(turns, self._last_id):
                self._stages[turn.pk], self._marks[turn.pk] = _stage(turn), _mark(turn)
            self._last_id = ""
        return super().turns(turns)

    def _news(self, turn: Turn) -> Iterator[str]:
        yield from super()._news(turn)
        if turn.status != TurnStatus.RUNNING:
            return
        for call in turn.tool_calls[self._tools_told.get(turn.pk, 0) :]:
            yield event("tool_used", turn=turn.pk, name=call["name"], summary=call["summary"])
        self._tools_told[turn.pk] = len(turn.tool_calls)
        if (wait := self._waits.get(turn.pk)) and wait != self._waits_told.get(turn.pk):
            self._waits_told[turn.pk] = wait
            yield event("waiting", turn=turn.pk, reason=wait.reason, seconds=wait.seconds_left)

    def _started(self, turn: Turn, **more: object) -> str:
        self._marks.pop(turn.pk, None)
        self._tools_told[turn.pk] = len(turn.tool_calls)
        return super()._started(turn, entry=_entry(turn))

    def _ended(self, turn: Turn, **more: object) -> str:
        self._marks[turn.pk] = _mark(turn)
        return f"id: {_id(self._marks.values())}\n{super()._ended(turn, entry=_entry(turn))}"


def _entry(turn: Turn) -> shape.Turn:
    """Leaves out the text, what tools returned, and what only the owner may see."""
    entry = turn_entry(turn, turn.seat)
    entry["content"] = ""
    entry["toolCalls"] = [{"name": c["name"], "summary": c["summary"]} for c in turn.tool_calls]
    entry["data"] = {key: value for key, value in turn.data.items() if key != "search_suggestions"}
    return entry


def _had(turns: Iterable[Turn], last_id: str) -> list[Turn]:
    """Finds the turns that an id stands for. They were told as they ended, or as they began."""
    count = last_id.partition("-")[0]
    ended = [turn for turn in turns if turn.status != TurnStatus.RUNNING]
    if count.isdecimal() and len(count) < 10:
        for order in (_finished, _began):
            first = sorted(ended, key=order)[: int(count)]
            if _id([_mark(turn) for turn in first]) == last_id:
                return first
    return []


def _id(marks: Collection[int]) -> str:
    return f"{len(marks)}-{sum(marks):x}"


def _mark(turn: Turn) -> int:
    return zlib.crc32(f"{turn.pk} {turn.started_at.timestamp()} {turn.status}".encode())


def _stage(turn: Turn) -> Stage:
    return turn.started_at, turn.status


def _began(turn: Turn) -> tuple[datetime, int]:
    return turn.started_at, turn.pk


def _finished(turn: Turn) -> tuple[datetime, int]:
    return turn.finished_at or turn.started_at, turn.pk
