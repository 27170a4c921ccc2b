"""Reads a JSONL or CSV file into records, each with the line on which it begins."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from councillib.errors import CouncilError
from councillib.text import decode

NEEDED = ("question", "answer")
DELIMITERS = ",;\t|"
MAX_BYTES = 20_000_000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# What may stand between objects, so that a JSON array reads as JSONL does.
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")


@dataclass(frozen=True)
class Record:
    place: str
    fields: dict[str, Any]
    # From a spreadsheet that separates with semicolons, as those with a decimal comma do.
    decimal_comma: bool = False


def read_records(data: bytes, name: str) -> list[Record]:
    if len(data) > MAX_BYTES:
        raise CouncilError(f"{name} is larger than {MAX_BYTES // 1_000_000} MB. Split it.")
    if data.startswith(_WORKBOOKS):
        raise CouncilError(f"{name} is a workbook or an archive. Save the questions as CSV.")
    text = re.sub(r"\r+\n?", "\n", decode(data, name)).rstrip("\x1a\0") if data else ""
    is_json = name.lower().endswith((".jsonl", ".ndjson")) or re.match(r"[\s\[]*{", text)
    records = list(_objects(text, name) if is_json else _rows(text, name)) if text.strip() else []
    if not records:
        raise CouncilError(f"{name} holds no questions. Give each a `question` and an `answer`.")
    return records


def _objects(text: str, name: str) -> Iterator[Record]:
    # Numbers stay as they were written.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise CouncilError(
                f"{name}, line {line}: this is not a JSON object. Write each line as "
                '{"question": "…", "answer": "…"}.'
            )
        yield Record(f"{name}, line {line}", {_key(key): each for key, each in value.items()})


def _rows(text: str, name: str) -> Iterator[Record]:
    lines = io.StringIO(text).readlines()
    above, delimiter, header = _header(lines, name)
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place = f"{name}, line {above + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise CouncilError(
                f"{place}: this row cannot be read ({error}). Check its quotation marks."
            ) from error
        if cells is None:
            return
        if "".join(cells[len(header) :]).strip():
            raise CouncilError(
                f"{place}: this row has more cells than the header. Put text that holds "
                f"{delimiter!r} in double quotes."
            )
        if "".join(cells).strip() and _named(cells) != header:
            yield Record(place, dict(zip(header, cells, strict=False)), delimiter == ";")


def _header(lines: list[str], name: str) -> tuple[int, str, list[str]]:
    """Finds the row that names the columns, below any title, and so the delimiter."""
    for number, line in enumerate(lines[:50], 1):
        for delimiter in DELIMITERS:
            cells = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            header = _named(next(cells))
            if any(header.count(needed) > 1 for needed in NEEDED):
                raise CouncilError(f"{name}, line {number}: two columns have one name. Rename one.")
            if set(NEEDED) <= set(header):
                return number, delimiter, header
    raise CouncilError(
        f"{name}, line 1: no row names the columns `question` and `answer`. Add that header, or "
        "write one JSON object on each line."
    )


def _named(cells: list[str]) -> list[str]:
    names = list(map(_key, cells))
    while names and not names[-1]:
        names.pop()
    return names


def _key(name: str) -> str:
    return name.replace("\ufeff", "").strip().lower()
