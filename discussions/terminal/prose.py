"""The words of models and people, for a terminal."""

from collections.abc import Iterator
from functools import lru_cache
from typing import cast

from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from councillib.text import printable
from discussions.transcript import dialect
from discussions.transcript.formulas import as_text
from discussions.transcript.highlighting import Highlighter, Pieces

# With its padding. Rich drops the text of a column that it has squeezed to nothing.
_NARROWEST_COLUMN = 6
_THEME = Syntax.get_theme("ansi_dark")


def typed(text: str) -> Text:
    """A person's words, exactly as typed."""
    return Text(printable(text), overflow="fold")


@lru_cache(maxsize=32)
def markdown(text: str, last_blocks: int = 0) -> Markdown:
    """A model's words. `last_blocks` spares laying out what would scroll out of sight."""
    tokens = dialect.parse(text)
    starts = [at for at, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
    if 0 < last_blocks < len(starts) and "class" not in tokens[0].attrs:
        tokens = tokens[starts[-last_blocks] :]
    highlighter = Highlighter()
    for token in tokens:
        if token.type in ("fence", "code_block"):
            token.meta["pieces"] = highlighter.pieces(printable(token.content), token.info)
        elif token.children:
            token.children = list(_inline(token.children))
    result = _Markdown("", hyperlinks=False)
    result.parsed = tokens
    return result


def _inline(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type == "formula":
            yield Token("text", "", 0, content=printable(as_text(token.meta["formula"])))
        elif token.type == "image":
            label = f"Image: {token.content} ({token.attrs['src']})"
            yield Token("text", "", 0, content=printable(label))
        elif token.type == "softbreak":
            yield Token("hardbreak", "br", 0)
        # Rich would print a bare address twice.
        elif token.info != "auto":
            # Parsing decodes `%1b` in a link and `&#13;` in text.
            kind = token.type.removesuffix("_special")
            yield token.copy(type=kind, content=printable(token.content))


class _Code(MarkdownElement):
    @classmethod
    def create(cls, markdown: Markdown, token: Token) -> "_Code":
        return cls(token.meta["pieces"])

    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        styled = ((text, _THEME.get_style_for_token(kind)) for kind, text in self._pieces)
        code = Text.assemble(*styled, overflow="fold", tab_size=4)
        code.rstrip()
        yield Padding(code, (0, 1))


class _Table(TableElement):
    """Rich would cut off a word that is wider than its cell, and in Chinese that is a sentence."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [self.header.row] if self.header and self.header.row else []
        rows += self.body.rows if self.body else []
        if len(rows[0].cells) * _NARROWEST_COLUMN > options.max_width:
            yield from (Text(" | ").join(cell.content for cell in row.cells) for row in rows)
            return
        for table in super().__rich_console__(console, options):
            for column in cast(Table, table).columns:
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements = Markdown.elements | {"table_open": _Table, "fence": _Code, "code_block": _Code}
