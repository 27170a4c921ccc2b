"""Web pages, as Markdown without their menus."""

import re
from typing import IO

import html_to_markdown
import lxml.html

from councillib.documents.converters import marks
from councillib.documents.converters.package import Element
from councillib.documents.converters.result import (
    NO_MENUS,
    Bounds,
    Converted,
    UnreadableError,
    guessed,
)
from councillib.errors import CouncilError
from councillib.text import counted, decode_with_encoding, printable

_UNSEEN = "//script | //style | //template | //noscript | //head | //input[@type='hidden']"
_MENUS = "//nav | //*[@role='navigation' or @role='search' or @role='menu']"
_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_HIDDEN_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden")
_OPTIONS = html_to_markdown.ConversionOptions(
    compact_tables=True,
    max_depth=1_000,
    br_in_tables=True,
    extract_metadata=False,
    expand_abbreviations=False,
    preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
)
# Anything smaller is an icon, a spacer or a tracker.
_SMALLEST_PICTURE = 50


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    try:
        html, encoding = decode_with_encoding(file.read(), "")
    except CouncilError as error:
        raise UnreadableError(str(error).strip()) from error
    converted = read(html)
    if encoding:
        converted.notices.append(guessed(encoding))
    if not converted.text:
        raise UnreadableError("has no text without its scripts. Print it to PDF and attach that.")
    return converted


def read(html: str) -> Converted:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    # Browsers show what follows the end of a page, and the parser does not.
    html = _END.sub("", html)
    page = lxml.html.document_fromstring(f"{html} <p>".encode(errors="replace"), parser)
    title = " ".join(page.findtext("head/title", "").split())
    styled = [
        each for each in page.xpath("//body//*[@style]") if _HIDDEN_STYLE.search(each.get("style"))
    ]
    has_menus = any(menu.text_content().strip() for menu in page.xpath(_MENUS))
    for element in [*page.xpath(f"{_UNSEEN} | {_MENUS}"), *styled]:
        element.drop_tree()
    pictures = _describe_pictures(page)
    _spell_out(page)
    markdown = html_to_markdown.convert(lxml.html.tostring(page, encoding="unicode"), _OPTIONS)
    text = (markdown.content or "").strip()
    if text and title not in text:
        text = f"# {title}\n\n{text}"
    converted = Converted(f"{text}\n" if text else "", [NO_MENUS] * has_menus)
    if pictures:
        converted.notices.append(
            f"has {counted(pictures, 'picture')} or the like, which went unread."
        )
    if parser.error_log.filter_from_fatals() or any(
        "depth" in str(w.kind).lower() for w in markdown.warnings
    ):
        converted.notices.append(
            "is too tangled to be read whole. Print it to PDF and attach that."
        )
    return converted


def _describe_pictures(page: Element) -> int:
    """Put each picture's description in its place, and count those that are more than icons."""
    count = 0
    for element in list(page.iter("img", "svg", "canvas", "iframe", "video", "audio", "embed")):
        sizes = [element.get(side, "") for side in ("width", "height")]
        is_icon = any(size.isdecimal() and int(size[:9]) < _SMALLEST_PICTURE for size in sizes)
        words = " ".join((element.get("alt") or " ".join(element.itertext())).split())
        count += not is_icon and (element.tag != "svg" or len(element) > 3)
        _replace(element, f"[Picture: {words}]" if words else "")
    return count


def _spell_out(page: Element) -> None:
    """Write as text what the converter would drop or run together."""
    for element in reversed(list(page.iter("sup", "sub"))):
        _replace(element, marks.shifted(element.text_content(), raised=element.tag == "sup"))
    for field in list(page.iter("input", "select", "textarea")):
        if field.get("type") in ("checkbox", "radio"):
            _replace(field, "[x] " if field.get("checked") is not None else "[ ] ")
        elif field.tag == "select":
            chosen = field.xpath(".//option[@selected]") or field.xpath(".//option")[:1]
            _replace(field, f" [{', '.join(each.text_content().strip() for each in chosen)}] ")
        else:
            value = field.get("value") or field.text
            _replace(field, f" [{value}] " if value and field.get("type") != "password" else " ")
    for link in page.iter("a"):
        # Addresses within the site would double the length of a page and lead a model nowhere.
        link.attrib.pop("title", None)
        if not link.get("href", "").startswith(("http://", "https://", "mailto:")):
            link.tag = "span"


def _replace(element: Element, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = "span", printable(text)
