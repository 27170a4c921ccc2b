"""PowerPoint decks, with a page for each slide."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from lxml import etree

from councillib.documents.converters import marks
from councillib.documents.converters.markdown import to_markdown
from councillib.documents.converters.package import (
    Element,
    Package,
    attribute,
    paragraphs,
    relationship_id,
    sibling_tag,
)
from councillib.documents.converters.pictures import CAPTION_CHARACTERS, picture
from councillib.documents.converters.result import Bounds, Converted

# Written at the top of each slide, since the Markdown does not say where one ends.
START = "StartOfSlide6f1c"
_START_LINE = re.compile(rf"^.*{START}.*\n?", re.MULTILINE)
_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006/main"


@dataclass
class Slide:
    """What a slide holds beside its Markdown. `pictures` are parts of the package."""

    remarks: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)


def convert(package: Package, bounds: Bounds) -> Converted:
    parts = package.related(package.main, "slide")
    listed = package.part(package.main).iterfind("{*}sldIdLst/{*}sldId")
    authors = {
        author.get("id"): author.get("name", "")
        for kind in ("commentAuthors", "authors")
        for name in package.related(package.main, kind).values()
        for author in package.part(name)
    }
    slides = [_prepare(package, parts[relationship_id(each)], authors) for each in listed]
    return assembled(to_markdown(package.saved(), "pptx"), slides, package, bounds)


def assembled(markdown: str, slides: list[Slide], package: Package, bounds: Bounds) -> Converted:
    """Cut the Markdown into pages, and send the main picture of a slide that has few words."""
    converted, pages, unsent, unread = Converted(), [], [], []
    texts = _START_LINE.split(markdown)[1:]
    for number, (text, slide) in enumerate(zip(texts, slides, strict=True), 1):
        lines, sent = [text.strip(), *slide.remarks], 0
        if slide.pictures and len(text.strip()) < CAPTION_CHARACTERS:
            if len(converted.pictures) >= bounds.pictures:
                unsent.append(number)
                sent = len(slide.pictures)
            elif found := picture(package, _largest(package, slide.pictures), f"page {number}"):
                converted.pictures.append(found)
                lines.insert(0, marks.PICTORIAL)
                sent = 1
        if len(slide.pictures) > sent:
            unread.append(number)
        pages.append("\n".join(filter(None, lines)))
    converted.text = marks.paged(pages) if any(pages) or unsent else ""
    converted.note_pictures(unsent=unsent, unread=unread)
    return converted


def _largest(package: Package, names: list[str]) -> str:
    return max(names, key=lambda name: package.zip.getinfo(name).file_size)


def _prepare(package: Package, name: str, authors: dict[str, str]) -> Slide:
    root = package.part(name)
    slide = Slide(pictures=list(dict.fromkeys(package.related(name, "image").values())))
    for part in [root, *map(package.part, package.related(name, "notesSlide").values())]:
        _spell_out_runs(part)
    for chart in package.related(name, "chart").values():
        _round_values(package.part(chart))
    if root.attrib.pop("show", "1") in ("0", "false"):
        slide.remarks.append("[Hidden slide]")
    footers = [
        shape
        for shape in root.iter("{*}sp")
        if any(each.get("type") in ("ftr", "dt", "hdr") for each in shape.iter("{*}ph"))
    ]
    slide.remarks += (f"[Footer: {text}]" for shape in footers for text in paragraphs(shape))
    for comments in package.related(name, "comments").values():
        for comment in package.part(comments).iter("{*}cm", "{*}reply"):
            # A comment comes before its replies, in the form of either year.
            bodies = [" ".join(paragraphs(body)) for body in comment.iterchildren("{*}txBody")]
            text = comment.findtext("{*}text") or " ".join(bodies)
            author = authors.get(attribute(comment, "authorId"), "")
            slide.remarks.append(marks.comment(text, author=author))
    _mark_start(root)
    return slide


def _spell_out_runs(part: Element) -> None:
    for properties in part.iter("{*}rPr"):
        rise, text = properties.get("baseline", "0"), properties.getparent().find("{*}t")
        if rise.strip("0%") and text is not None:
            text.text = marks.shifted(text.text or "", raised=not rise.startswith("-"))


def _round_values(chart: Element) -> None:
    """Keep the fifteen digits that Office shows, since it saves 8.2 as 8.200000000000001."""
    for value in chart.iterfind(".//{*}numCache//{*}v"):
        with suppress(ValueError):
            value.text = f"{float(value.text or ''):.15g}"


def _mark_start(root: Element) -> None:
    shape = etree.Element(sibling_tag(root, "sp"))
    inner = etree.SubElement(shape, sibling_tag(root, "txBody"))
    for tag in ("p", "r", "t"):
        inner = etree.SubElement(inner, f"{{{_DRAWING}}}{tag}")
    inner.text = START
    root.find(".//{*}spTree").insert(0, shape)
