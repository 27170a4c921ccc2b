"""The one place where the words of models and people become HTML."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from html import escape
from typing import Any

import nh3
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_all_lexers, get_lexer_by_name

Citation = Mapping[str, Any]
LinkFor = Callable[[Citation], str]

SCHEMES = {"http", "https", "mailto"}
LONGEST_HIGHLIGHTED = 20_000

# Unicode noncharacters carry a citation's edges through the parser.
_RESERVED = re.compile("[\ufdd0-\ufdd2]")
_EDGE = re.compile("(\ufdd0\\d+\ufdd1|\ufdd2)")
_CLOSING_MARKS = tuple('"”“’»」』')
_DIRECTED = {"p", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "blockquote", "table"}
_FORMATTER = HtmlFormatter(nowrap=True)
_CLEANER = nh3.Cleaner(
    tags=_DIRECTED
    | {"a", "br", "code", "em", "hr", "li", "pre", "s", "span", "strong"}
    | {"thead", "tbody", "tr", "th", "td"},
    attributes={"*": {"class", "dir", "tabindex"}, "a": {"href", "title"}, "ol": {"start"}},
    url_schemes=SCHEMES,
    link_rel="noopener noreferrer nofollow",
)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        scheme, colon, _ = url.partition(":")
        return bool(colon) and scheme.lower() in SCHEMES

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return super().normalizeLink(_EDGE.sub("", url))


_PARSER = _Parser("js-default", {"breaks": True})
_RENDERER = RendererHTML()


def render_markdown(
    text: str, citations: Sequence[Citation] = (), link_for: LinkFor | None = None
) -> SafeString:
    """For an element of class `prose`. `link_for` gives the address of a found citation."""
    tokens = _PARSER.parse(_with_edges(_RESERVED.sub("\ufffd", text), citations))
    writer = _InlineWriter(citations, link_for)
    for token in tokens:
        if token.type == "inline":
            token.children = list(writer.rewrite(token.children or []))
        elif token.type in ("fence", "code_block"):
            language = next(iter(token.info.lower().split()), "")
            token.type, token.content = "html_block", _code(_EDGE.sub("", token.content), language)
        else:
            _dress(token)
    html = _RENDERER.render(tokens, _PARSER.options, {})
    return SafeString(_CLEANER.clean(_EDGE.sub("", html)))


def _with_edges(text: str, citations: Sequence[Citation]) -> str:
    pieces, position = [], 0
    for number, citation in enumerate(citations):
        start, end = citation["start"], citation["end"]
        if position <= start < end <= len(text):
            # The flag belongs after the closing quotation mark, not inside the quotation.
            end += not citation["found"] and text.startswith(_CLOSING_MARKS, end)
            pieces += [text[position:start], f"\ufdd0{number}\ufdd1", text[start:end], "\ufdd2"]
            position = end
    return "".join([*pieces, text[position:]])


def _dress(token: Token) -> None:
    # The page has its own h1.
    token.tag = "h2" if token.tag == "h1" else token.tag
    # An element looks for its direction only in children that do not have their own.
    if token.nesting == 1 and token.level == 0 and token.tag in _DIRECTED:
        token.attrs["dir"] = "auto"
    if token.type == "table_open":
        token.attrs["tabindex"] = "0"
    if style := token.attrs.pop("style", None):
        token.attrs["class"] = str(style).replace("text-align:", "align-")


class _InlineWriter:
    """Marks citations, which may run across emphasis and lines, and turns images into links."""

    def __init__(self, citations: Sequence[Citation], link_for: LinkFor | None) -> None:
        self._citations, self._link_for = citations, link_for
        self._citation: Citation | None = None
        self._in_link = False

    def rewrite(self, tokens: list[Token]) -> Iterator[Token]:
        for token in tokens:
            if token.tag == "a":
                self._in_link = token.nesting == 1
            if token.type in ("text", "code_inline"):
                html = "".join(self._pieces(token))
            elif token.type == "image":
                html = self._image(token)
            else:
                yield token
                continue
            yield Token("html_inline", "", 0, content=html)

    def _image(self, token: Token) -> str:
        label = escape(f"Image: {token.content}" if token.content else "Image")
        address = escape(str(token.attrs["src"]))
        return label if self._in_link else f'<a href="{address}">{label}</a>'

    def _pieces(self, token: Token) -> Iterator[str]:
        for piece in filter(None, _EDGE.split(token.content)):
            if piece[0] == "\ufdd0":
                self._citation = self._citations[int(piece[1:-1])]
            elif piece == "\ufdd2":
                if self._citation and not self._citation["found"]:
                    problem = escape(self._citation["problem"])
                    yield f'<span class="citation-problem"> Not found. {problem} </span>'
                self._citation = None
            else:
                html = escape(piece)
                yield self._cited(f"<code>{html}</code>" if token.tag == "code" else html)

    def _cited(self, html: str) -> str:
        citation = self._citation
        if citation is None:
            return html
        if not citation["found"]:
            return f'<span class="citation unfound">{html}</span>'
        address = self._link_for(citation) if self._link_for and not self._in_link else ""
        if not address:
            return f'<span class="citation">{html}</span>'
        title = escape(f"Found in {citation['source']}, line {citation['line']}")
        return f'<a class="citation" href="{escape(address)}" title="{title}">{html}</a>'


def _code(code: str, language: str) -> str:
    known = language and len(code) <= LONGEST_HIGHLIGHTED and language in _languages()
    html = _highlighted(code, language) if known else escape(code)
    return f'<pre class="code" tabindex="0"><code>{html}</code></pre>\n'


@lru_cache(maxsize=128)
def _highlighted(code: str, language: str) -> str:
    return str(highlight(code, get_lexer_by_name(language, stripnl=False), _FORMATTER))


@cache
def _languages() -> frozenset[str]:
    # Asked for a name that it lacks, Pygments searches every installed package for plugins.
    return frozenset(name for _, names, *_ in get_all_lexers(plugins=False) for name in names)
