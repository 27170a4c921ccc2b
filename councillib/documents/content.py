"""From the bytes of one file or page to a source."""

import base64
import codecs
import json
import logging
import posixpath
import re
import subprocess
import sys
import threading
from typing import Literal

from councillib.documents import converter, limits
from councillib.documents.credentials import mask_keys
from councillib.documents.source import ReadResult, Source
from councillib.errors import CouncilError
from councillib.providers.contract import Image
from councillib.text import decode, printable

logger = logging.getLogger(__name__)

Form = Literal["text", "pdf", "office", "page", "image"]

_SUFFIXES: dict[Form, str] = {
    "pdf": ".pdf",
    "office": ".doc .docx .docm .odt .rtf .ppt .pptx .pptm .ppsx .odp .xls .xlsx .xlsm .ods .epub",
    "image": ".png .jpg .jpeg .gif .webp .bmp .tif .tiff .avif",
}
_FORMS = {suffix: form for form, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SIGNATURES: dict[Form, tuple[bytes, ...]] = {
    "pdf": (b"%PDF-",),
    "image": (b"\x89PNG\r\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"),
}
_WIDE_TEXT = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CONTROL_BYTES = bytes([*range(7), *range(14, 27), *range(28, 32)])
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*+[A-Za-z]")
_conversions = threading.BoundedSemaphore(limits.CONVERSIONS_AT_ONCE)


class BinaryFileError(CouncilError):
    pass


class EmptyFileError(CouncilError):
    pass


def form_by_name(name: str) -> Form:
    return _FORMS.get(posixpath.splitext(name)[1].lower(), "text")


def form_by_signature(data: bytes) -> Form | None:
    return next((form for form, starts in _SIGNATURES.items() if data.startswith(starts)), None)


def read_content(name: str, data: bytes, form: Form, kind: Literal["file", "link"]) -> ReadResult:
    """One source, with notices of whatever in it was not read."""
    result = {"text": _plain(name, data)} if form == "text" or not data else _run(name, data, form)
    notices = [f"{name} {notice}"] if (notice := result.get("notice")) else []
    if "image" in result:
        image = Image(result["media_type"], base64.b64decode(result["image"]))
        return ReadResult([Source(name, "image", "", len(data), image)], notices)
    text, masked = mask_keys(printable(result["text"]))
    if not text or text.isspace():
        raise EmptyFileError(f"{name} is empty. Check that it is the one you meant.")
    if masked:
        notices.append(f"{name} holds what looks like a key, which was masked.")
    return ReadResult([Source(name, kind, text, len(data))], notices)


def _plain(name: str, data: bytes) -> str:
    head = data[:8192]
    # A log or an export may hold a stray one. Compressed data has one in ten.
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    if controls > 1 + len(head) // 50 and not data.startswith(_WIDE_TEXT):
        raise BinaryFileError(
            f"{name} is not a kind of file that can be read. "
            "Save it as UTF-8 text, PDF, Word, PowerPoint, Excel, EPUB, PNG or JPEG."
        )
    text = _COLOUR_CODE.sub("", decode(data, name))
    # Spreadsheets on a Mac end lines with a lone carriage return, which `printable` drops.
    return text.replace("\r", "\n") if text.count("\r") > 2 * text.count("\n") else text


def _run(name: str, data: bytes, form: Form) -> dict[str, str]:
    caps = (
        limits.CONVERSION_MEMORY_BYTES,
        limits.CONVERSION_SECONDS,
        limits.IMAGE_EDGE_PIXELS,
        limits.IMAGE_BYTES,
    )
    # -P keeps the script's folder, whose files could shadow a library, off the import path.
    command = [sys.executable, "-P", converter.__file__, form, *map(str, caps)]
    try:
        with _conversions:
            child = subprocess.run(
                command,
                input=data,
                capture_output=True,
                check=True,
                timeout=limits.CONVERSION_SECONDS,
            )
    except subprocess.SubprocessError as error:
        logger.info("Converting %s failed: %s", name, error)
        raise CouncilError(f"{name} {converter.TOO_COMPLEX}") from error
    result: dict[str, str] = json.loads(child.stdout)
    if "problem" in result:
        logger.info("Converting %s failed: %s", name, result)
        raise CouncilError(f"{name} {result['problem']}")
    return result
