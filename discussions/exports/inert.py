"""Markdown that loads nothing and runs nothing, even in a viewer that allows HTML."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from councillib.text import printable
from discussions.transcript import dialect
from discussions.transcript.bounds import TooComplexError, bounded
from discussions.transcript.formulas import formula_at
from discussions.transcript.marks import CODE_SPAN, marks_in

_WEB = r"(?:https?://|mailto:)"
_LIVE = rf"(?P<live><(?=[a-z/!?])|!\[|\][(:](?!\s*{_WEB}))"
_ANYWHERE = re.compile(rf"\\[\\!\]]|{_LIVE}", re.IGNORECASE)
_OUTSIDE_CODE = re.compile(rf"\\[\\!\]`]|{CODE_SPAN}|<https?://[^\s<>]+>|{_LIVE}", re.IGNORECASE)
_MISREAD = re.compile(
    rf"(?P<formula>\$|\\[(\[])|\\.|{CODE_SPAN}|<https?://[^\s<>]+>|\[[^\[\]]*\]\([^\s\[]*"
    r"|(?P<address>https?://)|(?P<definition>^ *\[[^\[\]]*\](?=:))|(?P<mark>\*+|_+)"
)
# Words and ordinary punctuation, which no viewer takes for Markdown.
_ORDINARY = re.compile(r"(?![\d ])(?:[^\W_]|[,.;:?!'\"()%/’“”，。？！、-]| (?! ))+(?<! )")
_DEFUSED = {"<": "&lt;", "![": "\\![", "](": "]\\(", "]:": "]\\:"}
_SYNTAX = re.compile(
    r"[\\`*\[\]|~]|\$(?=[^$]*[^\s$]\$)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+=-]|#$"
)


class _Viewer(MarkdownIt):
    """As trusting as a viewer can be."""

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True


_VIEWERS = [_Viewer("commonmark").enable(extra).use(bounded) for extra in ([], ["table"])]
_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline").use(bounded)


def literal(text: str) -> str:
    """One line that shows as typed, also in a heading or a table cell."""
    line = " ".join(printable(text).split())
    return _SYNTAX.sub(r"\\\g<0>", line).replace("<", "&lt;")


def typed(text: str) -> str:
    """A person's words, exactly as typed both in the file and in a viewer."""
    text = printable(text).strip("\n")
    if not text or (_ORDINARY.fullmatch(text) and text[0] != "-"):
        return text
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def inert(markdown: str) -> str:
    """A model's words, for a viewer to show as the page does.

    They have no HTML but a table's line breaks, and no images, odd links or open code block.
    """
    try:
        return _inert(printable(markdown).strip())
    except TooComplexError:
        return typed(markdown)


def _inert(text: str) -> str:
    lines, cells = _as_meant(text)
    code: set[int] = set()
    for token in _BLOCKS.parse("\n".join([*lines, "", "after"])):
        if token.type in ("fence", "code_block") and token.map:
            code.update(range(*token.map))
            if token.map[1] > len(lines) + 1:
                lines.append(token.markup)
    text = "\n".join(
        line
        if number in code
        else _OUTSIDE_CODE.sub(_in_cell if number in cells else _defuse, line)
        for number, line in enumerate(lines)
    )
    # Viewers differ on where a code span ends. When in doubt, code is not spared.
    return _ANYWHERE.sub(_defuse, text) if _is_live(text) else text


def _as_meant(text: str) -> tuple[list[str], set[int]]:
    """The lines, rewritten where CommonMark would misread them, and which are rows of tables."""
    lines = text.split("\n")
    prose: set[int] = set()
    cells: set[int] = set()
    for token in dialect.PARSER.parse(text):
        if token.type == "table_open" and token.map:
            cells.update(range(*token.map))
        elif token.type == "inline" and token.map and token.info == "formula":
            first, last = token.map[0], token.map[1] - 1
            lines[first] = lines[first].replace("\\[", "$$")
            lines[last] = lines[last].replace("\\]", "$$")
        elif token.type == "inline" and token.map:
            prose.update(range(*token.map))
    return [
        "".join(_rewritten(each)) if at in prose else each for at, each in enumerate(lines)
    ], cells


def _rewritten(line: str) -> Iterator[str]:
    marks, position = marks_in(line), 0
    while match := _MISREAD.search(line, position):
        yield line[position : match.start()]
        start, position = match.span()
        if match["formula"] and (formula := formula_at(line, start, len(line))):
            dollars = "$$" if formula.display else "$"
            yield f"{dollars}{formula.latex}{dollars}"
            position = start + len(formula.typed)
        elif match["address"] and (address := dialect.address_at(line, start, len(line))):
            yield f"<{address}>"
            position = start + len(address)
        elif match["definition"]:
            yield f"{match[0]}\\"
        elif mark := match["mark"] and marks.get(start):
            # A space of no width counts as the punctuation that CommonMark wants there.
            escaped = "".join(f"\\{sign}" for sign in match[0])
            spaced = f"&#8203;{match[0]}" if mark == "opens" else f"{match[0]}&#8203;"
            yield escaped if mark == "typed" else spaced
        else:
            yield match[0]
    yield line[position:]


def _defuse(match: re.Match[str]) -> str:
    return _DEFUSED[match[0]] if match["live"] else match[0]


def _in_cell(match: re.Match[str]) -> str:
    return match[0] if dialect.LINE_BREAK.match(match.string, match.start()) else _defuse(match)


def _is_live(text: str) -> bool:
    if not re.search(_LIVE, text, re.IGNORECASE):
        return False
    return any(
        token.type in ("html_block", "image")
        or (token.type == "html_inline" and not dialect.LINE_BREAK.fullmatch(token.content))
        or (token.type == "link_open" and not re.match(_WEB, str(token.attrs["href"]), re.I))
        for viewer in _VIEWERS
        for block in viewer.parse(text)
        for token in (block, *(block.children or ()))
    )
