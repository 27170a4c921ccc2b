"""A brief's parts, which are plain text, and the lines in which every form of it sets them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal

import regex

# On Python 3.11 pydantic, which describes these for the API, reads only this TypedDict.
from typing_extensions import TypedDict

from councillib.text import printable

# In the order of the page. The title has no heading.
HEADINGS = {
    "title": "",
    "question": "Question",
    "decision": "Decision",
    "reasons": "Reasons",
    "risks": "Risks",
    "dissent": "Dissent",
    "team": "The team’s views",
    "steps": "Next steps",
    "outcome": "Outcome",
    "sources": "Sources",
}
LONGEST_HEADING = 60
LONGEST_TITLE = 200
LONGEST_TEXT = 4_000
MOST_LINES = 60
LONGEST_HEADLINE = 110

RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
LEFT_TO_RIGHT = r"\p{Bidi_Class=L}"
LEFT_TO_RIGHT_MARK = "\u200e"

_BULLET = regex.compile(r"[-*•] +")
# XML has no room for these.
_NONCHARACTER = regex.compile(r"\p{Noncharacter_Code_Point}")


class Part(TypedDict):
    key: str
    heading: str
    # Each line is a paragraph or, after "- ", an item of a list.
    text: str


class Brief(TypedDict):
    # Whether a decision is recorded.
    basis: Literal["decision", "recommendation"]
    parts: list[Part]
    # The keys of the edited parts whose draft has changed since.
    behind: list[str]


class BriefKeys(TypedDict):
    # None for a reader who has yet to give their own view.
    brief: Brief | None


@dataclass(frozen=True)
class Line:
    text: str
    is_item: bool = False
    rtl: bool = False
    # Too long to be set as a headline.
    is_long: bool = False


@dataclass(frozen=True)
class Block:
    key: str
    heading: Line
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Sheet:
    """What the page, the PDF and the Word file all show."""

    title: Line
    date: str
    blocks: tuple[Block, ...]
    rtl: bool
    # Chinese, Japanese and Korean draw some of the same characters differently.
    han_language: Literal["zh", "ja", "ko"]


def part(key: str, text: str, heading: str | None = None) -> Part:
    """Returns the part in the one spelling in which it is stored and compared."""
    heading = HEADINGS[key] if heading is None or key == "title" else heading
    joint = " " if key == "title" else "\n"
    return Part(key=key, heading=" ".join(_lines(heading)), text=joint.join(_lines(text)))


def fits(each: Part) -> bool:
    longest = LONGEST_TITLE if each["key"] == "title" else LONGEST_TEXT
    is_short = len(each["text"]) <= longest and len(each["heading"]) <= LONGEST_HEADING
    return is_short and each["text"].count("\n") < MOST_LINES


def mark(*parts: Part) -> str:
    words = [(each["heading"], each["text"]) for each in parts]
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:16]


def embedded(words: str) -> str:
    """Returns words for the middle of an English sentence, whose order they must not upset."""
    words = " ".join(words.split())
    edge = LEFT_TO_RIGHT_MARK if regex.search(RIGHT_TO_LEFT, words) else ""
    return f"{edge}{words}{edge}"


def sheet(parts: Iterable[Part], day: date, marking: str = "") -> Sheet:
    """Leaves out the parts that are empty."""
    written = {each["key"]: each for each in parts if each["text"]}
    everything = "".join(each["text"] for each in written.values())
    title = written.pop("title")["text"] if "title" in written else "Brief"
    blocks = tuple(
        Block(key, _line(each["heading"]), tuple(map(_item_or_line, each["text"].split("\n"))))
        for key, each in written.items()
    )
    is_japanese = regex.search(r"[\p{Hiragana}\p{Katakana}]", everything)
    return Sheet(
        _line(title),
        " · ".join(filter(None, [f"{day.day} {day:%B %Y}", marking])),
        blocks,
        _is_mostly_rtl(everything),
        "ja" if is_japanese else "ko" if regex.search(r"\p{Hangul}", everything) else "zh",
    )


def _lines(text: str) -> list[str]:
    lines = (printable(_NONCHARACTER.sub("", line)) for line in text.splitlines())
    return [line.replace("\t", " ").strip() for line in lines if line.strip()]


def _item_or_line(text: str) -> Line:
    bullet = _BULLET.match(text)
    return _line(text[bullet.end() :], is_item=True) if bullet else _line(text)


def _line(text: str, *, is_item: bool = False) -> Line:
    """An Arabic sentence may well start with a product's Latin name."""
    starts_rtl = regex.match(rf"\P{{Bidi_Class=L}}*?{RIGHT_TO_LEFT}", text)
    is_rtl = starts_rtl or (LEFT_TO_RIGHT_MARK not in text and _is_mostly_rtl(text))
    return Line(text, is_item, bool(is_rtl), len(text) > LONGEST_HEADLINE)


def _is_mostly_rtl(text: str) -> bool:
    return len(regex.findall(RIGHT_TO_LEFT, text)) > len(regex.findall(LEFT_TO_RIGHT, text))
