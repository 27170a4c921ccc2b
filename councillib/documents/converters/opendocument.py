"""OpenDocument texts, presentations and spreadsheets."""

import io

from lxml import etree

from councillib.documents.converters import marks, slides
from councillib.documents.converters.markdown import to_markdown
from councillib.documents.converters.package import Element, Package, attribute, odf_text
from councillib.documents.converters.pictures import add_pictures
from councillib.documents.converters.result import (
    NOT_READABLE,
    PROTECTED,
    Bounds,
    Converted,
    UnreadableError,
)
from councillib.text import counted

_ODF = "urn:oasis:names:tc:opendocument:xmlns"
_TEXT, _DRAW = f"{{{_ODF}:text:1.0}}", f"{{{_ODF}:drawing:1.0}}"
_MARGINS = [
    f"{{{_ODF}:style:1.0}}{kind}{side}"
    for kind in ("header", "footer")
    for side in ("", "-left", "-first")
]


def convert(package: Package, bounds: Bounds) -> Converted:
    manifest = "META-INF/manifest.xml"
    if manifest in package.names and b"encryption-data" in package.zip.read(manifest):
        raise UnreadableError(PROTECTED)
    kind = package.zip.read("mimetype").decode()
    if "spreadsheet" in kind:
        from councillib.documents.converters import sheet_details, sheets

        workbook = sheets.opened(io.BytesIO(package.saved()))
        converted = sheets.convert(workbook, sheet_details.of_ods(package))
    elif "presentation" in kind:
        content = _repaired(package)
        deck = [_slide(package, page) for page in content.iter(f"{_DRAW}page")]
        converted = slides.assembled(to_markdown(package.saved(), "odp"), deck, package, bounds)
    elif "text" in kind:
        for note in list(_repaired(package).iter("{*}annotation")):
            _replace(note, f" {_comment(note)}")
        margins = _margins(package)
        converted = Converted("\n".join([to_markdown(package.saved(), "odt"), *margins]))
    else:
        raise UnreadableError(NOT_READABLE)
    if "presentation" not in kind:
        add_pictures(converted, package, bounds)
    if objects := sum(name.endswith("/content.xml") for name in package.names):
        converted.notices.append(f"has {counted(objects, 'chart')} or the like, which went unread.")
    return converted


def _repaired(package: Package) -> Element:
    content = package.part("content.xml")
    positions = {
        attribute(properties.getparent(), "name"): position
        for part in [content, *_styles(package)]
        for properties in part.iter("{*}text-properties")
        if (position := attribute(properties, "text-position").partition(" ")[0].strip("0%"))
    }
    for span in list(content.iter(f"{_TEXT}span")):
        position = positions.get(attribute(span, "style-name"), "")
        if position and span.text:
            span.text = marks.shifted(span.text, raised=not position.startswith(("sub", "-")))
    # The words of neighbouring shapes would run together.
    for paragraph in content.iterfind(f".//{_DRAW}custom-shape/{_TEXT}p"):
        etree.SubElement(paragraph, f"{_TEXT}s")
    deleted = {
        attribute(region, "id"): odf_text(region)
        for region in content.iter(f"{_TEXT}changed-region")
        if region.find(f"{_TEXT}deletion") is not None
    }
    for change in list(content.iter(f"{_TEXT}change")):
        if text := deleted.get(attribute(change, "change-id")):
            _replace(change, f"[Deleted: {text}]")
    return content


def _styles(package: Package) -> list[Element]:
    return [package.part("styles.xml")] if "styles.xml" in package.names else []


def _margins(package: Package) -> list[str]:
    found = (
        f"[{'Header' if 'header' in margin.tag else 'Footer'}: {text}]\n"
        for styles in _styles(package)
        for margin in styles.iter(*_MARGINS)
        if (text := odf_text(margin))
    )
    return list(dict.fromkeys(found))


def _slide(package: Package, page: Element) -> slides.Slide:
    slide = slides.Slide()
    for note in list(page.iter("{*}annotation")):
        slide.remarks.append(_comment(note))
        note.getparent().remove(note)
    named = (attribute(image, "href") for image in page.iter(f"{_DRAW}image"))
    # A table is saved with a drawing of itself, for programs that cannot show tables.
    slide.pictures = [name for name in named if name in package.names and "Preview" not in name]
    frame = etree.Element(f"{_DRAW}frame", {f"{{{_ODF}:presentation:1.0}}class": "title"})
    etree.SubElement(etree.SubElement(frame, f"{_DRAW}text-box"), f"{_TEXT}p").text = slides.START
    page.insert(0, frame)
    return slide


def _comment(note: Element) -> str:
    return marks.comment(odf_text(note), author=note.findtext("{*}creator", ""))


def _replace(element: Element, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = f"{_TEXT}span", text
