"""The words around a turn, shared by the plain and the live view."""

from math import ceil

from discussions.formats.values import Format, Kind, TurnStatus
from discussions.transcript import outline, phrases
from discussions.transcript.shape import Turn

# Shown in the final report, or not at all.
NOT_IN_TRANSCRIPT = (Kind.TITLE, Kind.POSITION_MAP, Kind.CONCLUSION)


def divider(turn: Turn, format: Format) -> str:
    """Returns the heading of the section that this turn may open, if any."""
    # These two may arrive while the next round is speaking.
    if turn["kind"] in (Kind.INTERJECTION, Kind.ROUND_SUMMARY):
        return ""
    return "".join(section.heading for section in outline.sections([turn], format))


def speaker(turn: Turn) -> str:
    return outline.speaker(turn) + " interjects" * (turn["kind"] == Kind.INTERJECTION)


def waiting(reason: str, seconds: float) -> str:
    return f"{reason}, {ceil(seconds)} s"


def warnings(turn: Turn) -> list[str]:
    lines = list(turn["notes"])
    lines += [phrases.not_found(each) for each in turn["citations"] if not each["found"]]
    if turn["status"] == TurnStatus.FAILED:
        lines.append(f"Failed: {turn['error']}")
    elif turn["status"] == TurnStatus.STOPPED:
        lines.append("Cut short.")
    return lines


def is_worth_showing(turn: Turn) -> bool:
    return turn["kind"] not in NOT_IN_TRANSCRIPT and bool(
        turn["content"] or turn["status"] != TurnStatus.STOPPED
    )
