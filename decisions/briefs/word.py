"""A brief as a Word file. Word shapes each script itself, with the reader's fonts."""

import io
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import docx
import regex
from django.utils import timezone
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from decisions.briefs.parts import LEFT_TO_RIGHT, RIGHT_TO_LEFT, Block, Line, Sheet

INK, MUTED, ACCENT, TINT, HAIRLINE = "1F1E1B", "65625A", "2F4F9E", "EBEFF9", "D9D6CD"
COLUMNS = (Mm(35), Mm(135))
# Font, points, colour, bold, and points of space below.
STYLES = {
    "Normal": ("Calibri", 9.5, INK, False, 3),
    "List Bullet": ("Calibri", 9.5, INK, False, 2),
    "Title": ("Georgia", 21, INK, False, 12),
    "Heading 1": ("Calibri", 9, MUTED, True, 0),
    "Date": ("Calibri", 8.5, ACCENT, True, 4),
    "Decision": ("Calibri", 13, INK, True, 4),
    "Long Decision": ("Calibri", 11, INK, True, 4),
    "Sources": ("Calibri", 9, MUTED, False, 2),
}
HAN_LANGUAGES = {"zh": "zh-CN", "ja": "ja-JP", "ko": "ko-KR"}

# By the paragraph's direction: the stretches that run against it, with what lies inside them.
_AGAINST = {
    False: regex.compile(rf"({RIGHT_TO_LEFT}(?:\P{{Bidi_Class=L}}*{RIGHT_TO_LEFT})?\p{{M}}*)"),
    True: regex.compile(
        rf"({LEFT_TO_RIGHT}(?:[^\p{{Bidi_Class=R}}\p{{Bidi_Class=AL}}]*"
        rf"[{LEFT_TO_RIGHT}0-9])?\p{{M}}*)"
    ),
}


@lru_cache(maxsize=16)
def render(sheet: Sheet) -> bytes:
    document = docx.Document()
    about = document.core_properties
    about.title, about.author, about.comments = sheet.title.text, "", ""
    about.created = about.modified = timezone.now()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    _set_styles(document.styles, sheet)
    _write(document.add_paragraph(style="Date"), Line(f"BRIEF · {sheet.date.upper()}"), sheet.rtl)
    _write(document.add_paragraph(style="Title"), sheet.title, sheet.rtl or sheet.title.rtl)
    if sheet.blocks:
        table = document.add_table(0, len(COLUMNS))
        table.autofit, table.table_direction = False, sheet.rtl or None
        for column, width in zip(table.columns, COLUMNS, strict=True):
            column.width = width
        for block in sheet.blocks:
            _fill(table.add_row(), block, sheet.rtl)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _set_styles(styles: Any, sheet: Sheet) -> None:
    for name, (font, size, colour, bold, below) in STYLES.items():
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:keepNext"):
            inherited.getparent().remove(inherited)
        style.font.name, style.font.size = font, Pt(size)
        style.font.bold = style.font.cs_bold = bold
        style.font.color.rgb = RGBColor.from_string(colour)
        # Arabic, Hebrew, Thai and the Indic scripts have a size of their own.
        style.element.rPr.append(_element("szCs", val=round(size * 2)))
        style.element.rPr.append(_element("lang", eastAsia=HAN_LANGUAGES[sheet.han_language]))
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(0), Pt(below), 1.0


def _fill(row: Any, block: Block, on_right: bool) -> None:
    label, body = row.cells
    _write(label.paragraphs[0], block.heading, on_right)
    label.paragraphs[0].style = "Heading 1"
    for at, line in enumerate(block.lines):
        paragraph = body.add_paragraph() if at else body.paragraphs[0]
        paragraph.style = _style(block, at)
        _write(paragraph, line, line.rtl)
    for cell in row.cells:
        rule = _element("top", val="single", sz=4, color=HAIRLINE)
        shade = _element("shd", val="clear", fill=TINT if block.key == "decision" else "auto")
        margins = (_element("top", w=130, type="dxa"), _element("bottom", w=80, type="dxa"))
        settings = [_element("tcBorders", rule), shade, _element("tcMar", *margins)]
        cell._tc.get_or_add_tcPr().extend(settings)


def _style(block: Block, at: int) -> str:
    line = block.lines[at]
    if line.is_item:
        return "List Bullet"
    if block.key == "decision" and not at:
        return "Long Decision" if line.is_long else "Decision"
    return "Sources" if block.key == "sources" else "Normal"


def _write(paragraph: Any, line: Line, on_right: bool) -> None:
    if line.rtl:
        paragraph._p.get_or_add_pPr().append(_element("bidi"))
    if on_right != line.rtl:
        # In a right-to-left paragraph too, Word means by this the side on which lines end.
        paragraph._p.get_or_add_pPr().append(_element("jc", val="right"))
    for text, is_rtl in _runs(line):
        paragraph.add_run(text).font.rtl = is_rtl or None


def _runs(line: Line) -> Iterator[tuple[str, bool]]:
    """Word takes the direction of spaces and punctuation from their run, not their neighbours."""
    for at, text in enumerate(_AGAINST[line.rtl].split(line.text)):
        if text:
            yield text, line.rtl != bool(at % 2)


def _element(tag: str, *children: Any, **attributes: object) -> Any:
    element = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    element.extend(children)
    return element
