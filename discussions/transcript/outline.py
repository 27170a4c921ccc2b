"""The order in which a transcript is read."""

from dataclasses import dataclass

from discussions.formats.registry import FORMATS
from discussions.formats.values import Kind, TurnStatus
from discussions.transcript import shape


@dataclass(frozen=True)
class Section:
    heading: str
    turns: list[shape.Turn]


def sections(document: shape.Document) -> list[Section]:
    rounds: dict[int, list[shape.Turn]] = {}
    latest = 1
    for turn in document["turns"]:
        # Old files put every interjection in round 0.
        latest = turn["round"] or latest
        rounds.setdefault(latest, []).append(turn)
    for turn in of_kind(document, Kind.ROUND_SUMMARY):
        rounds.setdefault(turn["round"], []).append(turn)
    found = [
        Section("Triage", of_kind(document, Kind.TRIAGE)),
        *(Section(FORMATS[document["mode"]].round_name(n), turns) for n, turns in rounds.items()),
        Section("Ballots", of_kind(document, Kind.BALLOT)),
    ]
    return [section for section in found if section.turns]


def conclusion(document: shape.Document) -> shape.Turn | None:
    """The concluding turn, whether or not it was finished."""
    return next(iter(of_kind(document, Kind.CONCLUSION)), None)


def of_kind(document: shape.Document, kind: Kind) -> list[shape.Turn]:
    return [turn for turn in document["proceedings"] if turn["kind"] == kind]


def drawn(document: shape.Document) -> list[shape.Infographic]:
    return [
        each for each in document["infographicDetails"] if each["status"] == TurnStatus.COMPLETE
    ]


def speaker(turn: shape.Turn) -> str:
    is_summary = turn["kind"] == Kind.ROUND_SUMMARY
    return f"Summary of round {turn['round']}" if is_summary else turn["councilorName"]
