"""The `query_tables` tool."""

from councillib.errors import CouncilError
from councillib.providers.contract import Tool, ToolCall
from councillib.text import printable
from discussions.evidence.tables.database import MOST_ROWS, Database, Rows, as_csv
from discussions.evidence.toolsets import ToolOutcome, define, text_argument

_LONGEST_SQL = 10_000
_MORE = "[There are more rows. Aggregate them, or use LIMIT and OFFSET.]"
_SQL = "One DuckDB SELECT statement. For large products, write numbers as 2e6 or 2000000::BIGINT."
_CALCULATOR = define(
    "query_tables",
    "Calculate exactly with SQL, as in SELECT 12 * 40 * 52. No tables are attached.",
    ["sql"],
    sql=_SQL,
)
_QUERY = define(
    "query_tables",
    "Run SQL over the attached CSV files and sheets, rather than count or add by eye. "
    "SHOW TABLES lists them, and DESCRIBE gives the columns of one. It is a calculator too, "
    f"as in SELECT 12 * 40 * 52. Returns at most {MOST_ROWS} rows.",
    ["sql"],
    sql=_SQL,
)


class TableToolset:
    def __init__(self, database: Database, max_chars: int) -> None:
        self._database, self._max_chars = database, max_chars

    @property
    def tools(self) -> tuple[Tool, ...]:
        return (_QUERY if self._database else _CALCULATOR,)

    async def run(self, call: ToolCall) -> ToolOutcome:
        sql = text_argument(call.arguments, "sql", _LONGEST_SQL)
        try:
            result, tables = await self._database.query(sql)
        except CouncilError as error:
            return ToolOutcome(str(error), f"A query failed: {error}", query=sql, failed=True)
        doubts = [f"Doubt about {each.name}: {doubt}" for each in tables for doubt in each.doubts]
        footer = "\n".join(doubts)[: self._max_chars // 3]
        shown = _fitted(result, self._max_chars - len(footer) - len(_MORE) - 2)
        lines = [as_csv(shown["columns"]), *map(as_csv, shown["rows"])]
        lines += [_MORE * shown["more"], footer]
        return ToolOutcome("\n".join(filter(None, lines)), _summary(sql, shown), query=sql)


def _fitted(result: Rows, room: int) -> Rows:
    """Returns the whole rows that fit."""
    columns = [printable(name) for name in result["columns"]]
    room -= len(as_csv(columns))
    rows = []
    for row in result["rows"]:
        room -= len(as_csv(row)) + 1
        if room < 0:
            break
        rows.append([value and printable(value) for value in row])
    return Rows(columns=columns, rows=rows, more=result["more"] or room < 0)


def _summary(sql: str, result: Rows) -> str:
    count, query = len(result["rows"]), " ".join(sql.split())
    found = f"{count}{'+' * result['more']} row{'' if count == 1 else 's'}"
    if count == len(result["columns"]) == 1 and not result["more"]:
        found = as_csv(result["rows"][0])[:60]
    return f"Queried “{query[:120]}{'…' if query[120:] else ''}”: {found}"
