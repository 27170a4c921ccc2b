"""Markdown that is still arriving, without rendering all of it again for every word."""

import re
from typing import TypedDict

from discussions.transcript.bounds import LONGEST_TEXT
from discussions.transcript.highlighting import Highlighter
from discussions.transcript.markup import most_html, render_markdown

FENCE = re.compile(r"\s*(`{3,}|~{3,})(.*)")
# A longer block is rendered again only when it has grown by a quarter.
SHORT_BLOCK = 1_500
# So is any block, once the text has been rendered this many times over.
MOST_RENDERINGS = 12
MOST_BLOCKS = 2_000


class Update(TypedDict, total=False):
    """A page shows the finished blocks, the open block's whole lines, and a plain tail."""

    reset: bool
    blocks: str  # HTML to add.
    open: str  # HTML that replaces the open block. The tail starts again.
    code: bool  # With `open`: whether the tail is inside a fence.
    tail: str  # Text to add.


class Stream:
    def __init__(self) -> None:
        self._start_over()

    def _start_over(self) -> None:
        self._text = self._open = self._fence = ""
        self._blocks: list[str] = []
        self._block_start = self._rendered_to = self._read_to = 0
        self._characters_rendered = self._html_size = 0
        self._after_blank = False
        self._highlighter = Highlighter()
        self._last_rendered = ("", "")

    def whole(self) -> Update:
        return {"reset": True, **self._after("".join(self._blocks))}

    def advance(self, text: str) -> Update | None:
        """What takes a page from the text before to this one."""
        if text == self._text:
            return None
        if not text.startswith(self._text):
            self._start_over()
            self.advance(text)
            return self.whole()
        added, self._text = text[len(self._text) :], text
        if "\n" in added and self._has_room():
            finished = self._finish_blocks()
            if finished or self._worth_rendering():
                self._open = self._render(self._block_start, self._read_to)
                self._rendered_to = self._read_to
                return self._after(finished)
        return Update(tail=added)

    def _after(self, blocks: str) -> Update:
        tail = self._text[self._rendered_to :]
        return Update(blocks=blocks, open=self._open, code=bool(self._fence), tail=tail)

    def _finish_blocks(self) -> str:
        """A block has ended when an unindented line follows a blank one, outside a fence."""
        before = len(self._blocks)
        while self._has_room() and (end := self._text.find("\n", self._read_to) + 1):
            line = self._text[self._read_to : end]
            if self._after_blank and not self._fence and not line[0].isspace():
                self._blocks.append(self._render(self._block_start, self._read_to))
                self._html_size += len(self._blocks[-1])
                self._block_start = self._read_to
            self._track_fence(line)
            self._after_blank, self._read_to = line.isspace(), end
        return "".join(self._blocks[before:])

    def _track_fence(self, line: str) -> None:
        if match := FENCE.match(line):
            marks, rest = match.groups()
            if not self._fence and "`" not in rest:
                self._fence = marks
            elif marks.startswith(self._fence) and not rest.strip():
                self._fence = ""

    def _worth_rendering(self) -> bool:
        length = self._read_to - self._block_start
        is_cheap = self._characters_rendered <= MOST_RENDERINGS * len(self._text)
        has_grown = self._read_to - self._rendered_to >= length // 5
        return has_grown or (length <= SHORT_BLOCK and is_cheap)

    def _has_room(self) -> bool:
        """Past the bounds of a whole turn, the rest stays a plain tail."""
        return (
            len(self._text) <= LONGEST_TEXT
            and len(self._blocks) < MOST_BLOCKS
            and self._html_size <= most_html(self._block_start)
        )

    def _render(self, start: int, end: int) -> str:
        source = self._text[start:end].rstrip()
        if source != self._last_rendered[0]:
            self._characters_rendered += len(source)
            # Code is coloured once, when its fence closes.
            highlighter = Highlighter(room=0) if self._fence else self._highlighter
            self._last_rendered = (source, render_markdown(source, highlighter=highlighter))
        return self._last_rendered[1]
