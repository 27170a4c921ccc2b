"""The child process that parses a document, so that a hostile one harms nothing else.

It reads the document from standard input and writes one JSON object. It imports nothing of
Council's, and only the library that the document needs.
"""

import base64
import contextlib
import io
import json
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

PROTECTED = "is protected by a password. Save a copy without one."
DAMAGED = "is damaged, or is not the kind of file that its name says. Save it again."
TOO_COMPLEX = "is too large or complex to read. Split it, or save it in a simpler form."


def pdf(data: bytes) -> dict[str, str]:
    # Not anydoc, which refuses a whole PDF over one blank page or one full-page picture.
    import pypdfium2  # type: ignore[import-untyped]

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        return {"problem": PROTECTED if "password" in str(error) else DAMAGED}
    pages, unread = [], []
    for number, page in enumerate(document, 1):
        # PDFium marks with U+FFFE where it joined a word that was hyphenated across two lines.
        text = page.get_textpage().get_text_range().replace("\ufffe", "").strip()
        if text:
            pages.append(f"[Page {number}]\n{text}\n")
        elif next(page.get_objects(), None):
            unread.append(str(number))
        page.close()
    if unread and not pages:
        return {"problem": "is scanned and holds no text. Run it through OCR first."}
    listed = ", ".join(unread[:10]) + (f" and {len(unread) - 10} more" if unread[10:] else "")
    notice = f"has pages that are only pictures, which were not read: {listed}." if unread else ""
    return {"text": "".join(pages), "notice": notice}


def office(data: bytes) -> dict[str, str]:
    import anydoc

    try:
        return {"text": anydoc.to_markdown_bytes(data, ocr="reject")}
    except anydoc.EncryptedError:
        return {"problem": PROTECTED}
    except anydoc.ResourceLimitError:
        return {"problem": TOO_COMPLEX}


def page(data: bytes) -> dict[str, str]:
    import trafilatura

    text = trafilatura.extract(data, output_format="markdown", favor_recall=True)
    if not text:
        return {"problem": "has no text without its scripts. Print it to PDF and attach that."}
    return {"text": text}


def image(data: bytes, edge: int, max_bytes: int) -> dict[str, str]:
    from PIL import Image, ImageOps

    formats = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]
    try:
        original = Image.open(io.BytesIO(data), formats=formats)
    except Image.DecompressionBombError:
        return {"problem": TOO_COMPLEX}
    original.draft(None, (edge, edge))
    upright = ImageOps.exif_transpose(original).convert("RGBA")
    upright.thumbnail((edge, edge))
    # A fresh canvas leaves behind the metadata, which may say where a photograph was taken.
    canvas = Image.new("RGB", upright.size, "white")
    canvas.paste(upright, mask=upright)
    kind = "jpeg" if original.format in ("JPEG", "MPO") else "png"
    if len(saved := _saved(canvas, kind)) > max_bytes:
        kind, saved = "jpeg", _saved(canvas, "jpeg")
    several = original.format != "MPO" and getattr(original, "is_animated", False)
    return {
        "media_type": f"image/{kind}",
        "image": base64.b64encode(saved).decode(),
        "notice": "holds several pictures, and only the first was read." if several else "",
    }


def _saved(picture: "Image", kind: str) -> bytes:
    saved = io.BytesIO()
    picture.save(saved, kind, quality=88)
    return saved.getvalue()


def _limit(memory_bytes: int, seconds: int) -> None:
    # Windows has no such limits and macOS refuses some. The parent's timeout holds everywhere.
    with contextlib.suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))


def main() -> None:
    kind = sys.argv[1]
    memory_bytes, seconds, edge, image_bytes = map(int, sys.argv[2:])
    _limit(memory_bytes, seconds)
    try:
        data = sys.stdin.buffer.read()
        if kind == "image":
            result = image(data, edge, image_bytes)
        else:
            result = {"pdf": pdf, "office": office, "page": page}[kind](data)
    except MemoryError:
        result = {"problem": TOO_COMPLEX}
    except Exception as error:  # Parsers raise all manner of things at a broken file.
        result = {"problem": DAMAGED, "cause": repr(error)}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
