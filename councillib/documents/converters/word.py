"""Word documents, with their comments, tracked changes, headers and raised figures."""

from copy import deepcopy

from lxml import etree

from councillib.documents.converters import marks
from councillib.documents.converters.markdown import to_markdown
from councillib.documents.converters.package import (
    Element,
    Package,
    attribute,
    paragraphs,
    sibling_tag,
)
from councillib.documents.converters.pictures import add_pictures
from councillib.documents.converters.result import Bounds, Converted

_CHANGES = {"del": "Deleted", "ins": "Inserted"}
_LONGEST_POWER = 8
_OFF = ("0", "false", "off")


def convert(package: Package, bounds: Bounds) -> Converted:
    margins, notices = _repair(package)
    text = "\n".join([to_markdown(package.saved(), "docx"), *margins])
    converted = Converted(f"{text.strip()}\n", notices)
    add_pictures(converted, package, bounds)
    return converted


def _repair(package: Package) -> tuple[list[str], list[str]]:
    """Write into the text what would be dropped. Return the headers and footers, and notices."""

    def parts(*kinds: str) -> list[Element]:
        names = (name for kind in kinds for name in package.related(package.main, kind).values())
        return [package.part(name) for name in names]

    styles = {attribute(style, "styleId"): style for part in parts("styles") for style in part}
    shifts = {
        name: attribute(shift, "val")
        for name, style in styles.items()
        for shift in style.iterfind("{*}rPr/{*}vertAlign")
    }
    stories = [package.part(package.main), *parts("footnotes", "endnotes")]
    for part in [*stories, *parts("comments", "header", "footer")]:
        _spell_out_runs(part, shifts)
        _show_changes(part)
    comments = {attribute(each, "id"): each for part in parts("comments") for each in part}
    for story in stories:
        _place_comments(story, comments)
    margins = [
        f"[{kind.title()}: {text}]"
        for kind in ("header", "footer")
        for part in parts(kind)
        if (text := _margin_text(part))
    ]
    notices = []
    if _number_by_style(stories[0], styles):
        notices.append("skips a level of numbering, so some later numbers may be one too low.")
    if package.related(package.main, "aFChunk"):
        notices.append("holds another document, which went unread. Save it again in Word.")
    return list(dict.fromkeys(margins)), notices


def _spell_out_runs(part: Element, shifts: dict[str, str]) -> None:
    for properties in part.iter("{*}rPr"):
        found = {etree.QName(each).localname: attribute(each, "val") for each in properties}
        shift = found.get("vertAlign") or shifts.get(found.get("rStyle", ""), "baseline")
        if shift == "baseline" and "position" in found:
            shift = _shift_by_hand(properties.getparent())
        for text in properties.getparent().iterchildren("{*}t", "{*}delText"):
            if shift != "baseline":
                text.text = marks.shifted(text.text or "", raised=shift == "superscript")
            if found.get("vanish", "0") not in _OFF and (text.text or "").strip():
                text.text = f"[Hidden: {text.text}]"
    for box in list(part.iter("{*}checkBox")):
        # An old form's tick is a setting of its field, and the last setting holds.
        states = [
            attribute(each, "val") not in _OFF for each in box.iter("{*}default", "{*}checked")
        ]
        _add_before(next(box.iterancestors("{*}r")), "☒" if states and states[-1] else "☐")
    for options in list(part.iter("{*}ddList")):
        entries = [attribute(each, "val") for each in options.iter("{*}listEntry")]
        chosen = next((int(attribute(each, "val")) for each in options.iter("{*}result")), 0)
        _add_before(next(options.iterancestors("{*}r")), "".join(entries[chosen : chosen + 1]))


def _shift_by_hand(run: Element) -> str:
    """Say whether a short run was moved off the line of the one before, by a point or more."""
    before = next(run.itersiblings("{*}r", preceding=True), None)
    if before is None or _position(before) or len("".join(run.itertext())) > _LONGEST_POWER:
        return "baseline"
    position = _position(run)
    return "superscript" if position > 0 else "subscript" if position < 0 else "baseline"


def _position(run: Element) -> int:
    """In whole points above the line."""
    values = (attribute(each, "val") for each in run.iterfind("{*}rPr/{*}position"))
    value = next(values, "")
    return int(int(value) / 2) if value.removeprefix("-").isdecimal() else 0


def _show_changes(part: Element) -> None:
    for change in list(part.iter("{*}del", "{*}ins")):
        text = "".join(each.text or "" for each in change.iter("{*}t", "{*}delText"))
        if not text.strip():
            continue
        label = _CHANGES[etree.QName(change).localname]
        if label == "Deleted":
            _add_before(change, f"[{label}: {text}]")
        else:
            _add_before(change, f"[{label}: ")
            change.addnext(_run(change, "]"))


def _place_comments(story: Element, comments: dict[str, Element]) -> None:
    """Put each comment after the words that it is about."""
    for reference in list(story.iter("{*}commentReference")):
        if (comment := comments.get(attribute(reference, "id"))) is not None:
            words = marks.comment(
                " ".join(paragraphs(comment)), author=attribute(comment, "author")
            )
            run = reference.getparent()
            (run.getparent() if run.getparent().tag.endswith("}del") else run).addnext(
                _run(reference, f" {words}")
            )


def _number_by_style(story: Element, styles: dict[str, Element]) -> bool:
    """Give paragraphs their style's level of numbering, or clause 1.1 would be called 2.

    Return whether a level is skipped, which Word counts and the library does not.
    """
    depths: dict[str, int] = {}
    skips = False
    for name in list(story.iter("{*}pStyle")):
        style = styles.get(attribute(name, "val"))
        numbering = own = name.getparent().find("{*}numPr")
        if own is None and style is not None:
            numbering = style.find("{*}pPr/{*}numPr[{*}numId]")
        if numbering is not None:
            values = {etree.QName(each).localname: attribute(each, "val") for each in numbering}
            series, level = values.get("numId", ""), int(values.get("ilvl", 0))
            if own is None and level:
                name.addnext(deepcopy(numbering))
                skips |= level > depths.get(series, level) + 1
            depths[series] = level
    return skips


def _margin_text(part: Element) -> str:
    watermarks = [each.get("string", "") for each in part.iter("{*}textpath")]
    return " ".join(dict.fromkeys([*paragraphs(part), *watermarks])).strip()


def _add_before(element: Element, text: str) -> None:
    element.addprevious(_run(element, text))


def _run(beside: Element, text: str) -> Element:
    run = etree.Element(sibling_tag(beside, "r"))
    words = etree.SubElement(run, sibling_tag(beside, "t"))
    words.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    words.text = text
    return run
