"""The rules of verdict mode that code checks. A miss is reported, never filled in."""

import re

from discussions.formats.values import Checked

DISAGREEMENT_HEADING = "### Disagreement"
SECTIONS = ("Consensus Answer", "Key Insights", "Dissenting Points", "Recommended Action")
BULLETED = ("Key Insights", "Dissenting Points")
SHAPE = """\
## Council Verdict
**Confidence:** High, Medium or Low
### Consensus Answer
### Key Insights
- what was not obvious before the debate
### Dissenting Points
- what stays unresolved, and who holds it
### Recommended Action"""

_CODE_BLOCK = re.compile(r"^(```|~~~).*?^\1", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^#{1,3} +(.+)$", re.MULTILINE)
_CONFIDENCE = re.compile(r"^\*\*Confidence:\*\* *(High|Medium|Low)\.? *$", re.MULTILINE)
_BULLET = re.compile(r"^ *(?:[-*+•]|\d+[.)]) +\S", re.MULTILINE)
_NOTHING = re.compile(
    r"(none|n/?a|nothing)( (at all|noted|remains?|recorded|to add))?$"
    r"|(there (is|are|was|were) |i have )?no (\w+ )?(dissent|disagreement|objection)"
    r"|i (fully |completely )?agree with (everything|everyone|all)"
    r"|what (stays unresolved|was not obvious)"
)


def check_disagreement(text: str) -> Checked:
    if _says_something(_sections(text).get("disagreement", "")):
        return Checked(text)
    return Checked(text, misses=(f"It states no disagreement under `{DISAGREEMENT_HEADING}`.",))


def check_verdict(text: str) -> Checked:
    sections = _sections(text)
    confidence = _CONFIDENCE.search(text)
    misses = []
    if "council verdict" not in sections:
        misses.append("The heading `## Council Verdict` is missing.")
    if not confidence:
        misses.append("`**Confidence:**` is not followed by just one of High, Medium or Low.")
    for name in SECTIONS:
        body = sections.get(name.lower(), "")
        if not _says_something(body):
            misses.append(f"`### {name}` is missing or says nothing.")
        elif name in BULLETED and not _BULLET.search(body):
            misses.append(f"`### {name}` is not a list of bullets.")
    expected = [name.lower() for name in SECTIONS if name.lower() in sections]
    if [name for name in sections if name in expected] != expected:
        misses.append("The sections are out of order.")
    return Checked(text, {"confidence": confidence[1]} if confidence else {}, tuple(misses))


def _sections(text: str) -> dict[str, str]:
    # A comment in a code block looks like a heading.
    _, *pieces = _HEADING.split(_CODE_BLOCK.sub("code", text))
    names = (name.strip("*: ").lower() for name in pieces[::2])
    return dict(zip(names, pieces[1::2], strict=True))


def _says_something(body: str) -> bool:
    lines = (line.strip("-*+•_. \t").lower() for line in body.splitlines())
    return any(line and not _NOTHING.match(line) for line in lines)
