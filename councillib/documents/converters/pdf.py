"""PDFs: the text of each page, and a picture of each page that its text does not convey."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import pypdfium2
from pypdfium2 import raw

from councillib.documents import limits
from councillib.documents.converters import marks
from councillib.documents.converters.pdf_annotations import annotations
from councillib.documents.converters.pdf_layout import page_text
from councillib.documents.converters.pdf_words import Words
from councillib.documents.converters.result import (
    DAMAGED,
    PROTECTED,
    Bounds,
    Converted,
    Picture,
    UnreadableError,
    ranges,
)

_GARBLED = "[The fonts of this page may give the wrong letters]"

# Shares of the page that pictures cover. Less than the first is a bullet or a rule.
_NOTICEABLE = 0.002
_LARGE = 0.25
_MOSTLY = 0.5
_CAPTION_CHARACTERS = 300
_PAGE_CHARACTERS = 1_000
# A rule or a box has at most five segments, and a drawing has many shapes that have more.
_BOX_SEGMENTS = 5
_SHAPES_OF_A_DRAWING = 3
_PATHS_OF_A_CHART = 15


@dataclass
class _Artwork:
    covered: float = 0
    paths: int = 0
    shapes: int = 0


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    try:
        document = pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        raise UnreadableError(PROTECTED if "password" in str(error) else DAMAGED) from error
    document.init_forms()
    converted, pages = Converted(members=_attachments(document)), []
    unsent, illustrated, garbled = [], [], []
    for number, page in enumerate(document, 1):
        words, art = Words(page), _artwork(page)
        added = annotations(page, words)
        text = "\n".join([page_text(words, added.fields), *added.comments]).strip()
        if is_garbled := words.garbled:
            garbled.append(number)
        if is_garbled or _is_pictorial(art, len(words.text.strip()), added.drawn):
            text = f"{_GARBLED if is_garbled else marks.PICTORIAL}\n{text}"
            if len(converted.pictures) < bounds.pictures:
                converted.pictures.append(_rendered(page, number))
            else:
                unsent.append(number)
        elif added.drawn or art.covered > _NOTICEABLE or art.shapes >= _SHAPES_OF_A_DRAWING:
            illustrated.append(number)
        pages.append(text)
        page.close()
    converted.text = marks.paged(pages) if any(pages) else ""
    converted.note_pictures(unsent=unsent, unread=illustrated)
    if garbled:
        converted.notices.append(
            f"has fonts that may give the wrong letters, on these pages: {ranges(garbled)}."
        )
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        converted.notices.append("is an XFA form, whose entries were not read. Print it to PDF.")
    return converted


def _is_pictorial(art: _Artwork, characters: int, drawn: bool) -> bool:
    if not characters:
        return drawn or art.covered > 0 or art.paths > 1 or art.shapes > 0
    if characters < _CAPTION_CHARACTERS:
        return art.covered > _LARGE or art.paths >= _PATHS_OF_A_CHART
    return art.covered > _MOSTLY and characters < _PAGE_CHARACTERS


def _artwork(page: pypdfium2.PdfPage) -> _Artwork:
    art = _Artwork()
    width, height = page.get_size()
    count = raw.FPDFPage_CountObjects(page)
    objects = (raw.FPDFPage_GetObject(page, index) for index in range(count))
    _measure(objects, 1 / (width * height or 1), art)
    return art


def _measure(objects: Iterator[Any], scale: float, art: _Artwork) -> None:
    matrix = raw.FS_MATRIX()
    for each in objects:
        kind = raw.FPDFPageObj_GetType(each)
        if kind == raw.FPDF_PAGEOBJ_PATH:
            art.paths += 1
            art.shapes += raw.FPDFPath_CountSegments(each) > _BOX_SEGMENTS
        elif kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM):
            raw.FPDFPageObj_GetMatrix(each, ctypes.byref(matrix))
            area = scale * abs(matrix.a * matrix.d - matrix.b * matrix.c)
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                art.covered += area
            else:
                inner = range(raw.FPDFFormObj_CountObjects(each))
                _measure(iter([raw.FPDFFormObj_GetObject(each, n) for n in inner]), area, art)


def _rendered(page: pypdfium2.PdfPage, number: int) -> Picture:
    from councillib.documents.converters import image

    drawing = page.render(scale=(limits.IMAGE_EDGE_PIXELS - 1) / max(page.get_size()))
    return image.picture(drawing.to_pil(), f"page {number}", photograph=True)


def _attachments(document: pypdfium2.PdfDocument) -> Iterator[tuple[str, bytes]]:
    for index in range(document.count_attachments()):
        attachment = document.get_attachment(index)
        try:
            yield attachment.get_name(), bytes(attachment.get_data())
        except pypdfium2.PdfiumError:
            yield attachment.get_name(), b""
