"""The findings about a change, with who found each on their own, counted by code."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from discussions.formats.finding_lines import SEVERITIES, Finding
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Turn
from discussions.transcript import outline, phrases, shape

# A longer range is compared by its start, or it would agree with everything in the file.
LONGEST_RANGE = 10
NEARBY_LINES, SHARED_WORDS = 3, 2
HEADING = "Findings, checked against the change"
NOT_UPHELD = "The chair did not list it."


@dataclass(frozen=True)
class Row:
    """A finding in the words of every page, export and terminal."""

    severity: str
    place: str
    text: str
    support: str
    caution: str


@dataclass
class _Group:
    first: Finding
    by_chair: bool
    finders: list[Turn]


def findings_of(turns: Sequence[Turn]) -> list[shape.Finding]:
    """Lists the chair's findings, and then any others in the blind openings, gravest first."""
    complete = [t for t in turns if t.status == TurnStatus.COMPLETE and "findings" in t.data]
    openings = [turn for turn in complete if turn.kind == Kind.SPEECH and turn.round == 1]
    conclusion = outline.conclusion(complete)
    groups = [_Group(each, True, []) for each in _found_by(conclusion)] if conclusion else []
    for turn in sorted(openings, key=lambda turn: turn.name):
        _join(groups, turn)
    groups.sort(key=lambda g: (not g.by_chair, SEVERITIES.index(g.first.severity), -len(g.finders)))
    return [
        shape.Finding(
            severity=group.first.severity,
            file=group.first.file,
            line=group.first.line,
            endLine=group.first.end_line,
            text=group.first.text,
            inChange=group.first.in_change,
            verified=not group.first.problem,
            problem=group.first.problem,
            foundBy=[turn.name for turn in group.finders],
            seats=len(openings),
            upheld=group.by_chair if conclusion else None,
        )
        for group in groups
    ]


def row(finding: shape.Finding) -> Row:
    first, last, found = finding["line"], finding["endLine"], len(finding["foundBy"])
    lines = "" if not first else f":{first}" if last == first else f":{first}-{last}"
    seats = phrases.counted(finding["seats"], "seat")
    support = f"{found} of {seats} found it on their own."
    cautions = [f"Not verified: {finding['problem']}."] * (not finding["verified"])
    cautions += [NOT_UPHELD] * (finding["upheld"] is False)
    return Row(
        finding["severity"], finding["file"] + lines, finding["text"], support, " ".join(cautions)
    )


def _found_by(turn: Turn) -> Iterable[Finding]:
    return (Finding(**each) for each in turn.data["findings"])


def _join(groups: list[_Group], turn: Turn) -> None:
    """Pairs one seat's findings with those already known, the most alike first."""
    own = dict(enumerate(_found_by(turn)))
    pairs = [
        (likeness, group, number)
        for group in groups
        for number, finding in own.items()
        if (likeness := _likeness(group.first, finding))
    ]
    for _, group, number in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if number in own and not any(finder is turn for finder in group.finders):
            group.finders.append(turn)
            del own[number]
    groups += [_Group(finding, False, [turn]) for finding in own.values()]


def _likeness(one: Finding, other: Finding) -> tuple[int, int] | None:
    """Returns None unless they share a line, or lie close and share words."""
    if one.file != other.file:
        return None
    shared = len(_words(one) & _words(other))
    if not (one.line and other.line):
        return (0, shared) if one.text.casefold() == other.text.casefold() else None
    gap = max(one.line - _last_line(other), other.line - _last_line(one), 0)
    is_same = not gap or (gap <= NEARBY_LINES and shared >= SHARED_WORDS)
    return (-gap, shared) if is_same else None


def _last_line(finding: Finding) -> int:
    return finding.end_line if finding.end_line - finding.line < LONGEST_RANGE else finding.line


def _words(finding: Finding) -> set[str]:
    return set(re.findall(r"\w{5,}", finding.text.casefold()))
