"""The lines `Finding: SEVERITY, FILE:LINE, WHAT`: asking for them, reading and checking them."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

from discussions.formats import answers
from discussions.formats.change import Change
from discussions.formats.values import Checked, Task

SEVERITIES = ("high", "medium", "low", "unrated")
MOST_FINDINGS, LONGEST_LINE = 50, 1_000
FORM = (
    "one bullet for each, in the form `Finding: SEVERITY, PATH:LINE, what is wrong and why`. Keep "
    "`Finding:` and the severity in English. SEVERITY is high (must not be merged), medium (should "
    "be fixed) or low. LINE is the line's number in that file after the change, not in the diff. "
    "If there are none, say so and write no such bullet."
)
OF_A_SEAT = f"List the defects that this change brings in, {FORM}"
OF_THE_CHAIR = (
    "Then, under `### Findings` and beyond the limit on words, list each defect that you have "
    f"checked and found real, whoever raised it, {FORM}"
)
ECHOED = "A `Finding:` line that was copied from the change is not counted."
TOO_MANY = f"Only its first {MOST_FINDINGS} findings are counted."

_SYNONYMS = {"critical": "high", "blocker": "high", "major": "high", "minor": "low", "nit": "low"}
_LABEL = re.compile(r"[\s#*_`+•-]*(?:\d+[.)] [*_`]*)?finding(?: \d+)?[*_` ]*[:：]", re.IGNORECASE)
_GAP = " *`,;:|–—-"
_SEVERITY = re.compile(
    rf"[\s*_`\[(]*({'|'.join([*SEVERITIES, *_SYNONYMS])})(?: severity)?(?![\w/-]|\.\w)[\])_.]*",
    re.IGNORECASE,
)
_PLACE = re.compile(
    r"(?P<file>.{1,300}?)`?(?::L?|,? lines? )(?P<line>\d{1,9})(?:[-–]L?(?P<end>\d{1,9}))?\b"
)
_NOTHING = re.compile(r"\W*(?:(?:none|n/a|no (?:defects|findings|issues))(?: found)?\W*)?", re.I)


@dataclass(frozen=True)
class Finding:
    severity: str
    text: str
    file: str = ""
    # 0 if none was given.
    line: int = 0
    end_line: int = 0
    in_change: bool = False
    # Why its place could not be verified.
    problem: str = ""


def with_findings(task: Task, change: Change, request: str) -> Task:
    """Returns the task, asking for the lines too. Its turn's data then holds the `findings`."""
    instruction = f"{task.instruction}\n\n{request}"
    return replace(task, instruction=instruction, check=partial(_check, task.check, change))


def _check(inner: Callable[[str], Checked], change: Change, text: str) -> Checked:
    checked = inner(text)
    labels = (_LABEL.match(line[:LONGEST_LINE]) for _, line in answers.own_lines(text.splitlines()))
    stated = [label.string[label.end() :] for label in labels if label]
    stated = [each for each in dict.fromkeys(stated) if not _NOTHING.fullmatch(each)]
    own = [each for each in stated if not change.holds(each)]
    notes = [ECHOED] * (own != stated) + [TOO_MANY] * (len(own) > MOST_FINDINGS)
    found = [asdict(_read(each, change)) for each in own[:MOST_FINDINGS]]
    return replace(
        checked, data={**checked.data, "findings": found}, notes=(*checked.notes, *notes)
    )


def _read(stated: str, change: Change) -> Finding:
    rated = _SEVERITY.match(stated)
    word = rated[1].lower() if rated else "unrated"
    severity, rest = _SYNONYMS.get(word, word), stated[rated.end() if rated else 0 :].lstrip(_GAP)
    place = _PLACE.match(rest)
    name = place["file"].strip("`*") if place else ""
    if place and (" " not in name or change.file_called(name)):
        line = int(place["line"])
        text = _sentence(rest[place.end() :]) or _sentence(rest)
        finding = Finding(severity, text, name, line, max(line, int(place["end"] or 0)))
        return _checked(finding, change)
    first, _, after = rest.partition(" ")
    if file := change.file_called(first.strip(_GAP)):
        text = _sentence(after) or file
        return Finding(severity, text, file, in_change=True, problem="it names no line")
    return Finding(severity, _sentence(rest) or word, problem="it names no file and line")


def _sentence(text: str) -> str:
    # A backtick that touches the next word opens code, and stays.
    return " ".join(re.sub(r"^[`*]*[\s,;:|–—.-]*", "", text).split())


def _checked(finding: Finding, change: Change) -> Finding:
    if finding.file == change.name and (place := change.place_of(finding.line)):
        finding = replace(finding, file=place[0], line=place[1], end_line=place[1])
    if not (file := change.file_called(finding.file)):
        return replace(finding, problem="the change touches no such file")
    finding = replace(finding, file=file, in_change=True)
    for hunk in change.lines[file]:
        if finding.line and finding.line < hunk.stop and finding.end_line >= hunk.start:
            first, last = max(finding.line, hunk.start), min(finding.end_line, hunk.stop - 1)
            return replace(finding, line=first, end_line=last)
    return replace(finding, problem="that line is not in the change")
