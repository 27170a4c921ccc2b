"""A discussion's CSV files and sheets as tables. DuckDB itself runs only in a child process."""

import asyncio
import csv
import io
import math
import posixpath
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, cast
from urllib.parse import urlsplit
from uuid import UUID, uuid4

from councillib.documents import limits, memory
from councillib.documents.source import Source, one_line
from councillib.errors import CouncilError
from discussions.evidence.tables import child
from discussions.evidence.tables.folders import Folder
from discussions.evidence.tables.names import identifier, unique

MOST_TABLES = 100
MOST_ROWS = 200
LOAD_SECONDS = 60
QUERY_SECONDS = 10

_MOST_NOTICES = 10
# Queries wait for memory here, and not on the threads that the event loop needs.
_queries = ThreadPoolExecutor(limits.CONVERSIONS_AT_ONCE, "tables")


class Rows(TypedDict):
    """A query's result, with each value as text. `more` says that rows were left out."""

    columns: list[str]
    rows: list[list[str | None]]
    more: bool


@dataclass(frozen=True)
class Table:
    """`notes` say what was done to the file, and `doubts` what could make an answer wrong."""

    name: str
    source: str
    label: str
    rows: int = 0
    columns: Sequence[Sequence[str]] = ()
    sample: Sequence[Sequence[str | None]] = ()
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()
    # Why it could not be loaded.
    problem: str = ""

    def description(self, *, sample: bool) -> str:
        if self.problem:
            return f"{self.label} cannot be queried: {self.problem}."
        columns = ", ".join(f'"{name}" {kind}' for name, kind in self.columns)
        lines = [f'Table "{self.name}", from {self.label}, has {self.rows:,} rows: {columns}']
        lines += [*self.notes, *(f"Doubt: {doubt}" for doubt in self.doubts)]
        if sample:
            lines += ["Its first rows:", *map(as_csv, self.sample)]
        return "\n".join(lines)


class Database:
    """Thread-safe. The tables are loaded once, on first use, into a private temporary folder."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._found = list(_tables_in(sorted(sources, key=lambda source: source.in_folder)))
        self._tables: list[Table] | None = None
        self._folder: Folder | None = None
        self._id = uuid4()
        self._loading = threading.Lock()
        # One query at a time, so that a discussion's seats do not keep others' waiting.
        self._asking = asyncio.Lock()

    def __bool__(self) -> bool:
        return bool(self._found)

    def close(self) -> None:
        """Removes the loaded tables from the disk, and from any child's memory."""
        child.dismiss(self._id)
        if self._folder:
            self._folder.remove()

    def tables(self) -> list[Table]:
        """Blocks the first time, while they load."""
        with self._loading:
            if self._tables is None:
                self._tables = self._load() if self._found else []
            return self._tables

    def notices(self) -> list[str]:
        """What the person should know before trusting a sum. Blocks like `tables`."""
        notices = [
            one_line(notice)
            for table in self.tables()
            for notice in (
                [table.description(sample=False)]
                if table.problem
                else [f"{table.label}: {doubt}" for doubt in table.doubts]
            )
        ]
        if (more := len(notices) - _MOST_NOTICES) > 1:
            notices[_MOST_NOTICES:] = [f"There are {more:,} more doubts about the tables."]
        if len(self._found) > MOST_TABLES:
            notices.append(
                f"Only the first {MOST_TABLES} of {len(self._found):,} tables can be queried. "
                "Attach those that matter by name."
            )
        return notices

    async def query(self, sql: str) -> tuple[Rows, list[Table]]:
        """The result, and the tables that the query names."""
        async with self._asking:
            loaded = [each for each in await asyncio.to_thread(self.tables) if not each.problem]
            names = [table.name for table in loaded]
            folder = str(self._folder.path) if self._folder else ""
            job = {"sql": sql, "rows": MOST_ROWS, "folder": folder, "tables": names}
            results = await asyncio.wrap_future(_queries.submit(_answer, self._id, job))
        if not results:
            raise CouncilError(
                f"The query was stopped: it may take {QUERY_SECONDS} seconds and "
                f"{limits.WORKING_MEMORY_BYTES // limits.MB} MB. Filter or aggregate earlier."
            )
        if problem := results[0].get("problem"):
            raise CouncilError(problem)
        return cast(Rows, results[0]), [table for table in loaded if table.name in sql.lower()]

    def _load(self) -> list[Table]:
        self._folder = Folder()
        folder, found = self._folder.path, self._found[:MOST_TABLES]
        with memory.reserved(whole=True) as allowed:
            for table, text, _ in found:
                (folder / f"{table.name}.csv").write_text(text, "utf-8", newline="")
            named = [(table.name, is_sheet) for table, _, is_sheet in found]
            results = _load_all(self._id, folder, named, allowed)
        for file in folder.glob("*.csv"):
            file.unlink()
        return [
            Table(table.name, table.source, table.label, **result)
            for (table, _, _), result in zip(found, results, strict=True)
        ]


def _load_all(
    owner: UUID, folder: Path, tables: list[tuple[str, bool]], allowed: int
) -> list[dict[str, Any]]:
    """A table that ends the child costs only itself, while there is time for the rest."""
    deadline = time.monotonic() + LOAD_SECONDS
    results: list[dict[str, Any]] = []
    while (rest := tables[len(results) :]) and (left := deadline - time.monotonic()) > 0:
        done = child.run(owner, {"folder": str(folder), "tables": rest}, math.ceil(left), allowed)
        results += [*done, {"problem": "it is too large"}][: len(rest)]
    late = {"problem": f"loading the tables took over {LOAD_SECONDS} seconds"}
    return results + [late] * (len(tables) - len(results))


def _answer(owner: UUID, job: dict[str, Any]) -> list[dict[str, Any]]:
    """Runs a query in a share of the memory, and again alone if that was too little."""
    for whole in (False, True):
        with memory.reserved(whole=whole) as allowed:
            deadline = time.monotonic() + QUERY_SECONDS
            results = child.run(owner, job, QUERY_SECONDS, allowed)
        if time.monotonic() >= deadline or (results and "needs_memory" not in results[0]):
            break
    return results


def as_csv(row: Sequence[str | None]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow("NULL" if value is None else value for value in row)
    return line.getvalue().removesuffix("\r\n")


def _tables_in(sources: Iterable[Source]) -> Iterator[tuple[Table, str, bool]]:
    """Each table with its text, and whether that came from a sheet."""
    taken: set[str] = set()
    for source in sources:
        path = urlsplit(source.name).path if source.kind == "link" else source.name
        stem, suffix = posixpath.splitext(posixpath.basename(path))
        for sheet in source.sheets:
            if sheet.csv.strip(',"\r\n '):
                name = unique(identifier(sheet.name, "sheet"), taken)
                yield (
                    Table(name, source.name, f"{source.name}, sheet {sheet.name}"),
                    sheet.csv,
                    True,
                )
        if not source.sheets and source.text and suffix.lower() in (".csv", ".tsv"):
            name = unique(identifier(stem, "data"), taken)
            yield Table(name, source.name, source.name), source.text, False
