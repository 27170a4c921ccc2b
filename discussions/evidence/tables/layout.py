"""Finds the table in a file: its delimiter, its header, and the rows that are only totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from councillib.errors import CouncilError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_COLUMNS = 500
# On a tie the earlier wins, as commas also occur inside numbers.
_DELIMITERS = "\t;|,"
_HEAD_ROWS = 200
_TOTAL = (
    r"(grand |sub-? ?|sous-)?tota(ls?|le|al|ux)|sum|(zwischen|gesamt)?summe|(ins)?gesamt|suma"
    r"|somme|summa|razem|итого|всего|合计|总计|小计|合計|総計|小計|합계|المجموع"
)
_STATISTIC = "average|mean|median"


@dataclass(frozen=True)
class Header:
    """`row` counts from 0. Without a header, it is the row before the first record."""

    row: int
    names: list[str]
    found: bool


def read_cells(database: "DuckDBPyConnection", path: Path, delimiter: str) -> tuple[str, int]:
    """Fills the table `cells` with the file's text. Returns the delimiter and the width."""
    with path.open(encoding="utf-8") as file:
        head = list(islice(file, _HEAD_ROWS))
    widths = {
        each: _widths(database, path, each, max(line.count(each) for line in head))
        for each in delimiter or _DELIMITERS
        if each in (delimiter, ",") or any(each in line for line in head)
    }
    found = max(widths, key=lambda each: _agreement(widths[each]))
    if not delimiter and found == "," and _is_one_column(database, head):
        found, widths = "\t", {"\t": [1]}
    if max(widths[found], default=0) > MOST_COLUMNS:
        raise CouncilError(f"it has more than {MOST_COLUMNS} columns")
    # One more, to notice a later row that is longer.
    width = max(widths[found], default=0) + 1
    database.execute(
        "CREATE OR REPLACE TEMP TABLE cells AS SELECT row_number() OVER () - 1 AS position, "
        f"tidy(COLUMNS(*)) FROM {_reader(found, width)}",
        [str(path)],
    )
    return found, width


def _reader(delimiter: str, width: int) -> str:
    # DuckDB's sniffer refuses ragged rows, and takes a file with a title for a single column.
    # With this `nullstr`, an empty cell is '' and only a missing one is NULL.
    columns = {f"c{number}": "VARCHAR" for number in range(width)}
    return f"""read_csv(?, auto_detect = false, header = false, columns = {columns},
        delim = '{delimiter}', quote = '"', escape = '"', nullstr = '\x01', null_padding = true,
        strict_mode = false, parallel = false, buffer_size = 4000000)"""


def _widths(database: "DuckDBPyConnection", path: Path, delimiter: str, most: int) -> list[int]:
    # A record may span lines, so it can be wider than any one of them.
    reader = _reader(delimiter, min(3 * most + 3, MOST_COLUMNS + 1))
    rows = database.execute(f"FROM {reader} LIMIT {_HEAD_ROWS}", [str(path)]).fetchall()
    return [len(row) - row.count(None) for row in rows]


def _agreement(widths: list[int]) -> int:
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _is_one_column(database: "DuckDBPyConnection", head: list[str]) -> bool:
    """Whether the commas are all inside numbers, under a heading that has none."""
    values = [line.strip() for line in head[1:] if "," in line]
    if "," in head[0] or not values:
        return False
    query = "SELECT bool_and(kind(v) = 'number') FROM unnest(?) AS t(v)"
    return bool(database.execute(query, [values]).fetchall()[0][0])


def find_header(rows: Sequence[Sequence[str]], kinds: Sequence[Sequence[str]]) -> Header:
    """Takes the first row that is about as full as the records, unless it reads like one."""
    filled = [sum(map(bool, row)) for row in rows]
    counts = sorted(filter(None, filled))
    if not counts:
        raise CouncilError("it is empty")
    usual = counts[len(counts) * 3 // 4]
    # A header may leave some columns unnamed, but a title or a "Date: …" line is shorter still.
    enough = min(usual, max(2, usual * 2 // 3 + (usual > 3)))
    full = [at for at, count in enumerate(filled) if count >= enough]
    at = next((at for at in full if not next(filter(None, rows[at])).endswith(":")), full[0])
    for later in [each for each in full if at < each <= at + 10]:
        if filled[at] >= usual - 1 and not _is_record(kinds, at):
            break
        if filled[later] > filled[at] and set(kinds[later]) <= {"", "text"}:
            at = later
    if not _is_record(kinds, at):
        return Header(at, list(rows[at]), found=True)
    has_corner = not rows[at - 1][0] and rows[at][0]
    if at and (filled[at - 1] > 1 or has_corner) and not _is_record(kinds, at - 1):
        return Header(at - 1, list(rows[at - 1]), found=True)
    return Header(at - 1, [""] * len(rows[at]), found=False)


def _is_record(kinds: Sequence[Sequence[str]], at: int) -> bool:
    """Years and dates can head columns, but not columns of their own kind."""
    below = next((row for row in kinds[at + 1 :] if any(row)), kinds[at])
    return any(
        kind == "number" or (kind in ("year", "date") and kind == under)
        for kind, under in zip(kinds[at], below, strict=True)
    )


def find_totals(database: "DuckDBPyConnection", columns: list[str], numbers: list[str]) -> None:
    """Fills the table `totals` with the rows of `typed` that are, or may be, totals.

    "Total" may be a customer, and a total may have no label, so the arithmetic decides.
    """
    texts = [f"{column}_text" for column in columns if column not in numbers]
    words = ", ".join([*texts, *(f"if({n} IS NULL, {n}_text, '')" for n in numbers)])
    unlabelled = " AND ".join(f"is_blank({text})" for text in texts) or "false"

    filled = " + ".join(f"coalesce(r.{n} != 0, false)::INT" for n in numbers)

    def sums(without: str) -> str:
        return ", ".join(f"sum(if({without}, 0, {n}::DOUBLE)) AS {n}" for n in numbers)

    def agreeing(rows: str) -> str:
        # A row without a label is itself in the sum. Rounding may move a total by a cent.
        return " + ".join(
            f"coalesce(r.{n} != 0 AND abs(r.{n} * if(labelled, 1, 2) - {rows}.{n}) "
            f"<= least(0.011 + abs(r.{n}) / 1e9, abs(r.{n}) / 1000), false)::INT"
            for n in numbers
        )

    database.execute(rf"""
        CREATE OR REPLACE TEMP TABLE totals AS
        WITH worded AS (
            SELECT position, {", ".join(numbers)}, {unlabelled} AS unlabelled,
                lower(concat_ws(chr(10), {words})) AS words FROM typed),
        marked AS (
            SELECT * EXCLUDE words,
                regexp_matches(words, '(^|\PL)({_TOTAL})(\PL|$)')
                    OR regexp_matches(words, '(?m)^({_STATISTIC}):?$') AS labelled,
                regexp_matches(words, '(?m)^({_TOTAL}|{_STATISTIC}) ?:?$') AS plainly
            FROM worded WHERE coalesce({", ".join(numbers)}) IS NOT NULL),
        parted AS MATERIALIZED (
            SELECT *, sum(labelled::INT) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING)
                - labelled::INT AS part
            FROM marked),
        whole AS (
            SELECT max(position) AS final, count(*) AS records, {sums("labelled")}
            FROM parted WHERE NOT labelled),
        named AS (SELECT {sums("plainly")} FROM parted),
        parts AS (SELECT part, count(*) AS size, {sums("labelled")} FROM parted GROUP BY part),
        checked AS (
            SELECT position, labelled, unlabelled, plainly, final, records,
                greatest({agreeing("whole")}, if(plainly, {agreeing("named")}, 0),
                    if(plainly OR (labelled AND size > 2), {agreeing("parts")}, 0)) AS agreeing,
                -- One column may agree by chance, which only a plain label rules out.
                agreeing > if(plainly, 0, ({filled}) / 2) AS adds_up
            FROM parted AS r JOIN parts USING (part), whole, named
            WHERE labelled OR position = final)
        SELECT position, adds_up,
            CASE WHEN labelled THEN adds_up OR (plainly AND position > final)
                ELSE unlabelled AND adds_up END AS left_out
        FROM checked
        WHERE plainly OR (labelled AND (agreeing > 0 OR position > final))
            OR (NOT labelled AND agreeing > 0 AND records > 2
                AND (unlabelled OR (adds_up AND records > 3)))
    """)
