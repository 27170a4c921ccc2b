"""Office and OpenDocument files, RTF and EPUB, told apart by their content.

One library turns them into Markdown. What it would drop is first written into the document as text.
"""

import io
from collections import defaultdict
from typing import IO

import anydoc

from councillib.documents import limits
from councillib.documents.converters import legacy, marks, opendocument, slides, word
from councillib.documents.converters.markdown import to_markdown
from councillib.documents.converters.package import Package
from councillib.documents.converters.pictures import add_pictures
from councillib.documents.converters.result import (
    DAMAGED,
    NOT_READABLE,
    PROTECTED,
    Bounds,
    Converted,
    UnreadableError,
)

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
# Bytes for each byte of a workbook's XML.
_MEMORY_FOR_DETAILS = 13


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    if file.read(2) == b"PK":
        return _from_package(Package(file), bounds)
    file.seek(0)
    data = file.read()
    if _ENCRYPTED in data:
        raise UnreadableError(PROTECTED)
    match anydoc.format_from_bytes(data):
        case "xlsx":
            converted = _from_excel(data, None, bounds)
            converted.notices += legacy.unread(data, "xls")
            return converted
        case "doc":
            return legacy.from_doc(data)
        case "ppt":
            return legacy.from_ppt(data)
        case "rtf":
            return legacy.from_rtf(data)
    raise UnreadableError(DAMAGED)


def _from_package(package: Package, bounds: Bounds) -> Converted:
    if "content.xml" in package.names:
        return opendocument.convert(package, bounds)
    if "META-INF/container.xml" in package.names:
        return _from_epub(package, bounds)
    if not package.main:
        raise UnreadableError(NOT_READABLE)
    if "workbook" in package.main:
        converted = _from_excel(b"", package, bounds)
        add_pictures(converted, package, bounds)
        return converted
    if "presentation" in package.main:
        return slides.convert(package, bounds)
    return word.convert(package, bounds)


def _from_excel(data: bytes, package: Package | None, bounds: Bounds) -> Converted:
    from councillib.documents.converters import sheet_details, sheets

    if package:
        sheet_details.repair_xlsx(package)
        data = package.saved()
    workbook = sheets.opened(io.BytesIO(data))
    is_large = package and package.text_bytes * _MEMORY_FOR_DETAILS > bounds.memory_bytes
    if is_large and bounds.memory_bytes < limits.WORKING_MEMORY_BYTES:
        raise MemoryError  # To be tried again with the whole allowance.
    details: defaultdict[str, sheet_details.Details] = defaultdict(sheet_details.Details)
    if not is_large:
        details = sheet_details.of_excel(data, "xlsx" if package else "xls", workbook.sheet_names)
    if package and package.main.endswith(".xml"):
        sheet_details.add_xlsx_layout(package, details)
    converted = sheets.convert(workbook, details)
    if is_large:
        converted.notices.append("is so large that its units, comments and charts went unread.")
    return converted


def _from_epub(package: Package, bounds: Bounds) -> Converted:
    for name in package.names:
        if name.endswith("html") and any(
            tag in package.zip.read(name) for tag in (b"<sup", b"<sub")
        ):
            for element in package.part(name).iter("{*}sup", "{*}sub"):
                for inner in element.iter():
                    inner.text = marks.shifted(inner.text or "", raised=element.tag.endswith("p"))
    converted = Converted(to_markdown(package.saved(), "epub"))
    add_pictures(converted, package, bounds)
    return converted
