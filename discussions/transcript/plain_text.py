"""A model's Markdown as the words that a reader sees."""

from collections.abc import Iterator

from markdown_it.token import Token

from discussions.transcript import dialect
from discussions.transcript.formulas import as_text


def plain_text(markdown: str) -> str:
    return words_of(dialect.parse(markdown))


def words_of(tokens: list[Token]) -> str:
    return "".join(_words(tokens)).strip()


def _words(tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _words(token.children)
        elif token.type == "formula":
            yield as_text(token.meta["formula"])
        else:
            yield token.content
        if token.block or token.tag == "br":
            yield " "
