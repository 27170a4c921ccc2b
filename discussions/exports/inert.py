"""Markdown that loads nothing and runs nothing, even in a viewer that allows HTML."""

import re

from markdown_it import MarkdownIt

from councillib.text import printable

_WEB = r"(?:https?://|mailto:)"
_LIVE = rf"(?P<live><(?=[a-z/!?])|!\[|\][(:](?!\s*{_WEB}))"
_ANYWHERE = re.compile(rf"\\[\\!\]]|{_LIVE}", re.IGNORECASE)
_OUTSIDE_CODE = re.compile(
    rf"\\[\\!\]`]|(?<!`)(`{{1,3}})(?!`).{{1,1000}}?(?<!`)\1(?!`)|<https?://[^\s<>]+>|{_LIVE}",
    re.IGNORECASE,
)
_DEFUSED = {"<": "&lt;", "![": "\\![", "](": "]\\(", "]:": "]\\:"}
_SYNTAX = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+=-]|#$")


class _Viewer(MarkdownIt):
    """As trusting as a viewer can be."""

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True


_VIEWERS = (_Viewer("commonmark"), _Viewer("commonmark").enable("table"))
_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")


def literal(text: str) -> str:
    """One line that shows as typed, also in a heading or a table cell."""
    line = " ".join(printable(text).split())
    return _SYNTAX.sub(r"\\\g<0>", line).replace("<", "&lt;")


def inert(markdown: str) -> str:
    """The same text and code, without HTML, images, odd links or a code block left open."""
    lines = printable(markdown).strip().split("\n")
    code: set[int] = set()
    for token in _BLOCKS.parse("\n".join([*lines, "", "after"])):
        if token.type in ("fence", "code_block") and token.map:
            code.update(range(*token.map))
            if token.map[1] > len(lines) + 1:
                lines.append(token.markup)
    text = "\n".join(
        line if number in code else _OUTSIDE_CODE.sub(_defuse, line)
        for number, line in enumerate(lines)
    )
    # Viewers differ on where a code span ends. When in doubt, code is not spared.
    return _ANYWHERE.sub(_defuse, text) if _is_live(text) else text


def _defuse(match: re.Match[str]) -> str:
    return _DEFUSED[match[0]] if match["live"] else match[0]


def _is_live(text: str) -> bool:
    if not re.search(_LIVE, text, re.IGNORECASE):
        return False
    return any(
        token.type in ("html_block", "html_inline", "image")
        or (token.type == "link_open" and not re.match(_WEB, str(token.attrs["href"]), re.I))
        for viewer in _VIEWERS
        for block in viewer.parse(text)
        for token in (block, *(block.children or ()))
    )
