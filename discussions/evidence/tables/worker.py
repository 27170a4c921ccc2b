"""The child process that runs DuckDB, so that a crash or a runaway query harms nothing else.

It reads a JSON job from each line of standard input, and writes a line of JSON for each result.
"""

import json
import os
import resource
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import psutil

from councillib.errors import CouncilError
from discussions.evidence.tables import cells
from discussions.evidence.tables.loading import Loader

MOST_COLUMNS = 100
LONGEST_CELL = 500
# It ends after a job that leaves it larger than this.
MOST_IDLE_BYTES = 100_000_000
_SETTINGS: dict[str, Any] = {
    "threads": 1,
    # Each column takes whole blocks, so large ones leave no room for a wide table.
    "default_block_size": "16384",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


def load(job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Gives each table a database file of its own, which no later failure can damage."""
    folder = Path(job["folder"])
    for name, is_sheet in job["tables"]:
        try:
            with _connect(str(folder / f"{name}.duckdb"), job) as database:
                database.execute("SET max_temp_directory_size = '2GB'")
                database.execute(cells.MACROS)
                table = Loader(database, is_sheet=is_sheet).load(folder / f"{name}.csv")
        except (CouncilError, duckdb.Error) as error:
            table = {"problem": _first_line(error)}
        yield table


def query(job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    try:
        with _sealed(job) as database:
            yield _answer(database, job["sql"], job["rows"])
    except duckdb.OutOfMemoryException:
        problem = "The query needs too much memory. Filter or aggregate earlier."
        yield {"problem": problem, "needs_memory": True}
    except (CouncilError, duckdb.Error) as error:
        yield {"problem": str(error)[:1_000]}


def _sealed(job: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    database = _connect(":memory:", job)
    for number, name in enumerate(job["tables"]):
        path = str(Path(job["folder"], f"{name}.duckdb")).replace("'", "''")
        database.execute(f"""ATTACH '{path}' AS "file {number}" (READ_ONLY)""")
        database.execute(f'CREATE VIEW "{name}" AS FROM "file {number}".records')
    database.execute(
        "SET temp_directory = ''; SET enable_external_access = false;"
        "SET disabled_filesystems = 'LocalFileSystem'; SET lock_configuration = true"
    )
    return database


def _answer(database: duckdb.DuckDBPyConnection, sql: str, most_rows: int) -> dict[str, Any]:
    statements = database.extract_statements(sql)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise CouncilError("Send one SELECT statement. The tables cannot be changed.")
    result = database.sql(statements[0].query)
    if len(result.columns) > MOST_COLUMNS:
        raise CouncilError(f"The result has over {MOST_COLUMNS} columns. Name those you need.")
    as_text = ", ".join(
        f"if(length(#{at}::VARCHAR) > {LONGEST_CELL}, "
        f"left(#{at}::VARCHAR, {LONGEST_CELL}) || '…', #{at}::VARCHAR)"
        for at in range(1, len(result.columns) + 1)
    )
    rows = result.limit(most_rows + 1).project(as_text).fetchall()
    columns = [name[:LONGEST_CELL] for name in result.columns]
    return {"columns": columns, "rows": rows[:most_rows], "more": len(rows) > most_rows}


def _connect(path: str, job: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    # DuckDB counts only some of its memory, so its own limit is the lower one.
    limit = f"{job['memory'] // 2}B"
    database = duckdb.connect(path, config={**_SETTINGS, "memory_limit": limit})
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def _first_line(error: Exception) -> str:
    if isinstance(error, duckdb.OutOfMemoryException):
        return "it is too large"
    return str(error).partition("\n")[0][:200]


def _watch(memory_bytes: int, seconds: int, done: threading.Event) -> None:
    """Ends the process when it outgrows its memory, or outlives a parent that was killed."""
    # Not RLIMIT_DATA, which counts the several times more that DuckDB reserves and never uses.
    process, deadline = psutil.Process(), time.monotonic() + seconds
    while not done.wait(0.005):
        if process.memory_info().rss >= memory_bytes or time.monotonic() >= deadline:
            os._exit(1)


def main() -> None:
    # A dump would hold the person's data.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for job in map(json.loads, sys.stdin):
        done = threading.Event()
        limits = job["memory"], job["seconds"] + 1, done
        threading.Thread(target=_watch, args=limits, daemon=True).start()
        for result in query(job) if "sql" in job else load(job):
            print(json.dumps(result), flush=True)
        done.set()
        if psutil.Process().memory_info().rss > MOST_IDLE_BYTES:
            return
        print(flush=True)


if __name__ == "__main__":
    main()
