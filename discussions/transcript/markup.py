"""The one place where the words of models and people become HTML."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from typing import Any

import nh3
from django.utils.safestring import SafeString
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments.token import STANDARD_TYPES

from discussions.transcript import dialect
from discussions.transcript.dialect import EDGE, SCHEMES
from discussions.transcript.formulas import Formula, as_mathml
from discussions.transcript.highlighting import Highlighter, Pieces

Citation = Mapping[str, Any]
LinkFor = Callable[[Citation], str]

# Escaping alone can make six characters of one.
HTML_PER_CHARACTER = 6
HTML_ALLOWANCE = 150_000

_RESERVED = re.compile("[\ufdd0-\ufdd2]")
_CLOSING_MARKS = tuple('"”“’»」』')
_DIRECTED = {"p", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "blockquote", "table"}
# The site's policy allows no `style` attributes.
_CELL_STYLE = re.compile(r'style="text-align: (left|right)[^"]*"')
_ROOT = '<mrow><mo stretchy="true" lspace="0" rspace="0">√</mo><mrow class="radicand">'
_MATH_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "mstyle"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mmultiscripts", "mprescripts"),
    *("mtable", "mtr", "mtd", "menclose", "mphantom", "mpadded"),
}
_MATH_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "linethickness", "notation"),
    *("accent", "accentunder", "stretchy", "symmetric", "largeop", "movablelimits", "form"),
    *("lspace", "rspace", "minsize", "maxsize", "width"),
}
_CLEANER = nh3.Cleaner(
    tags=_DIRECTED
    | _MATH_TAGS
    | {"a", "br", "code", "em", "hr", "li", "pre", "s", "span", "strong"}
    | {"thead", "tbody", "tr", "th", "td"},
    attributes={"*": {"class", "dir", "tabindex"}, "a": {"href", "title"}, "ol": {"start"}}
    | dict.fromkeys(_MATH_TAGS, _MATH_ATTRIBUTES),
    url_schemes=SCHEMES,
    link_rel="noopener noreferrer nofollow",
)
_RENDERER = RendererHTML()


def render_typed(text: str) -> SafeString:
    """A person's words, exactly as typed, for an element of class `prose`."""
    return SafeString(f'<p class="typed" dir="auto">{escape(text)}</p>' if text else "")


def render_markdown(
    text: str,
    citations: Sequence[Citation] = (),
    link_for: LinkFor | None = None,
    highlighter: Highlighter | None = None,
) -> SafeString:
    """A model's words, for an element of class `prose`. Never longer than `most_html`.

    `link_for` gives the address of a found citation. The parts of one text share a `highlighter`.
    """
    marked = _with_edges(_RESERVED.sub("\ufffd", text), citations)
    for parse in (dialect.parse, dialect.plain):
        html = _render(
            parse(marked), _InlineWriter(citations, link_for), highlighter or Highlighter()
        )
        if len(html) <= most_html(len(text)):
            return SafeString(html)
    return render_typed(text)


def most_html(characters: int) -> int:
    return HTML_PER_CHARACTER * characters + HTML_ALLOWANCE


def _render(tokens: list[Token], writer: "_InlineWriter", highlighter: Highlighter) -> str:
    for token in tokens:
        if token.type == "inline":
            token.children = list(writer.rewrite(token.children or []))
        elif token.type in ("fence", "code_block"):
            pieces = highlighter.pieces(EDGE.sub("", token.content), token.info)
            token.type, token.content = "html_block", _code(pieces)
        else:
            _dress(token)
    return _CLEANER.clean(EDGE.sub("", _RENDERER.render(tokens, dialect.PARSER.options, {})))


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
            if token.type in ("text", "text_special", "code_inline"):
                html = "".join(self._pieces(token))
            elif token.type == "image":
                html = self._image(token)
            elif token.type == "formula":
                html = _formula(token.meta["formula"])
            else:
                yield token
                continue
            yield Token("html_inline", "", 0, content=html)

    def _image(self, token: Token) -> str:
        label = escape(f"Image: {token.content}" if token.content else "Image")
        address = escape(str(token.attrs["src"]))
        return label if self._in_link else f'<a href="{address}">{label}</a>'

    def _pieces(self, token: Token) -> Iterator[str]:
        for piece in filter(None, EDGE.split(token.content)):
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


def _formula(formula: Formula) -> str:
    # A browser without a font for mathematics draws no root sign at all, so that is drawn here.
    if (mathml := as_mathml(formula)) and "<mroot>" not in mathml:
        mathml = mathml.replace("<msqrt>", _ROOT).replace("</msqrt>", "</mrow></mrow>")
        return _CELL_STYLE.sub(r'class="align-\1"', mathml)
    return f'<span class="typed" dir="ltr">{escape(formula.typed)}</span>'


def _code(pieces: Pieces) -> str:
    html = "".join(
        f'<span class="{name}">{escape(text)}</span>'
        if not text.isspace() and (name := STANDARD_TYPES.get(kind))
        else escape(text)
        for kind, text in pieces
    )
    return f'<pre class="code" dir="ltr" tabindex="0"><code>{html}</code></pre>\n'
