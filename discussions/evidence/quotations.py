"""Where a turn's Markdown quotes something."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from discussions.evidence.bm25 import UNSPACED
from discussions.evidence.matching import LETTER

# Anything shorter is more often a term or an irony than a quotation.
MIN_WORDS = 5

_QUOTED = re.compile(
    rf'(?<!{LETTER})"(?=\S)[^"]++"(?!{LETTER})'
    r"|“[^“”]++”|„[^„“”]++[“”]|«[^«»]++»|「[^「」]++」|『[^『』]++』"
    r"|‘(?:[^‘’]|’(?=\w))++’"
)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)[^\n]{1,1000}?(?<!`)\1(?!`)")
_WORD = re.compile(rf"{LETTER}+(?:['’]{LETTER}+)?|[{UNSPACED}]{{1,2}}")
_MARKERS = re.compile(r"(?:[\s>]|[-+*] |\d+\. )*+")
_CALLOUT = re.compile(r"\[!\w+\]|\W{0,4}(?:note|tip|warning|caveat|important)\W{0,2}:", re.I)
_ATTRIBUTION = re.compile(r"\n[ \t>]*+(?:—|–|--)[^\n]*+\Z")


@dataclass(frozen=True)
class Paragraph:
    start: int
    end: int
    in_blockquote: bool


@dataclass(frozen=True)
class Quotation:
    """The span is that of the quoted words, without the marks around them."""

    start: int
    end: int
    is_block: bool = False
    # A blockquote that ends in a line of attribution.
    is_signed: bool = False


def paragraphs_in(text: str) -> Iterator[Paragraph]:
    """Everything but the code blocks. Nothing, in a text that is past the bounds of parsing."""
    from markdown_it import MarkdownIt

    from discussions.transcript.bounds import TooComplexError, bounded

    try:
        tokens = (
            MarkdownIt("commonmark", {"html": False}).disable("inline").use(bounded).parse(text)
        )
    except TooComplexError:
        return
    offsets = [0, *(newline.end() for newline in re.finditer(r"\r\n?|\n", text)), len(text)]
    depth = 0
    for token in tokens:
        if token.tag == "blockquote":
            depth += token.nesting
        elif token.type == "inline" and token.map:
            yield Paragraph(offsets[token.map[0]], offsets[token.map[1]], depth > 0)


def quotations_in(
    text: str, paragraph: Paragraph, references: list[tuple[int, int]]
) -> list[Quotation]:
    """`references` are the spans of the paragraph's own file:line references."""
    body = text[paragraph.start : paragraph.end].rstrip()
    # Quotation marks in a code span belong to the code.
    prose = _CODE_SPAN.sub(lambda span: "`" * len(span[0]), body)
    spans = [(match.start() + 1, match.end() - 1) for match in _QUOTED.finditer(prose)]
    signed = paragraph.in_blockquote and bool(_ATTRIBUTION.search(body))
    if paragraph.in_blockquote:
        inside = [(start - paragraph.start, end - paragraph.start) for start, end in references]
        start, end = _quoted_part(body, inside)
        in_marks = sum(last - first for first, last in spans) * 2 > end - start
        if not in_marks and not _CALLOUT.match(body, start):
            spans = [(start, end)]
    return [
        Quotation(paragraph.start + start, paragraph.start + end, paragraph.in_blockquote, signed)
        for start, end in spans
        if len(_WORD.findall(body, start, end)) >= MIN_WORDS
    ]


def _quoted_part(body: str, references: list[tuple[int, int]]) -> tuple[int, int]:
    """A blockquote without its markers, and without the attribution before or after it."""
    markers, attribution = _MARKERS.match(body), _ATTRIBUTION.search(body)
    start = markers.end() if markers else 0
    end = attribution.start() if attribution else len(body)
    stretches, position = [], start
    for first, last in references:
        stretches.append((position, min(first, end)))
        position = last
    start, end = max([*stretches, (position, end)], key=lambda span: span[1] - span[0])
    if references:
        part = body[start:end]
        start += len(part) - len(part.lstrip(" \n>:)]`*—–"))
        end -= len(part) - len(part.rstrip(" \n>([`*—–-"))
    return start, end
