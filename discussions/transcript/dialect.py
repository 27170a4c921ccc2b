"""Markdown as models mean it, parsed once for pages, terminals and exports."""

import re
from functools import lru_cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

from discussions.transcript.bounds import TooComplexError, bounded
from discussions.transcript.formulas import formula_at
from discussions.transcript.marks import IS_JOINED, JOINED, marks_in

SCHEMES = {"http", "https", "mailto"}
# Unicode noncharacters carry a citation's edges through the parser.
EDGE = re.compile("(\ufdd0\\d+\ufdd1|\ufdd2)")
LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)

_ADDRESS = re.compile(
    rf"https?://(?:(?![{JOINED}])[\w.:@%\[\]-]){{1,300}}+(?:[/?#][^\s*\ufdd0-\ufdd2]{{0,2000}})?"
)
_SIGN = re.compile(r"[*_`~\[$\\&<:\n]")
_SCHEME = re.compile(r"https?\Z")
_CLOSERS = {"$$": "$$", "\\[": "\\]"}
_FORMULA_LINES = 25


def parse(text: str) -> list[Token]:
    """One plain paragraph, of class `typed`, if the text is past the bounds.

    A token's children may be shared with other results: replace them, and do not change them.
    """
    try:
        return PARSER.parse(text)
    except TooComplexError:
        return plain(text)


def plain(text: str) -> list[Token]:
    return [
        Token("paragraph_open", "p", 1, attrs={"class": "typed"}, block=True),
        Token("inline", "", 0, children=[Token("text", "", 0, content=text)]),
        Token("paragraph_close", "p", -1, block=True),
    ]


def address_at(text: str, start: int, end: int) -> str:
    """The bare web address that starts here, without the punctuation after it."""
    from councillib.documents.links import links_in

    match = _ADDRESS.match(text, start, end)
    # It may hold one more address, as those of web archives do.
    found = links_in("://".join(match[0].split("://", 3)[:3])) if match else []
    return found[0].rstrip("_") if found and text.startswith(found[0], start) else ""


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        scheme, colon, _ = url.partition(":")
        return bool(colon) and scheme.lower() in SCHEMES

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return super().normalizeLink(EDGE.sub("", url))


def _inline(state: StateCore) -> None:
    for at, token in enumerate(state.tokens):
        if token.type == "inline":
            # Streaming parses a list's items again for each new one, and all again at the end.
            is_small = len(token.content) < 600 and len(_SIGN.findall(token.content)) < 20
            children = _remembered_children if is_small else _children
            token.children = children(token.content, state.tokens[at - 1].tag in ("td", "th"))


def _children(text: str, in_cell: bool) -> list[Token]:
    return PARSER.inline.parse(text, PARSER, {"in_cell": in_cell, "marks": {}}, [])


_remembered_children = lru_cache(maxsize=1024)(_children)


def _emphasis(state: StateInline, silent: bool) -> bool:
    start, before = state.pos, len(state.delimiters)
    if state.src[start] not in "*_" or not emphasis.tokenize(state, silent):
        return False
    # An image's label is parsed as a text of its own.
    if (marks := state.env["marks"].get(state.src)) is None:
        marks = state.env["marks"][state.src] = marks_in(state.src)
    around = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    is_joined = state.src[start] == "*" and IS_JOINED.search("".join(around))
    for delimiter in state.delimiters[before:]:
        if mark := marks.get(start):
            delimiter.open, delimiter.close = mark == "opens", mark == "closes"
        elif is_joined and delimiter.length == 1:
            delimiter.close, delimiter.open = (not each.isspace() for each in around)
    return True


def _formula(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    if not (formula := formula_at(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("formula", "", 0).meta["formula"] = formula
    state.pos += len(formula.typed)
    return True


def _line_break(state: StateInline, silent: bool) -> bool:
    if not state.env["in_cell"] or not (
        tag := LINE_BREAK.match(state.src, state.pos, state.posMax)
    ):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = tag.end()
    return True


def _bare_link(state: StateInline, silent: bool) -> bool:
    """Starts at the colon, as the scheme has already been taken for text."""
    if silent or state.linkLevel or not state.src.startswith("://", state.pos):
        return False
    if not (scheme := _SCHEME.search(state.pending[-5:])):
        return False
    start = state.pos - len(scheme[0])
    if not (address := address_at(state.src, start, state.posMax)):
        return False
    state.pending = state.pending.removesuffix(scheme[0])
    opening = state.push("link_open", "a", 1)
    opening.attrs["href"], opening.info = state.md.normalizeLink(address), "auto"
    state.push("text", "", 0).content = address
    state.push("link_close", "a", -1).info = "auto"
    state.pos = start + len(address)
    return True


def _formula_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keeps a formula's lines together, though one may look like a list item or an underline."""
    closer = _CLOSERS.get(getLine(state, start).rstrip())
    if not closer or state.is_code_block(start):
        return False
    for line in range(start + 1, min(end, start + _FORMULA_LINES)):
        if getLine(state, line).rstrip().endswith(closer):
            text = state.getLines(start, line + 1, state.blkIndent, False).strip()
            formula = formula_at(text, 0, len(text))
            if not formula or formula.typed != text:
                return False
            if not silent:
                state.push("paragraph_open", "p", 1)
                token = state.push("inline", "", 0)
                token.content, token.map, token.info = text, [start, line + 1], "formula"
                state.push("paragraph_close", "p", -1)
                state.line = line + 1
            return True
    return False


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Puts into a row's last cell what the library would drop for having no column."""
    before = len(state.tokens)
    if not rules_block.table(state, start, end, silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[before:]:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and cells[-1].map:
            written = escapedSplit(getLine(state, cells[-1].map[0]).strip().removeprefix("|"))
            if "".join(written[len(cells) :]).strip():
                rest = written[len(cells) - 1 : None if written[-1] else -1]
                cells[-1].content = "|".join(rest).strip()
            cells = []
    return True


# A link's definition would be hidden, and each use of it would repeat its whole address.
PARSER = _Parser("js-default", {"breaks": True}).disable("reference").use(bounded)
PARSER.core.ruler.at("inline", _inline)
# It would change the shared children. Without it, an escaped sign is a `text_special` token.
PARSER.core.ruler.disable("text_join")
PARSER.block.ruler.at("table", _table, {"alt": ["paragraph"]})
PARSER.block.ruler.after("fence", "formula", _formula_block, {"alt": ["paragraph"]})
PARSER.inline.ruler.at("emphasis", _emphasis)
PARSER.inline.ruler.before("escape", "formula", _formula)
PARSER.inline.ruler.after("autolink", "line_break", _line_break)
PARSER.inline.ruler.after("autolink", "bare_link", _bare_link)
