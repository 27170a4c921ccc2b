"""Finding a quotation in a text, however it was wrapped, emphasised or shortened."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from discussions.evidence.bm25 import UNSPACED, normalized

# A letter or digit of a script that puts spaces between its words.
LETTER = rf"[^\W_{UNSPACED}]"

_ELLIPSIS_CHARS = 1_000
# Folding case takes a dozen bytes a character, so a long source is searched a window at a time.
WINDOW_CHARS, _OVERLAP_CHARS = 200_000, 20_000
_ELLIPSIS = re.compile(r"[\[(]?\.(?: ?\.){2,}+[\])]?")
_WORD = re.compile(f"{LETTER}+|[{UNSPACED}]+")
_TOKEN = re.compile(rf"{LETTER}+|\S")
_EDGES = " \t\n.,;:!?'。、"
# Each keeps every newline, so that a match still has its line number.
_SIMPLIFICATIONS = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"\\(?=[^\w\s]|_)|[\u00ad\u200b-\u200f\ufeff]", ""),
        (r"\[page \d+\]|^[ \t]*+(?:(?:>|#++|//++|[-•](?= ))[ \t]*+)++", ""),
        (r"\[([^][\n]++)\]\([^()\s]*+\)", r"\1"),
        (r"(?<![\w)\]])\[(\w)\](?=\w)", r"\1"),
        (r"[*_`]", " "),
        (r"^[ \t]++", ""),
        (r"[\"“”„‘’‚«»「」『』]", "'"),
        (r"[‐‑‒–—―−]|--", "-"),
    )
]


class Window(NamedTuple):
    """A stretch of a long text: its offsets, and its first and last line."""

    start: int
    end: int
    line: int
    end_line: int


def windows_of(text: str) -> list[Window]:
    """Covers the text. They overlap by more than any quotation, and are cut between words."""
    windows, start, line = [], 0, 1
    while start < len(text):
        following = _break_before(text, start + WINDOW_CHARS)
        end = _break_before(text, following + _OVERLAP_CHARS)
        windows.append(Window(start, end, line, line + text.count("\n", start, end)))
        line += text.count("\n", start, following)
        start = following
    return windows


def _break_before(text: str, offset: int) -> int:
    if offset >= len(text):
        return len(text)
    breaks = (text.rfind(gap, offset - _OVERLAP_CHARS // 4, offset) + 1 for gap in "\n ")
    return next(filter(None, breaks), offset)


class Haystack:
    """A text to look in. Simplifying is slow, so it waits until a quotation might be there."""

    def __init__(self, text: str, line: int = 1) -> None:
        self.line = line
        self.lowered = normalized("NFKC", text).casefold().replace("\u00ad", "")

    @cached_property
    def simplified(self) -> str:
        text = self.lowered
        for pattern, replacement in _SIMPLIFICATIONS:
            text = pattern.sub(replacement, text)
        return text


class Needle:
    """Words, numbers and signs must agree, but not case, spacing, emphasis or closing marks."""

    def __init__(self, quote: str) -> None:
        text = Haystack(quote).simplified
        self._pieces = [kept for piece in _ELLIPSIS.split(text) if (kept := piece.strip(_EDGES))]
        words = [word for word in _WORD.findall(text) if re.match(LETTER, word)]
        # Unspaced text may be wrapped between any two characters.
        clues = dict.fromkeys(words or "".join(_WORD.findall(text)))
        self._clues = sorted(clues, key=len, reverse=True)[:12]

    def lines_in(self, haystack: Haystack) -> Iterator[tuple[int, int]]:
        """The first and last line of each occurrence."""
        if not self._clues or not all(clue in haystack.lowered for clue in self._clues):
            return
        text, line, position = haystack.simplified, haystack.line, 0
        for match in self._pattern.finditer(text):
            line += text.count("\n", position, match.start())
            position = match.start()
            yield line, line + match[0].count("\n")

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        first, *others = map(_piece_pattern, self._pieces)
        rest = "".join(f"(?>.{{0,{_ELLIPSIS_CHARS}}}?{piece})" for piece in others)
        return re.compile(first + rest, re.DOTALL)


def contains_quote(text: str, quote: str) -> bool:
    return any(Needle(quote).lines_in(Haystack(text)))


def _piece_pattern(piece: str) -> str:
    """Whole words only: "safe" is not in "unsafe", "can" in "can't", nor "5" in "5,000"."""
    tokens = _TOKEN.findall(piece)
    # A quotation run into one line keeps the markers that the source's lines have lost.
    patterns = [
        rf"(?>{token}|(?<=\n))" if token in "#/>-•" and at else re.escape(token)
        for at, token in enumerate(tokens)
    ]
    if re.match(LETTER, tokens[0]):
        # Looking behind from after the word lets the engine scan for the word itself.
        patterns[0] += f"(?<!{LETTER}{patterns[0]})"
    if tokens[0].isdigit():
        patterns[0] += rf"(?<!\d[.,]{tokens[0]})"
    if re.match(LETTER, tokens[-1]):
        patterns[-1] += rf"(?!{LETTER}|'t\b|(?<=\d)[.,]\d)"
    return r"\s*+".join(patterns)
