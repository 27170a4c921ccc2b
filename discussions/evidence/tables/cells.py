"""Reads a column of text as numbers or dates, however a spreadsheet wrote them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|CZK|kr\.?|zł|Kč"
_OTHER_SIGNS = "−–－．，٫٬０１２３４５６７８９٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹"
_SIGNS = "---.,.," + "0123456789" * 3
_POINT = r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?|[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?"
_COMMA = r"\d*,\d+([eE][-+]?\d{1,3})?|\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?"
_SPACED = r"\d{1,3}([ ''’]\d{3})+([.,]\d+)?"
_BLANK = r"(?i)|[-–—]|n/?a|n\.a\.|null|nan|none"
_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?|[A-Za-z]{3,9} \d\d?,? \d{4})([ T]\d\d?:\d\d.*)?"
)
MACROS = rf"""
CREATE TEMP MACRO tidy(v) AS trim(replace(replace(v, chr(8239), ' '), chr(160), ' '));
CREATE TEMP MACRO is_blank(v) AS v IS NULL OR regexp_full_match(v, '{_BLANK}');
CREATE TEMP MACRO is_date(v) AS regexp_full_match(v, '{_DATE}');
CREATE TEMP MACRO signed(v) AS regexp_replace(
    translate(trim(regexp_replace(v, '{_CURRENCY}|%', '')), '{_OTHER_SIGNS}', '{_SIGNS}'),
    '^(?:\( *(.*?) *\)|- +(.*)|(.*\d)-)$', '-\1\2\3');
CREATE TEMP MACRO unspaced(v) AS CASE WHEN regexp_full_match(v, '[-+]?{_SPACED}')
    THEN regexp_replace(v, '[ ''’]', '', 'g') ELSE v END;
CREATE TEMP MACRO bare(v) AS
    CASE WHEN regexp_full_match(v, '-?\d[\d.,]*') THEN v ELSE unspaced(signed(v)) END;
CREATE TEMP MACRO by_point(v) AS
    CASE WHEN regexp_full_match(v, '[-+]?({_POINT})') THEN replace(v, ',', '') END;
CREATE TEMP MACRO by_comma(v) AS CASE WHEN regexp_full_match(v, '[-+]?({_COMMA})')
    THEN replace(replace(v, '.', ''), ',', '.') END;
CREATE TEMP MACRO decimals(v) AS CASE WHEN contains(lower(v), 'e') OR length(v) > 18 THEN 99
    ELSE length(split_part(v, '.', 2)) END;
CREATE TEMP MACRO kind(v) AS CASE
    WHEN v IS NULL OR v = '' THEN ''
    WHEN regexp_full_match(v, '(19|20)\d\d') THEN 'year'
    WHEN is_date(v) THEN 'date'
    WHEN coalesce(by_point(bare(v)), by_comma(bare(v))) IS NOT NULL THEN 'number'
    ELSE 'text' END;
"""
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_NAMED_MONTHS = ("%d/%b/%y", "%d/%b/%Y", "%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_EXACT_DECIMALS = 6


@dataclass(frozen=True)
class Reading:
    """`sql` converts the column, and gives NULL for a value that it cannot read."""

    sql: str
    kind: str = "text"
    note: str = ""
    doubt: str = ""


class Numbers:
    """What a column's values show about how its numbers are written."""

    def __init__(self, database: "DuckDBPyConnection", column: str) -> None:
        self._column = column
        (
            self._is_numeric,
            self.points,
            self.commas,
            self._either,
            self._decimals,
            self._percent,
            self._currencies,
        ) = database.execute(rf"""
            WITH cells AS (SELECT {column} v, count(*) n FROM body GROUP BY v),
            bared AS MATERIALIZED (SELECT *, bare(v) b FROM cells WHERE NOT is_blank(v)),
            read AS MATERIALIZED (SELECT *, by_point(b) p, by_comma(b) c FROM bared)
            SELECT
                2 * sum(n) FILTER (coalesce(p, c) IS NOT NULL) >= sum(n)
                    -- Identifiers would lose their leading zeros or last digits.
                    AND NOT bool_or(regexp_full_match(v, '0\d+|\d{{19,}}')),
                min(v) FILTER (p IS NOT NULL AND c IS NULL),
                min(v) FILTER (c IS NOT NULL AND p IS NULL),
                min(v) FILTER (p != c),
                [max(decimals(coalesce(p, c))), max(decimals(coalesce(c, p)))],
                bool_or(contains(v, '%') AND coalesce(p, c) IS NOT NULL),
                list(DISTINCT regexp_extract(v, '{_CURRENCY}'))
                    FILTER (v != b AND coalesce(p, c) IS NOT NULL)
            FROM read
        """).fetchall()[0]

    def __bool__(self) -> bool:
        return bool(self._is_numeric)

    def reading(self, *, comma: bool, sure: bool) -> Reading:
        """`comma` is the table's decimal mark, for a column that does not show its own."""
        doubts = []
        if self.points and self.commas:
            doubts.append(f"mixes decimal marks, as in {self.points} and {self.commas}")
        elif self.points or self.commas:
            comma, sure = bool(self.commas), True
        if self._either and (doubts or not sure):
            mark = "comma" if comma else "point"
            doubts.append(
                f"has {self._either}, whose mark could be a decimal or a thousands separator, "
                f"and was read with a decimal {mark}"
            )
        currencies = sorted(filter(None, self._currencies or ()))
        if len(currencies) > 1:
            doubts.append(f"mixes currencies ({', '.join(currencies)}), which were not converted")
        first, second = ("by_comma", "by_point") if comma else ("by_point", "by_comma")
        column = self._column
        text = f"coalesce({first}(bare({column})), {second}(bare({column})))"
        decimals = self._decimals[comma] + 2 * self._percent
        if self._percent:
            text = f"{text}::DOUBLE / if(contains({column}, '%'), 100, 1)"
        exact = f"DECIMAL(38, {decimals})" if decimals else "BIGINT"
        sql = f"TRY_CAST({text} AS {'DOUBLE' if decimals > _EXACT_DECIMALS else exact})"
        note = (
            "holds 5% as 0.05" if self._percent else "".join(f"is in {c}" for c in currencies[:1])
        )
        return Reading(sql, "number", "" if currencies[1:] else note, " and ".join(doubts))


def dates(database: "DuckDBPyConnection", column: str) -> Reading:
    """Reads the column as dates, or as text if it does not show whether days or months lead."""
    day_first, month_first = _as_date(column, "%d/%m"), _as_date(column, "%m/%d")
    filled, by_day, by_month, unclear, timed = database.execute(f"""
        WITH cells AS (SELECT {column}, count(*) n FROM body GROUP BY ALL),
        read AS MATERIALIZED (
            SELECT {column} v, n, {day_first} d, {month_first} m FROM cells WHERE NOT is_blank(v))
        SELECT sum(n), sum(if(d IS NULL, 0, n)), sum(if(m IS NULL, 0, n)),
            min(v) FILTER (d != m AND NOT contains(v, '.')),
            bool_or(coalesce(d, m)::TIME != '00:00')
        FROM read
    """).fetchall()[0]
    if not filled or 2 * max(by_day, by_month) < filled:
        return Reading(column)
    if unclear and (by_day == by_month or max(by_day, by_month) < filled):
        doubt = (
            f"has dates such as {unclear}, where the day or the month could be first, "
            "and was kept as text"
        )
        return Reading(column, doubt=doubt)
    sql = day_first if by_day >= by_month else month_first
    return Reading(sql if timed else f"{sql}::DATE", "date")


def _as_date(column: str, order: str) -> str:
    days = (f"{order}/%y", f"{order}/%Y", *_NAMED_MONTHS)
    formats = [day + time for time in _TIMES for day in days]
    slashed = f"translate({column}, '-.,', '//')"
    # An offset is converted to UTC.
    return rf"""(CASE WHEN regexp_matches({column}, '^\d{{4}}\D') THEN coalesce(
            TRY_CAST({column} AS TIMESTAMPTZ)::TIMESTAMP, try_strptime({slashed}, '%Y/%m/%d'))
        WHEN is_date({column}) THEN try_strptime({slashed}, {formats}) END)"""
