"""Pages and cells: how a converted document's text marks them, and the lines where they lie."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from councillib.documents.source import Source

_PAGE = re.compile(r"\[Page (\d{1,9})\]")
_SHEET = re.compile(r"\[Sheet (.*)\]")
_COLUMNS = "Row | "
_ROW = re.compile(r"(\d{1,9}) \| ")
_CELL = re.compile(r"\$?([A-Za-z]{1,3})?\$?(\d{1,9})")


@dataclass
class _Table:
    columns: set[str] = field(default_factory=set)
    lines: dict[int, int] = field(default_factory=dict)


@dataclass
class _Index:
    pages: dict[int, tuple[int, int]] = field(default_factory=dict)
    tables: dict[str, _Table] = field(default_factory=dict)
    # Each place holds from its line to the line of the next.
    starts: list[int] = field(default_factory=lambda: [0])
    places: list[str] = field(default_factory=lambda: [""])


_indexes: WeakKeyDictionary[Source, _Index] = WeakKeyDictionary()


def page_lines(source: Source, page: int) -> tuple[int, int] | None:
    """The first and last line of a PDF's page or of a slide, counted from 1."""
    return _index(source).pages.get(page)


def cell_line(source: Source, sheet: str, cell: str) -> int | None:
    """The line of a cell ("B7") or a row ("7"), unless its row or its column is empty."""
    tables = _index(source).tables
    table = tables.get(sheet.casefold()) or tables.get(sheet.strip("'").casefold())
    address = _CELL.fullmatch(cell)
    if not table or not address or (address[1] and address[1].upper() not in table.columns):
        return None
    return table.lines.get(int(address[2]))


def place_of(source: Source, line: int) -> str:
    """Where a line lies in the original: "page 44", "Budget!7", or ""."""
    index = _index(source)
    return index.places[bisect_right(index.starts, max(line, 0)) - 1]


def _index(source: Source) -> _Index:
    if (index := _indexes.get(source)) is None:
        index = _Index()
        if _PAGE.match(source.text):
            _add_pages(index, source.lines)
        elif _SHEET.match(source.text):
            _add_tables(index, source.lines)
        _indexes[source] = index
    return index


def _add_pages(index: _Index, lines: list[str]) -> None:
    marks = [
        (n, int(mark[1])) for n, line in enumerate(lines, 1) if (mark := _PAGE.fullmatch(line))
    ]
    ends = [*(start - 1 for start, _ in marks[1:]), len(lines)]
    for (start, page), end in zip(marks, ends, strict=False):
        index.pages.setdefault(page, (start, end))
        index.starts.append(start)
        index.places.append(f"page {page}")


def _add_tables(index: _Index, lines: list[str]) -> None:
    sheet, table = "", _Table()
    for number, line in enumerate(lines, 1):
        index.starts.append(number)
        row = _ROW.match(line)
        index.places.append(f"{sheet}!{row[1]}" if row else "")
        if row:
            table.lines[int(row[1])] = number
        elif mark := _SHEET.fullmatch(line):
            sheet = mark[1]
            table = index.tables[sheet.casefold()] = _Table()
        elif line.startswith(_COLUMNS):
            table.columns = {column.partition(" ")[0] for column in line.split(" | ")[1:]}
