"""Spreadsheets, as numbered rows for reading and as plain values for counting."""

import csv
import datetime
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import IO

from python_calamine import CalamineWorkbook, CellError, PasswordError, SheetVisibleEnum

from councillib.documents.converters.result import PROTECTED, Converted, UnreadableError
from councillib.documents.converters.sheet_details import CHARTS, Details, column_name
from councillib.text import first_few

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
_FIGURE = re.compile(r"\d[\d,]*(?:\.\d+)?")
_DAY_ZERO = datetime.date(1899, 12, 30)
_UNIT = re.compile(r"[^\d\s.,()+-]|^0\d")


def opened(file: IO[bytes]) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_filelike(file)
    except PasswordError as error:
        raise UnreadableError(PROTECTED) from error


def convert(workbook: CalamineWorkbook, details: defaultdict[str, Details]) -> Converted:
    converted, texts = Converted(), []
    unsaved: list[str] = []
    for about in workbook.sheets_metadata:
        name, extra = about.name, details.pop(about.name, Details())
        values = io.StringIO()
        lines = _lines(_rows(workbook, name, extra), extra, values)
        if values.tell():
            converted.sheets.append((name, values.getvalue()))
        lines += (f"- {' '.join(remark.split())}" for remark in extra.remarks)
        if lines:
            hidden = [] if about.visible == SheetVisibleEnum.Visible else ["[hidden sheet]"]
            texts.append("\n".join([f"[Sheet {name}]", *hidden, *lines, ""]))
        unsaved += (
            f"{name}!{column_name(column)}{row}"
            for row, formulas in extra.formulas.items()
            for column in formulas
        )
    if charts := details[CHARTS].remarks:
        texts.append("\n".join(["[Charts]", *charts, ""]))
    converted.text = "".join(texts)
    if unsaved:
        converted.notices.append(
            f"has formulas with no saved value, which are shown as formulas: "
            f"{first_few(unsaved, 5)}. Open and save it in a spreadsheet program to work them out."
        )
    return converted


def _rows(workbook: CalamineWorkbook, name: str, details: Details) -> Iterator[list[object]]:
    """Yield the sheet from A1, with each formula that has no value in its place."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    rows: Iterator[Sequence[object]] = (
        sheet.iter_rows(preserve_errors=True) if sheet.start and sheet.end else iter(())
    )
    # The library starts at the first row, but at the first column that is used.
    margin: list[object] = [""] * (sheet.start[1] if sheet.start else 0)
    for number in range(1, max([sheet.end[0] + 1 if sheet.end else 0, *details.formulas]) + 1):
        row = [*margin, *next(rows, ())]
        for column, formula in details.formulas.get(number, {}).items():
            row += [""] * (column + 1 - len(row))
            row[column] = formula
        yield row


def _lines(rows: Iterator[list[object]], details: Details, values: IO[str]) -> list[str]:
    """Give the lines of the text, and write the same cells to `values`."""
    writer = csv.writer(values, lineterminator="\n")
    width = 1 + max((max(row) for row in details.formulas.values()), default=0)
    used: set[int] = set()
    found = []
    for number, row in enumerate(rows, 1):
        cells, shown = _cells(row, details, details.formulas.get(number, {}))
        writer.writerow(cells + [""] * (width - len(cells)))
        if not any(cell.strip() for cell in cells):
            continue
        used.update(column for column, cell in enumerate(shown) if cell)
        # Joined until the columns are known, since a string for each cell takes far more memory.
        found.append((number, "\0".join(cell.replace("\0", "") for cell in shown)))
    columns = sorted(used)
    heads = [column_name(n) + (" [hidden]" if n in details.hidden_columns else "") for n in columns]
    lines = [" | ".join(["Row", *heads])] if found else []
    for number, joined in found:
        cells = joined.replace("|", "\\|").replace("\n", " ").split("\0")
        text = " | ".join(cells[n] for n in columns if n < len(cells)).rstrip(" |")
        lines.append(f"{number} | {text}" + (" [hidden row]" * (number in details.hidden_rows)))
    return lines


def _cells(
    row: list[object], details: Details, formulas: dict[int, str]
) -> tuple[list[str], list[str]]:
    """Give a row's true values, and the same as a reader should see them."""
    cells = [_plain(value) for value in row]
    shown = [*cells]
    if any(cell.strip() for column, cell in enumerate(cells) if column not in formulas):
        for column, (value, display) in enumerate(zip(row, next(details.shown, []), strict=False)):
            if display == cells[column] or isinstance(value, str):
                continue
            if _adds_unit(display, value):
                shown[column] = _rounded_up(display, value)
            elif _is_no_date(display, value):
                cells[column] = shown[column] = display
    for column in formulas:
        shown[column] += " [formula with no saved value]"
    return cells, shown


def _is_no_date(display: str, value: object) -> bool:
    """Whether a plain number was taken for a date, as happens in files from Excel 95."""
    if isinstance(value, datetime.time):
        value = _DAY_ZERO
    if not isinstance(value, datetime.date) or not _NUMBER.fullmatch(display):
        return False
    # Excel counts a 29 February 1900, so earlier days are one out.
    return abs(value.toordinal() - _DAY_ZERO.toordinal() - float(display)) < 2


def _plain(value: object) -> str:
    match value:
        case str():
            return value
        case bool():
            return str(value).upper()
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case float():
            # Spreadsheets keep fifteen digits. More would show 0.1 + 0.2 as 0.30000000000000004.
            return f"{value:.15g}"
        case CellError():
            return value.value
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _adds_unit(shown: str, value: object) -> bool:
    """Whether a cell's display adds a unit to this number, as "£4,250.46" or "15%" does.

    The display comes from another library, so it is believed only if its digits agree.
    """
    if isinstance(value, bool) or not isinstance(value, int | float) or not _UNIT.search(shown):
        return False
    digits = re.sub(r"\D", "", shown)
    if not 0 < len(digits) < 20 or (value < 0) != any(sign in shown for sign in "-−("):
        return False
    number = abs(value) * (100 if "%" in shown else 1)
    decimals = len(re.sub(r"\D", "", re.split(r"[.,]", shown)[-1]))
    scales = (1, 10**decimals) if re.search(r"[.,]\d", shown) else (1,)
    return any(abs(number * scale - int(digits)) <= 0.501 for scale in scales)


def _rounded_up(shown: str, value: object) -> str:
    """Mend a display whose last half was rounded down: spreadsheets show 23.95% as 24.0%."""
    figure = _FIGURE.search(shown)
    if not figure:
        return shown
    number = abs(Decimal(_plain(value))) * (100 if "%" in shown else 1)
    written = Decimal(figure[0].replace(",", ""))
    right = written + Decimal(1).scaleb(-len(figure[0].partition(".")[2]))
    if number - written != right - number:
        return shown
    return shown.replace(figure[0], format(right, ",f" if "," in figure[0] else "f"), 1)
