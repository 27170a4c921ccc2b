"""Sorts a conclusion's sections into what a brief needs, as lines of plain text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from markdown_it.token import Token

from discussions.formats import answers
from discussions.formats.values import Format
from discussions.models import Seat, Turn
from discussions.start.speakers import has_own_prompt
from discussions.transcript import dialect
from discussions.transcript.plain_text import words_of

NOT_FOUND = "[not found in the sources]"
# Far more than a page, and it bounds the work of every export.
MOST_CHARACTERS = 20_000


class Use(Enum):
    ANSWER = auto()
    REASONS = auto()
    RISKS = auto()
    DISSENT = auto()
    STEPS = auto()
    NONE = auto()


# The first that matches an English heading counts.
_WORDS = {
    Use.NONE: r"facts checked|council found|^positions?$|council verdict|^confidence$",
    Use.DISSENT: r"against|dissent|diverge|disagree|objection|minority",
    Use.RISKS: r"risk|would change|caveat|concern",
    Use.STEPS: r"(first|next) steps?|action|to do",
    Use.REASONS: r"^why|reason|insight|converge|rationale",
    Use.ANSWER: r"recommendation|synthesis|answer|decision|conclusion|verdict|summary",
}
_CHAIRS = (Use.ANSWER, Use.REASONS, Use.NONE, Use.DISSENT, Use.RISKS, Use.STEPS)
# The stock prompts ask for headings in the question's language, so only their order tells them
# apart. By whether the format recommends: see `decide.SECTIONS` and `secretary.SUMMARY`.
_ORDERS = {
    True: (_CHAIRS, (Use.NONE, *_CHAIRS)),
    False: ((Use.ANSWER, Use.NONE, Use.REASONS, Use.DISSENT),),
}
_BOLD_LINE = re.compile(r"^\*\*([^*\n]{1,60}?)(?:\*\*[:：]? *$|[:：]\*\* +|\*\*[:：] +)", re.M)
_HEADING = re.compile(r"^#{1,6} ", re.M)


@dataclass
class Section:
    heading: str
    lines: list[str] = field(default_factory=list)

    @property
    def use(self) -> Use | None:
        heading = self.heading.lower()
        return next((use for use, words in _WORDS.items() if re.search(words, heading)), None)

    def labelled(self) -> list[str]:
        if self.heading and len(self.lines) == 1 and not self.lines[0].startswith("- "):
            return [f"{self.heading}: {self.lines[0]}"]
        return [f"{self.heading}:", *self.lines] if self.heading else self.lines


def lines_by_use(turn: Turn, seats: Sequence[Seat], format: Format) -> dict[Use, list[str]]:
    sections = _sections(_checked_text(turn))
    uses = _by_order(sections, format.recommends)
    if uses and any(has_own_prompt(seat, format) for seat in seats):
        uses = None
    found: dict[Use, list[str]] = defaultdict(list)
    for at, section in enumerate(sections):
        use = uses[at] if uses else section.use
        if use is None and not found[Use.ANSWER] and not any(s.use == Use.ANSWER for s in sections):
            found[Use.ANSWER] += section.lines[:1]
            found[Use.REASONS] += section.lines[1:]
        elif use is None or (use == Use.RISKS and "risk" not in section.heading.lower()):
            found[use or Use.REASONS] += section.labelled()
        else:
            found[use] += section.lines
    return found


def _by_order(sections: list[Section], recommends: bool) -> list[Use] | None:
    """Returns None unless the sections are those that were asked for, after any preface."""
    preface = [Use.NONE] * (bool(sections) and not sections[0].heading)
    for order in _ORDERS[recommends]:
        uses = [*preface, *order]
        if len(uses) == len(sections) and all(
            section.use in (None, use) for section, use in zip(sections, uses, strict=True)
        ):
            return uses
    return None


def _checked_text(turn: Turn) -> str:
    """Takes out what was cited and not found, so that no false quotation reaches a reader."""
    text = turn.text
    for each in reversed(turn.citations):
        if not each["found"]:
            text = text[: each["start"]] + NOT_FOUND + text[each["end"] :]
    text = text[:MOST_CHARACTERS]
    text = answers.without_line(text) if "answer" in turn.data else text
    return text if _HEADING.search(text) else _BOLD_LINE.sub(r"### \1\n", text)


def _sections(markdown: str) -> list[Section]:
    sections = [Section("")]
    for is_heading, line in _lines(dialect.parse(markdown)):
        if is_heading:
            sections.append(Section(line.rstrip(":： ")))
        elif line.strip():
            sections[-1].lines.append(line)
    return [each for each in sections if each.lines]


def _lines(tokens: list[Token]) -> Iterator[tuple[bool, str]]:
    """Yields each heading and each line. A table's row is one line, and code keeps its own."""
    bullet = ""
    cells: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "list_item_open":
            bullet = f"{token.info}. " if token.info else "- "
        elif token.type in ("fence", "code_block"):
            yield from ((False, line) for line in token.content.splitlines())
        elif token.type == "tr_close":
            yield False, " · ".join(filter(None, cells))
            cells = []
        elif token.type == "inline" and before:
            words = " ".join(words_of([token]).split())
            if before.tag in ("td", "th"):
                cells.append(words)
            else:
                yield before.type == "heading_open", bullet + words
                bullet = ""
