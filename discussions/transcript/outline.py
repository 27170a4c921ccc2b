"""The order in which a transcript is read. A turn is a row, or an entry of the document."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from discussions.formats.values import Format, Kind, TurnStatus
from discussions.models import Turn
from discussions.transcript import shape

AnyTurn = Turn | shape.Turn
T = TypeVar("T", bound=AnyTurn)

IN_ROUNDS = (Kind.SPEECH, Kind.INTERJECTION, Kind.ROUND_SUMMARY)
BEFORE_ROUNDS: dict[str, str] = {Kind.TRIAGE: "triage", Kind.FRAME: "frame", Kind.ANSWERS: "frame"}


class Facts(NamedTuple):
    kind: str
    round: int
    status: str
    name: str
    model: str


@dataclass(frozen=True)
class Section(Generic[T]):
    key: str
    heading: str
    turns: list[T]


def facts(turn: AnyTurn) -> Facts:
    if isinstance(turn, Turn):
        return Facts(turn.kind, turn.round, turn.status, turn.name, turn.model)
    return Facts(turn["kind"], turn["round"], turn["status"], turn["councilorName"], turn["model"])


def sections(turns: Iterable[T], format: Format) -> list[Section[T]]:
    """Groups turns, in the order of display, into a triage or frame, rounds and ballots."""
    before: dict[str, Section[T]] = {}
    ballots: Section[T] = Section("ballots", "Ballots", [])
    rounds: dict[int, Section[T]] = {}
    latest = 1
    for turn in turns:
        kind, number, *_ = facts(turn)
        if kind in IN_ROUNDS:
            # Old files put every interjection in round 0.
            latest = number or latest
            if latest not in rounds:
                rounds[latest] = Section(f"round-{latest}", format.round_name(latest), [])
            rounds[latest].turns.append(turn)
        elif kind == Kind.BALLOT:
            ballots.turns.append(turn)
        elif key := BEFORE_ROUNDS.get(kind):
            before.setdefault(key, Section(key, key.capitalize(), [])).turns.append(turn)
    return [each for each in (*before.values(), *rounds.values(), ballots) if each.turns]


def speaker(turn: AnyTurn) -> str:
    kind, number, _, name, _ = facts(turn)
    return f"Round {number} in brief" if kind == Kind.ROUND_SUMMARY else name


def conclusion(turns: Iterable[T]) -> T | None:
    """Returns the concluding turn, whether or not it was finished."""
    return next((turn for turn in turns if facts(turn).kind == Kind.CONCLUSION), None)


def finished_conclusion(turns: Iterable[T]) -> T | None:
    turn = conclusion(turns)
    return turn if turn and facts(turn).status == TurnStatus.COMPLETE else None


def rounds_held(turns: Iterable[AnyTurn]) -> int:
    """Counts the rounds in which a councilor finished speaking."""
    wanted = (Kind.SPEECH, TurnStatus.COMPLETE)
    return len({each.round for each in map(facts, turns) if (each.kind, each.status) == wanted})


def has_one_model(turns: Iterable[AnyTurn]) -> bool:
    spoken = [each for each in map(facts, turns) if each.kind == Kind.SPEECH]
    return len({each.model for each in spoken if each.status == TurnStatus.COMPLETE}) == 1


def all_turns(document: shape.Document) -> list[shape.Turn]:
    return [*document["turns"], *document["proceedings"]]


def drawn(document: shape.Document) -> list[shape.Infographic]:
    return [
        each for each in document["infographicDetails"] if each["status"] == TurnStatus.COMPLETE
    ]
