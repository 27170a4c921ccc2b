"""Turning the bytes of one file or page into sources."""

import codecs
import json
import posixpath
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any, Literal

from councillib.documents import limits, memory
from councillib.documents.conversion import convert
from councillib.documents.converters.result import INDEX, NO_MENUS, NOT_READABLE, Bounds, guessed
from councillib.documents.source import ReadResult, Sheet, Source, one_line
from councillib.errors import CouncilError
from councillib.providers.contract import Image
from councillib.secret_shapes import mask_secrets
from councillib.text import COLOUR_CODE, decode_with_encoding, printable

# Each but the first is a module of `converters`.
Form = Literal["text", "pdf", "office", "web", "image", "mail", "notebook", "archive"]

_SUFFIXES: dict[Form, str] = {
    "pdf": ".pdf",
    "office": """
        .doc .docx .docm .dotx .dotm .odt .ott .rtf .epub
        .ppt .pps .pptx .pptm .ppsx .ppsm .potx .odp .otp
        .xls .xlsx .xlsm .xlsb .xltx .xltm .ods .ots
    """,
    "image": ".png .jpg .jpeg .gif .webp .bmp .tif .tiff .avif",
    "mail": ".eml .msg .mht .mhtml",
    "notebook": ".ipynb",
    "archive": ".zip",
}
_FORMS = {suffix: form for form, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SIGNATURES: dict[Form, tuple[bytes, ...]] = {
    "pdf": (b"%PDF-",),
    "image": (b"\x89PNG\r\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"),
}
_OFFICE_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")
HEAD_BYTES = 8192
_WHOLE_PAGE = re.compile(rb"<!doctype html|<html", re.IGNORECASE)
_PAGE_OR_TABLE = re.compile(rb"<html|<table", re.IGNORECASE)
_WIDE_TEXT = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CONTROL_BYTES = bytes([*range(7), *range(14, 27), *range(28, 32)])
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_EMOJI = re.compile(rb"\xf0[\x90-\xbf][\x80-\xbf]{2}")


class BinaryFileError(CouncilError):
    pass


class EmptyFileError(CouncilError):
    pass


@dataclass(frozen=True)
class File:
    """Bytes that are yet to be read. `form` is what a web server said they are."""

    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    # Asked for by name, so failing to read it is an error and not a notice.
    named: bool = True
    in_folder: bool = False
    kind: Literal["file", "link"] = "file"
    form: Form | None = None


def form_by_name(name: str) -> Form:
    return _FORMS.get(posixpath.splitext(name)[1].lower(), "text")


@contextmanager
def read_content(file: File, bounds: Bounds) -> Iterator[tuple[ReadResult, list[File]]]:
    """Give a file's sources and notices, and the files inside it, which last until the exit."""
    with file.open() as stream:
        stream.seek(0)
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        form = _form(file, head)
        if form == "text":
            yield _read_text(file, stream, head, bounds.characters), []
            return
        with tempfile.TemporaryFile() as output:
            archive = convert(file.name, stream, form, bounds, output)
            index = json.loads(archive.read(INDEX))
            members = [
                File(
                    one_line(f"{file.name}/{name}"),
                    archive.getinfo(entry).file_size,
                    partial(archive.open, entry),
                    named=False,
                    in_folder=file.in_folder,
                )
                for name, entry in index["members"]
            ]
            if form == "web" and file.kind == "file":
                index["notices"] = [
                    *(notice for notice in index["notices"] if notice != NO_MENUS),
                    "was read without its menus and markup. To keep those, rename it to .txt.",
                ]
            yield _read_converted(file, archive, index), members


def _form(file: File, head: bytes) -> Form:
    if not head:
        return "text"
    form = file.form or form_by_name(file.name)
    if form == "text" and file.in_folder:
        return form
    for signed, starts in _SIGNATURES.items():
        if head.startswith(starts):
            return signed
    if form == "text":
        if head.startswith(_OFFICE_STARTS):
            return "office"
        return "web" if _is_saved_page(file.name, head) else "text"
    # Banks and shops export a web page or a list of values under the name of a spreadsheet.
    if form == "office" and not head.startswith(_OFFICE_STARTS) and not is_binary(head):
        if head.startswith(b"MIME-Version"):
            return "mail"
        return "web" if _PAGE_OR_TABLE.search(head) else "text"
    return form


def _is_saved_page(name: str, head: bytes) -> bool:
    """Tell a whole page from a fragment or a template, which is code."""
    is_html = name.lower().endswith((".html", ".htm", ".xhtml"))
    return is_html and bool(_WHOLE_PAGE.search(head[:2048])) and b"{% " not in head


def is_binary(head: bytes) -> bool:
    # A log or an export may hold a stray control byte. Compressed data has one in ten.
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    return controls > 1 + len(head) // 50 and not head.startswith(_WIDE_TEXT)


def _read_text(file: File, stream: IO[bytes], head: bytes, characters: int) -> ReadResult:
    if is_binary(head):
        raise BinaryFileError(f"{file.name} {NOT_READABLE}")
    # Judged by its bytes, since decoding it would take the memory that the limit is to save.
    limits.check_text(file.size // (2 if head.startswith(_WIDE_TEXT) else 1), characters)
    with memory.for_text(file.size):
        data = _without_controls(stream.read())
        if _EMOJI.search(data):
            letters = len(data.translate(None, _CONTINUATION_BYTES))
            limits.check_text(limits.weight_in_memory(letters, 4), characters)
        text, encoding = decode_with_encoding(data, file.name)
        del data
        text = COLOUR_CODE.sub("", text).replace("\r\n", "\n")
        # Spreadsheets on a Mac end lines with a lone carriage return, which `printable` drops.
        if text.count("\r") > text.count("\n"):
            text = text.replace("\r", "\n")
        reading = _as_source(file, text)
    if not reading.sources:
        raise EmptyFileError(f"{file.name} is empty. Check that it is the one you meant.")
    if encoding:
        reading.notices.append(f"{file.name} {guessed(encoding)}")
    return reading


def _without_controls(data: bytes) -> bytes:
    """Drop a log's colours and stray bytes, which would make it pass for a binary file."""
    if data.startswith(_WIDE_TEXT):
        return data
    colours = COLOUR_CODE.pattern.encode()
    # Line endings too, while a copy costs a byte a character and not four.
    data = re.sub(colours, b"", data).replace(b"\r\n", b"\n")
    return data.translate(None, _CONTROL_BYTES + b"\a\b\v\f\x1b")


def _read_converted(file: File, archive: zipfile.ZipFile, index: dict[str, Any]) -> ReadResult:
    with memory.for_text(index["characters"]):
        reading = _as_source(file, archive.read("text").decode())
        if index["sheets"]:
            sheets = tuple(
                Sheet(one_line(name), mask_secrets(printable(archive.read(entry).decode()))[0])
                for name, entry in index["sheets"]
            )
            reading.sources[0] = replace(reading.sources[0], sheets=sheets)
    for label, media_type, entry in index["pictures"]:
        image = Image(media_type, archive.read(entry))
        name, size = (f"{file.name} {label}", len(image.data)) if label else (file.name, file.size)
        reading.sources.append(Source(name, "image", "", size, image, in_folder=file.in_folder))
    reading.notices.extend(one_line(f"{file.name} {notice}") for notice in index["notices"])
    if not reading.sources and not index["members"]:
        if reading.notices:
            raise CouncilError(" ".join([f"{file.name} has no text to read.", *reading.notices]))
        raise EmptyFileError(
            f"{file.name} has no text to read. Check that it is the one you meant."
        )
    return reading


def _as_source(file: File, text: str) -> ReadResult:
    text, masked = mask_secrets(printable(text), file.name)
    if not text or text.isspace():
        return ReadResult()
    notices = [f"{file.name} holds what looks like a key or password, which was masked."]
    source = Source(file.name, file.kind, text, file.size, in_folder=file.in_folder)
    return ReadResult([source], notices if masked else [])
