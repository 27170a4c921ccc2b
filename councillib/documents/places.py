"""Pages and cells: how a converted document's text marks them, and the lines where they lie.

The text is searched each time, since an index of its lines would take many times its size.
"""

import re

from councillib.documents.source import Source

_PAGE = re.compile(r"^\[Page (\d{1,9})\]$", re.MULTILINE)
_COLUMNS = "\nRow | "
_ROW = re.compile(r"(\d{1,9}) \| ")
_CELL = re.compile(r"\$?([A-Za-z]{1,3})?\$?(\d{1,9})")


def has_pages(source: Source) -> bool:
    return source.text.startswith("[Page ")


def has_sheets(source: Source) -> bool:
    return source.text.startswith("[Sheet ")


def page_lines(source: Source, page: int) -> tuple[int, int] | None:
    """The first and last line of a PDF's page or of a slide, counted from 1."""
    if not has_pages(source) or (start := _mark(source, rf"\[Page {page}\]")) is None:
        return None
    following = _PAGE.search(source.text, start + 1)
    last = _line(source, following.start()) - 1 if following else source.line_count
    return _line(source, start), last


def cell_line(source: Source, sheet: str, cell: str) -> int | None:
    """The line of a cell ("B7") or a row ("7"), unless its row or its column is empty."""
    text, address = source.text, _CELL.fullmatch(cell)
    names = "|".join(map(re.escape, (sheet, sheet.strip("'"))))
    if not (address and has_sheets(source)):
        return None
    if (start := _mark(source, rf"\[Sheet (?i:{names})\]")) is None:
        return None
    end = text.find("\n[Sheet ", start) % (len(text) + 1)
    header = text.find(_COLUMNS, start, end)
    row = text.find(f"\n{int(address[2])} | ", start, end)
    if header < 0 or row < 0:
        return None
    headings = text[header + len(_COLUMNS) : text.index("\n", header + 1)].split(" | ")
    if address[1] and address[1].upper() not in (each.partition(" ")[0] for each in headings):
        return None
    return _line(source, row + 1)


def place_of(source: Source, line: int) -> str:
    """Where a line lies in the original: "page 44", "Budget!7", or ""."""
    if not (has_pages(source) or has_sheets(source)):
        return ""
    text, start = source.text, source.offset(line)
    if has_pages(source):
        page = _PAGE.match(text, text.rfind("\n[Page ", 0, start + len("[Page ")) + 1)
        return f"page {page[1]}" if page else ""
    if not (row := _ROW.match(text, start)):
        return ""
    name = text.rfind("\n[Sheet ", 0, start) + len("\n[Sheet ")
    return text[name : text.index("\n", name)].removesuffix("]") + f"!{row[1]}"


def _mark(source: Source, pattern: str) -> int | None:
    """The offset of the first line that is this and no more."""
    if re.match(rf"{pattern}(?![^\n])", source.text):
        return 0
    found = re.search(rf"\n{pattern}(?![^\n])", source.text)
    return found.start() + 1 if found else None


def _line(source: Source, offset: int) -> int:
    return source.text.count("\n", 0, offset) + 1
