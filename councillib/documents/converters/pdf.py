"""PDFs."""

from typing import IO

import pypdfium2

from councillib.documents.converters import image, marks
from councillib.documents.converters.result import (
    DAMAGED,
    PROTECTED,
    Bounds,
    Converted,
    UnreadableError,
    ranges,
)


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    try:
        document = pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        raise UnreadableError(PROTECTED if "password" in str(error) else DAMAGED) from error
    converted, pages, unsent = Converted(), [], []
    for number, page in enumerate(document, 1):
        text = page.get_textpage().get_text_range().replace("\ufffe", "").strip()
        if not text and next(page.get_objects(), None):
            text = "[Scanned or pictorial page]"
            if len(converted.pictures) < bounds.pictures:
                drawn = page.render(scale=1567 / max(page.get_size())).to_pil()
                converted.pictures.append(image.picture(drawn, f"page {number}", photograph=True))
            else:
                unsent.append(number)
        pages.append(text)
        page.close()
    if unsent:
        converted.notices.append(f"has pages past the limit of images: {ranges(unsent)}.")
    converted.text = marks.paged(pages)
    return converted
