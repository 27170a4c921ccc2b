"""Sources cut into pieces small enough to choose between."""

from collections.abc import Iterator
from typing import NamedTuple

from councillib.documents.source import Source

PASSAGE_CHARS = 1_200


class Passage(NamedTuple):
    """`start` and `end` are offsets into the source's text. Lines count from 1."""

    source: Source
    start: int
    end: int
    line: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end].removesuffix("\n")

    @property
    def end_line(self) -> int:
        return self.line + self.text.count("\n")

    @property
    def numbered(self) -> str:
        lines = enumerate(self.text.split("\n"), self.line)
        return "\n".join(numbered_line(number, line) for number, line in lines)


def numbered_line(number: int, line: str) -> str:
    return f"{number}\t{line}"


def passages_of(source: Source) -> Iterator[Passage]:
    """All of the text, cut between paragraphs if possible, else between lines, else words."""
    text, start, line = source.text, 0, 1
    while start < len(text):
        end = min(start + PASSAGE_CHARS, len(text))
        if end < len(text):
            for gap in ("\n\n", "\n", " "):
                if (found := text.rfind(gap, start + PASSAGE_CHARS // 2, end)) >= 0:
                    end = found + len(gap)
                    break
        yield Passage(source, start, end, line)
        line += text.count("\n", start, end)
        start = end
