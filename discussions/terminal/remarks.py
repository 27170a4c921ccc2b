"""The words around a turn, shared by the plain and the live view."""

from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion, Turn

# Shown in the final report, or not at all.
NOT_IN_TRANSCRIPT = (Kind.TITLE, Kind.POSITION_MAP, Kind.CONCLUSION)


def divider(turn: Turn, discussion: Discussion) -> str:
    """The heading of the part that this turn opens or belongs to, if any."""
    if turn.kind == Kind.TRIAGE:
        return "Agenda"
    if turn.kind == Kind.BALLOT:
        return "Ballots"
    if turn.kind != Kind.SPEECH:
        return ""
    return discussion.format.round_name(turn.round)


def speaker(turn: Turn) -> str:
    if turn.kind == Kind.ROUND_SUMMARY:
        return f"Round {turn.round} in brief"
    return f"{turn.name} interjects" if turn.kind == Kind.INTERJECTION else turn.name


def warnings(turn: Turn) -> list[str]:
    lines = list(turn.notes)
    lines += [
        f"Not verified: {c['text']} ({c['problem']})" for c in turn.citations if not c["found"]
    ]
    if turn.status == TurnStatus.FAILED:
        lines.append(f"Failed: {turn.error}")
    elif turn.status == TurnStatus.STOPPED:
        lines.append("Cut short.")
    return lines


def is_worth_showing(turn: Turn) -> bool:
    return turn.kind not in NOT_IN_TRANSCRIPT and bool(
        turn.text or turn.status != TurnStatus.STOPPED
    )
