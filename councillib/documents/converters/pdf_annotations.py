"""What was added to a PDF's page afterwards: the entries of a form, comments and stamps."""

import ctypes
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
from pypdfium2 import raw

from councillib.documents.converters import marks
from councillib.documents.converters.pdf_words import Piece, Words

_MARKINGS = {
    raw.FPDF_ANNOT_HIGHLIGHT: "Highlighted",
    raw.FPDF_ANNOT_UNDERLINE: "Underlined",
    raw.FPDF_ANNOT_SQUIGGLY: "Underlined",
    raw.FPDF_ANNOT_STRIKEOUT: "Struck out",
}
_DRAWN = (raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_INK)
_WITHOUT_WORDS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PASSWORD_FIELD = 1 << 13
# As opposed to "form1[0].f1_01[0]".
_READABLE_NAME = re.compile(r"[^\[\].]{3,40}")


@dataclass
class Annotations:
    fields: list[Piece] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    # A stamp, a signature or handwriting, which only a picture of the page shows.
    drawn: bool = False


def annotations(page: pypdfium2.PdfPage, words: Words) -> Annotations:
    found = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind, box = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(annotation, box)
        edges = (box.left, min(box.bottom, box.top), box.right, max(box.bottom, box.top))
        if kind == raw.FPDF_ANNOT_WIDGET:
            if entry := _entry(page.formenv, annotation):
                found.fields.append(words.placed(entry, *edges))
        elif kind not in _WITHOUT_WORDS:
            found.drawn |= kind in _DRAWN
            if comment := _comment(annotation, kind, words):
                found.comments.append(comment)
        raw.FPDFPage_CloseAnnot(annotation)
    return found


def _comment(annotation: Any, kind: int, words: Words) -> str:
    text, author = (
        _string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"Contents", b"T")
    )
    marked = _marked(annotation, words) if kind in _MARKINGS else ""
    parts = [f"[{_MARKINGS[kind]}: {marked}]"] if marked else []
    return " ".join(parts + ([marks.comment(text, author=author)] if text else []))


def _marked(annotation: Any, words: Words) -> str:
    lines, corners = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, corners)
        xs, ys = (corners.x1, corners.x2, corners.x3), (corners.y1, corners.y2, corners.y3)
        # The middle of the line, so as not to touch the lines above and below.
        inset = (max(ys) - min(ys)) / 4
        lines.append(
            words.textpage.get_text_bounded(min(xs), min(ys) + inset, max(xs), max(ys) - inset)
        )
    return " ".join(" ".join(lines).split())


def _entry(form: Any, widget: Any) -> str:
    if raw.FPDFAnnot_GetFlags(widget) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind in _TICKED:
        return "[x]" if raw.FPDFAnnot_IsChecked(form, widget) else "[ ]"
    if not form:
        value = _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
        return f"[{' '.join(value.split())}]" if value else ""
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD_FIELD:
        return ""
    options = range(raw.FPDFAnnot_GetOptionCount(form, widget) if kind in _CHOSEN else 0)
    value = ", ".join(
        _string(raw.FPDFAnnot_GetOptionLabel, form, widget, option)
        for option in options
        if raw.FPDFAnnot_IsOptionSelected(form, widget, option)
    ) or _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    name = _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
    label = f"{name}: " if _READABLE_NAME.fullmatch(name) else ""
    return f"[{label}{' '.join(value.split())}]" if value.strip() else ""


def _string(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
