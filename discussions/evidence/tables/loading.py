"""Turns one file of separated values into a typed table, and says what was assumed."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from discussions.evidence.tables import cells, layout
from discussions.evidence.tables.names import identifier, unique

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SAMPLE_ROWS = 5
_HEAD_ROWS = 200
_EXAMPLES = 3
_EXAMPLE_CHARS = 100
# Totals are looked for in this many columns of numbers.
_SUMMED_COLUMNS = 24


class Loader:
    """Columns are called c0, c1 and so on until the last step, so no cell ever becomes SQL."""

    def __init__(self, database: "DuckDBPyConnection", *, is_sheet: bool) -> None:
        self._database, self._is_sheet = database, is_sheet
        self._notes: list[str] = []
        self._doubts: list[str] = []
        self._names: dict[str, str] = {}
        self._kinds: dict[str, set[str]] = {}

    def load(self, path: Path) -> dict[str, Any]:
        """Makes the table `records`, and describes it."""
        delimiter, width = layout.read_cells(self._database, path, "," if self._is_sheet else "")
        self._find_body([f"c{number}" for number in range(width)])
        readings = self._readings(comma=delimiter == ";")
        typed = (
            f"{r.sql} AS {column}, {column} AS {column}_text" for column, r in readings.items()
        )
        self._rows(
            f"CREATE OR REPLACE TEMP TABLE typed AS SELECT position, {', '.join(typed)} FROM body"
        )
        self._rows("DROP TABLE cells")
        self._leave_out_footnotes_and_totals(readings)
        taken = {each.casefold() for each in self._names.values()}
        selected = [each for item in readings.items() for each in self._selected(*item, taken)]
        self._rows(f"CREATE TABLE records AS SELECT {', '.join(selected)} FROM typed")
        return {
            "rows": self._rows("SELECT count(*) FROM records")[0][0],
            "columns": [row[:2] for row in self._rows("DESCRIBE records")],
            "sample": self._rows(
                f"SELECT left(COLUMNS(*)::VARCHAR, {_EXAMPLE_CHARS}) "
                f"FROM records LIMIT {SAMPLE_ROWS}"
            ),
            "notes": self._notes,
            "doubts": self._doubts,
        }

    def _find_body(self, columns: list[str]) -> None:
        """Makes the view `body`: the records, without empty rows or a repeated header."""
        every = ", ".join(columns)
        self._rows(f"DELETE FROM cells WHERE concat({every}) = ''")
        head = f"(FROM cells LIMIT {_HEAD_ROWS})"
        rows = self._rows(f"SELECT coalesce(COLUMNS('^c'), '') FROM {head}")
        # As one list, because DuckDB plans a macro anew for each column.
        kinds = self._rows(f"SELECT [kind(v) FOR v IN [{every}]] FROM {head}")
        kinds = [row[0] for row in kinds]
        header = layout.find_header(rows, kinds)
        if not header.found:
            self._doubts.append("No header row was found, so the columns are numbered.")
        above = rows[: header.row + (not header.found)]
        if above:
            lost = any("number" in row for row in kinds[: len(above)])
            remark = f"Left out above the table: {_examples([_row(row) for row in above])}."
            (self._doubts if lost else self._notes).append(remark)
        self._rows(
            "DELETE FROM cells WHERE position IN (SELECT position FROM cells LIMIT ?) "
            f"OR [coalesce(v, '') FOR v IN [{every}]] = ?",
            [header.row + 1, header.names],
        )
        self._rows("CREATE OR REPLACE TEMP VIEW body AS FROM cells")
        used = self._rows("SELECT bool_or(COLUMNS('^c') != '') FROM body")[0]
        taken: set[str] = set()
        for at, column in enumerate(columns):
            if used[at] or header.names[at]:
                self._names[column] = unique(identifier(header.names[at], f"column{at + 1}"), taken)
                self._kinds[column] = {row[at] for row in kinds[header.row + 1 :]}
        if header.found and not self._is_sheet:
            self._check_widths(columns, max(at for at, name in enumerate(header.names) if name))

    def _check_widths(self, columns: list[str], last: int) -> None:
        beyond = f"concat({', '.join(columns[last + 1 :] or ['NULL'])}) != ''"
        if found := self._matching("body", beyond, "^c"):
            self._doubts.append(
                f"Some rows have more cells than the header, so values may be in the wrong "
                f"columns: {found}."
            )
        swallowed = f"{columns[last]} IS NULL AND contains(concat({', '.join(columns)}), chr(10))"
        if found := self._matching("body", swallowed, "^c"):
            self._doubts.append(f"An unclosed quotation mark may have swallowed rows: {found}.")

    def _readings(self, *, comma: bool) -> dict[str, cells.Reading]:
        numbers = {
            column: found
            for column, kinds in self._kinds.items()
            if (kinds & {"number", "year"} or "text" not in kinds)
            and (found := cells.Numbers(self._database, column))
        }
        marks = {False for each in numbers.values() if each.points or self._is_sheet}
        marks |= {True for each in numbers.values() if each.commas}
        sure = len(marks) == 1
        readings = {}
        for column, kinds in self._kinds.items():
            if column in numbers:
                readings[column] = numbers[column].reading(
                    comma=True in marks if sure else comma, sure=sure
                )
            elif "date" in kinds:
                readings[column] = cells.dates(self._database, column)
            else:
                readings[column] = cells.Reading(column)
        return readings

    def _leave_out_footnotes_and_totals(self, readings: dict[str, cells.Reading]) -> None:
        typed = [column for column, reading in readings.items() if reading.kind != "text"]
        if typed and len(readings) > 1:
            filled = " + ".join(f"coalesce({c}_text != '', false)::INT" for c in readings)
            empty = " AND ".join(f"{column} IS NULL" for column in typed)
            is_record = f"NOT ({empty}) OR {filled} > 1"
            below = f"position > (SELECT max(position) FROM typed WHERE {is_record})"
            if found := self._matching("typed", below):
                # In a narrow table, it could be a record with an empty cell.
                remarks = self._notes if len(readings) > 3 else self._doubts
                remarks.append(f"Left out below the table: {found}.")
                self._rows(f"DELETE FROM typed WHERE {below}")
        numbers = [column for column in typed if readings[column].kind == "number"]
        if not numbers:
            return
        layout.find_totals(self._database, list(readings), numbers[-_SUMMED_COLUMNS:])
        among = "position IN (SELECT position FROM totals WHERE {})".format
        for condition, remarks, remark in (
            ("left_out AND adds_up", self._notes, "Left out as totals of other rows"),
            ("left_out AND NOT adds_up", self._doubts, "Left out, but not the sum of the rows"),
            ("NOT left_out", self._doubts, "Kept, but may be totals that a sum counts twice"),
        ):
            if found := self._matching("typed", among(condition)):
                remarks.append(f"{remark}: {found}.")
        self._rows(f"DELETE FROM typed WHERE {among('left_out')}")

    def _selected(self, column: str, reading: cells.Reading, taken: set[str]) -> list[str]:
        """The column, and beside it the original text if converting it lost anything."""
        name = self._names[column]
        self._notes += [f"Column {name} {reading.note}."] if reading.note else []
        self._doubts += [f"Column {name} {reading.doubt}."] if reading.doubt else []
        if reading.kind == "text":
            return [f"nullif({column}, '') AS \"{name}\""]
        unread = f"{column} IS NULL AND NOT is_blank({column}_text)"
        found = self._matching("typed", unread, f"^{column}_text")
        if not found and not reading.doubt:
            return [f'{column} AS "{name}"']
        original = unique(f"{name}_as_written", taken)
        if found:
            self._doubts.append(
                f"Column {name} has values that are not {reading.kind}s and count as empty "
                f"({original} keeps them): {found}."
            )
        return [f'{column} AS "{name}"', f'{column}_text AS "{original}"']

    def _matching(self, table: str, condition: str, columns: str = "_text$") -> str:
        """The first few rows that meet a condition, in words. Empty if none does."""
        rows = f"FROM {table} WHERE {condition}"
        if not (count := self._rows(f"SELECT count(*) {rows}")[0][0]):
            return ""
        first = self._rows(
            f"SELECT COLUMNS('{columns}') {rows} ORDER BY position LIMIT {_EXAMPLES}"
        )
        return _examples([_row(row) for row in first], count)

    def _rows(self, sql: str, parameters: list[Any] | None = None) -> list[Any]:
        return self._database.execute(sql, parameters).fetchall()


def _row(values: tuple[str | None, ...]) -> str:
    text = " ".join(" | ".join(filter(None, values)).split())
    return f"“{text[:_EXAMPLE_CHARS]}{'…' if text[_EXAMPLE_CHARS:] else ''}”"


def _examples(rows: list[str], count: int = 0) -> str:
    more = (count or len(rows)) - _EXAMPLES
    return ", ".join(rows[:_EXAMPLES]) + (f" and {more:,} more" if more > 0 else "")
