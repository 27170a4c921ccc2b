"""What a spreadsheet shows beside its values: units, comments, text boxes and what is hidden."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from lxml import etree

from councillib.documents.converters import marks
from councillib.documents.converters.package import (
    Element,
    Package,
    attribute,
    odf_text,
    paragraphs,
    relationship_id,
)

# The library lists charts after the last sheet. No sheet can have this name.
CHARTS = "[charts]"
_CHART = re.compile(r"## Chart \d+")
_COLUMNS = 16_384
_ROWS = 1_048_576
_COMMENT = re.compile(r"> \*\*([A-Z]+\d+) ?(?:\((.*?)\))?:\*\* (.*)")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_TRUE = ("1", "true")


@dataclass
class Details:
    """Rows count from 1 and columns from 0. `shown` yields each row that is not empty."""

    shown: Iterator[list[str]] = field(default_factory=lambda: iter(()))
    remarks: list[str] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    # Only those with no saved value, by row and column.
    formulas: dict[int, dict[int, str]] = field(default_factory=dict)


def column_name(column: int) -> str:
    return (column_name(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)


def of_excel(
    data: bytes, kind: Literal["xls", "xlsx"], names: list[str]
) -> defaultdict[str, Details]:
    import office_oxide

    with office_oxide.Document.from_bytes(data, kind) as document:
        markdown = document.to_markdown()
    details: defaultdict[str, Details] = defaultdict(Details)
    headings = {f"## {name}": name for name in names}
    sheet = Details()
    rows: list[str] = []
    for line in markdown.split("\n"):
        if line in headings:
            sheet, rows = details[headings.pop(line)], []
            sheet.shown = ([cell.strip() for cell in _CELL_BORDER.split(row)[1:]] for row in rows)
        elif _CHART.fullmatch(line):
            sheet = details[CHARTS]
            sheet.remarks.append(line.removeprefix("## "))
        elif line.startswith("|") and not sheet.remarks:
            if line.strip("| ") and not (line.startswith("| --- |") and not line.strip("| -")):
                rows.append(line)
        elif found := _COMMENT.match(line):
            sheet.remarks.append(marks.comment(found[3], author=found[2] or "", place=found[1]))
        elif line.strip():
            sheet.remarks.append(line.removeprefix("## "))
    return details


def repair_xlsx(package: Package) -> None:
    """Spell out raised figures, and part the lines that the libraries would run together."""
    for name in package.related(package.main, "sharedStrings").values():
        if name.endswith(".xml") and b"vertAlign" in package.zip.read(name):
            for shift in package.part(name).iter("{*}vertAlign"):
                text, kind = shift.getparent().getparent().find("{*}t"), shift.get("val")
                if kind != "baseline" and text is not None and text.text:
                    text.text = marks.shifted(text.text, raised=kind == "superscript")
    for sheet in package.related(package.main, "worksheet").values():
        _part_lines(package, sheet)


def _part_lines(package: Package, sheet: str) -> None:
    for name in package.related(sheet, "drawing").values():
        for body in package.part(name).iter("{*}txBody"):
            whole = " ".join(paragraphs(body))
            for index, text in enumerate(body.iter("{*}t")):
                text.text = "" if index else whole
    for name in package.related(sheet, "comments").values():
        for text in package.part(name).iter("{*}t") if name.endswith(".xml") else ():
            text.text = (text.text or "").replace("\n", " ")


def add_xlsx_layout(package: Package, details: defaultdict[str, Details]) -> None:
    """Find what is hidden, and the formulas that a program wrote without working them out."""
    workbook, parts = package.part(package.main), package.related(package.main, "worksheet")
    stale = any(each.get("fullCalcOnLoad") in _TRUE for each in workbook.iter("{*}calcPr"))
    for sheet in workbook.iter("{*}sheet"):
        if part := parts.get(relationship_id(sheet)):
            _add_layout(package, part, details[sheet.get("name")], stale)


def _add_layout(package: Package, part: str, details: Details, stale: bool) -> None:
    number, zeros, worked_out = 0, [], False
    for element in _streamed(package, part, "{*}row", "{*}col"):
        hidden = element.get("hidden") in _TRUE
        if element.tag.endswith("col"):
            span = range(int(element.get("min")) - 1, min(int(element.get("max")), _COLUMNS))
            details.hidden_columns.update(span if hidden else ())
            continue
        number = min(int(element.get("r", number + 1)), _ROWS)
        if hidden:
            details.hidden_rows.add(number)
        for formula in element.iter("{*}f"):
            cell = formula.getparent()
            value = cell.findtext("{*}v")
            place = (number, _column_of(cell), f"={formula.text or '…'}")
            if not value and cell.get("t") != "str":
                details.formulas.setdefault(number, {})[place[1]] = place[2]
            elif value == "0":
                zeros.append(place)
            else:
                worked_out = True
    # Some programs save 0 for every formula, and ask Excel to work them out on opening.
    for row, column, text in zeros if stale and not worked_out else ():
        details.formulas.setdefault(row, {})[column] = text


def _column_of(cell: Element) -> int:
    column = 0
    for letter in cell.get("r", "").rstrip("0123456789")[:3]:
        column = column * 26 + ord(letter) - 64
    return column - 1 if column else int(cell.getparent().index(cell))


def of_ods(package: Package) -> defaultdict[str, Details]:
    details: defaultdict[str, Details] = defaultdict(Details)
    table, sheet, number, column = None, Details(), 1, 0
    shown: list[str] = []
    for element in _streamed(package, "content.xml", "{*}table-row", "{*}table-column"):
        if (owner := next(element.iterancestors("{*}table"))) is not table:
            table, sheet, shown, number, column = owner, details[attribute(owner, "name")], [], 1, 0
            sheet.shown = (row.split("\0") for row in shown)
            sheet.remarks += (odf_text(box) for box in owner.iterfind("{*}shapes/*"))
        hidden = attribute(element, "visibility", "visible") != "visible"
        if element.tag.endswith("column"):
            start, column = column, min(column + _repeats(element, "columns"), _COLUMNS)
            sheet.hidden_columns.update(range(start, column) if hidden else ())
            continue
        start, number = number, min(number + _repeats(element, "rows"), _ROWS + 1)
        if (row := _ods_row(element, start, sheet)).strip("\0 "):
            shown += [row] * (number - start)
            sheet.hidden_rows.update(range(start, number) if hidden else ())
    for sheet in details.values():
        sheet.remarks = [remark for remark in sheet.remarks if remark]
    return details


def _ods_row(row: Element, number: int, details: Details) -> str:
    cells: list[str] = []
    for cell in row:
        text = ""
        for child in cell:
            if child.tag.endswith("}p"):
                text += "".join(child.itertext())
            elif child.tag.endswith("}annotation"):
                place = f"{column_name(len(cells))}{number}"
                details.remarks.append(marks.comment(odf_text(child), place=place))
            else:
                details.remarks.append(odf_text(child))
        cells += [text] * min(_repeats(cell, "columns"), _COLUMNS - len(cells))
    return "\0".join(cells).rstrip("\0")


def _repeats(element: Element, what: str) -> int:
    table = "urn:oasis:names:tc:opendocument:xmlns:table:1.0"
    return int(element.get(f"{{{table}}}number-{what}-repeated", 1))


def _streamed(package: Package, part: str, *tags: str) -> Iterator[Element]:
    """Yield elements and then empty them, so that a long sheet is never in memory whole."""
    with package.zip.open(part) as stream:
        for _, element in etree.iterparse(stream, tag=tags, resolve_entities=False):
            yield element
            element.clear()
