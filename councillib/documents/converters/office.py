"""Office and OpenDocument files, RTF and EPUB, told apart by their content."""

import io
from typing import IO

import anydoc

from councillib.documents.converters.package import Package
from councillib.documents.converters.result import (
    PROTECTED,
    TOO_COMPLEX,
    Bounds,
    Converted,
    UnreadableError,
)


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    from python_calamine import CalamineWorkbook

    from councillib.documents.converters import sheet_details, sheets

    data = file.read()
    kind = anydoc.format_from_bytes(data)
    package = Package(file) if data.startswith(b"PK") else None
    if kind == "ods" and package:
        return sheets.convert(io.BytesIO(data), sheet_details.of_ods(package))
    if kind == "xlsx":
        names = CalamineWorkbook.from_filelike(io.BytesIO(data)).sheet_names
        if package and package.main.endswith(".xml"):
            sheet_details.repair_xlsx(package)
            data = package.saved()
        details = sheet_details.of_excel(data, "xlsx" if package else "xls", names)
        if package and package.main.endswith(".xml"):
            sheet_details.add_xlsx_layout(package, details)
        return sheets.convert(io.BytesIO(data), details)
    try:
        return Converted(anydoc.to_markdown_bytes(data, ocr="reject"))
    except anydoc.EncryptedError as error:
        raise UnreadableError(PROTECTED) from error
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(TOO_COMPLEX) from error
