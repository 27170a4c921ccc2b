"""The arms of the comparison, and how the vote and the council are read from a discussion."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from discussions.models import ArmAnswer, Discussion, Seat, Turn
from discussions.transcript.document import document
from discussions.transcript.totals import total

VOTE, COUNCIL = "vote", "council"


def single_models(seats: Iterable[Seat]) -> dict[str, Seat]:
    """Returns the first seat on each model, by the arm's id. A secretary's own model counts."""
    models: dict[str, Seat] = {}
    for seat in seats:
        if seat.backend:
            models.setdefault(f"{seat.backend}:{seat.model}", seat)
    return models


def vote(stances: Sequence[Mapping[str, Any]]) -> tuple[str, int | None]:
    """Returns the most-held answer, and the percentage of seats that hold it.

    Of answers that tie, the one given with the most confidence wins, and then the first seat's.
    Stances spell each answer in one way.
    """
    given = [stance for stance in stances if stance["option"]]
    if not given:
        return "", None
    held = Counter(stance["option"] for stance in given)
    winner = max(given, key=lambda s: (held[s["option"]], s["confidence"] or 0, -s["seat"]))
    return winner["option"], round(100 * held[winner["option"]] / len(stances))


def council_answers(discussion: Discussion) -> list[ArmAnswer]:
    """Returns unsaved answers for the vote and the council. The vote pays for the frame too."""
    recommendation = document(discussion, discussion.owner, images=False)["recommendation"]
    assert recommendation is not None
    openings, turns = recommendation["stances"][0], list(discussion.turns.defer("text"))
    blind = [t for t in turns if t.round <= openings[0]["round"]]
    return [
        _answer(VOTE, *vote(openings), blind),
        _answer(COUNCIL, recommendation["option"] or "", recommendation["confidence"], turns),
    ]


def _answer(arm: str, option: str, confidence: int | None, turns: list[Turn]) -> ArmAnswer:
    used = total(turns)
    return ArmAnswer(
        arm=arm,
        option=option,
        confidence=confidence,
        tokens=used.tokens["input"] + used.tokens["output"],
        cost=used.cost,
        seconds=_busy((turn.started_at, turn.finished_at) for turn in turns if turn.finished_at),
    )


def _busy(spans: Iterable[tuple[datetime, datetime]]) -> float:
    """Counts the seconds in which any turn ran, so that a pause between runs adds nothing."""
    seconds = reached = 0.0
    for start, end in sorted(spans):
        seconds += max(end.timestamp() - max(start.timestamp(), reached), 0)
        reached = max(reached, end.timestamp())
    return seconds
