"""Copies a SQLite database into an empty PostgreSQL one of the same schema, model by model."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from django.contrib.contenttypes.models import ContentType
from django.db import DatabaseError, connection, models

from councillib.errors import CouncilError
from councillib.text import first_few
from councilsite.schema import require_empty_database, stored_models
from discussions.search import fulltext

# The driver buffers whatever the server has yet to read, so each COPY ends after this much.
BYTES_A_COPY = 8_000_000
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
ESCAPED_UNSTORABLE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
REPLACED = "held a character that PostgreSQL cannot store, now \ufffd"

Column: TypeAlias = "models.Field[Any, Any]"
# Changes a value if PostgreSQL would refuse it, and says how.
Repair = Callable[[Any], tuple[Any, str]]


@dataclass
class Report:
    # Table: its rows, which are as many here as in the source.
    counts: dict[str, int] = field(default_factory=dict)
    # A column and what was done: the keys of the rows.
    repairs: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))


def transfer(path: Path) -> Report:
    """Fills the default database. Needs a transaction, whose commit will find no fault."""
    report, everything = Report(), stored_models()
    tables = ", ".join(_quoted(model._meta.db_table) for model in everything)
    with closing(sqlite3.connect(path)) as source, connection.cursor() as cursor:
        source.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
        cursor.execute(f"LOCK TABLE {tables} IN ACCESS EXCLUSIVE MODE")
        require_empty_database()
        # What a migration or a start put there gives way, since the source has it under other ids.
        cursor.execute(f"TRUNCATE {tables}")
        _require_fit(source, everything)
        for model in everything:
            _copy_table(source, model, report)
            _continue_ids(source, model)
        try:
            connection.check_constraints()
        except DatabaseError as error:
            raise _refused("a reference between its rows", error) from error
        for model in everything:
            report.counts[model._meta.db_table] = _checked_count(source, model)
        cursor.execute(f"ANALYZE {tables}")
    ContentType.objects.clear_cache()
    fulltext.rebuild()
    return report


def _require_fit(source: sqlite3.Connection, everything: list[type[models.Model]]) -> None:
    """Names every value that is too large for its column, which SQLite does not check."""
    faults = []
    for model in everything:
        table, key = model._meta.db_table, _quoted(str(model._meta.pk.column))
        for column in _columns(model):
            if not (bound := _bound(column)):
                continue
            found = source.execute(f"SELECT {key} FROM {_quoted(table)} WHERE NOT ({bound[0]})")
            if keys := [str(pk) for (pk,) in found]:
                faults.append(
                    f"  {table}.{column.column} {bound[1]}, in these rows: {first_few(keys)}"
                )
    if faults:
        raise CouncilError(
            "\n".join(["PostgreSQL cannot hold these values whole:", *faults])
            + "\nNothing was restored. Shorten or delete them on the SQLite site, and back it "
            "up again."
        )


def _bound(column: Column) -> tuple[str, str] | None:
    """Returns SQL that is true of a value that fits, and the words for one that does not."""
    name = _quoted(str(column.column))
    match column:
        case models.CharField(max_length=int(most)):
            return f"length({name}) <= {most}", f"has more than {most:,} characters"
        case models.IntegerField(primary_key=False):
            least, most = connection.ops.integer_field_range(column.get_internal_type())
            return f"{name} BETWEEN {least} AND {most}", f"is not from {least:,} to {most:,}"
        case models.DecimalField(max_digits=int(digits), decimal_places=int(places)):
            most = 10 ** (digits - places)
            return f"abs({name}) < {most}", f"is {most:,} or more"
    return None


def _columns(model: type[models.Model]) -> list[Column]:
    return [each for each in model._meta.local_fields if each.column and not each.generated]


def _copy_table(source: sqlite3.Connection, model: type[models.Model], report: Report) -> None:
    columns = _columns(model)
    table, names = model._meta.db_table, ", ".join(_quoted(str(each.column)) for each in columns)
    found = source.execute(f"SELECT {names} FROM {_quoted(table)}")
    rows = _storable(found, columns, report)
    row = next(rows, None)
    try:
        while row is not None:
            with (
                connection.wrap_database_errors,
                connection.cursor() as cursor,
                cursor.copy(f"COPY {_quoted(table)} ({names}) FROM STDIN") as copy,
            ):
                size = 0
                while row is not None and size < BYTES_A_COPY:
                    copy.write_row(row)
                    size += sum(len(each) if isinstance(each, str | bytes) else 8 for each in row)
                    row = next(rows, None)
    except DatabaseError as error:
        raise _refused(f"a row of {table}", error) from error


def _storable(rows: sqlite3.Cursor, columns: list[Column], report: Report) -> Iterator[list[Any]]:
    """Yields the rows as COPY can read them. It parses SQLite's dates and numbers as they are."""
    repairs = [
        (place, f"{column.model._meta.db_table}.{column.column}", repair)
        for place, column in enumerate(columns)
        if (repair := _repair(column))
    ]
    key = next((place for place, column in enumerate(columns) if column.primary_key), 0)
    for row in map(list, rows):
        for place, name, repair in repairs:
            if row[place] is not None:
                row[place], change = repair(row[place])
                if change:
                    report.repairs[name, change].append(str(row[key]))
        yield row


def _repair(column: Column) -> Repair | None:
    match column:
        case models.ForeignKey():
            return _repair(column.target_field)
        case models.JSONField():
            return _json
        case models.TextField() | models.CharField():
            return _text
        case models.BinaryField():
            return lambda value: (value.encode() if isinstance(value, str) else value, "")
        case models.DurationField():
            return lambda value: (f"{value} microseconds", "")
    return None


def _text(value: str | bytes) -> tuple[str, str]:
    text = value.decode(errors="surrogateescape") if isinstance(value, bytes) else value
    if text.isascii() and "\0" not in text:
        return text, ""
    text, count = UNSTORABLE.subn("\ufffd", text)
    return text, REPLACED if count else ""


def _json(value: Any) -> tuple[str, str]:
    text, change = _text(str(value))
    if not ESCAPED_UNSTORABLE.search(text):
        return text, change
    # Whole pairs of surrogates are escaped too, and only a parser can tell them from halves.
    found = json.loads(text)
    mended = _mended(found)
    return (text, change) if mended == found else (json.dumps(mended), REPLACED)


def _mended(value: Any) -> Any:
    match value:
        case str():
            return _text(value)[0]
        case list():
            return [_mended(each) for each in value]
        case dict():
            return {_mended(name): _mended(each) for name, each in value.items()}
    return value


def _continue_ids(source: sqlite3.Connection, model: type[models.Model]) -> None:
    """Goes on from the highest id ever given, since the audit log still names deleted rows'."""
    if not (column := model._meta.auto_field):
        return
    table, name = model._meta.db_table, str(column.column)
    (highest,) = source.execute(
        f"SELECT max(id) FROM (SELECT max({_quoted(name)}) AS id FROM {_quoted(table)}"
        " UNION SELECT seq FROM sqlite_sequence WHERE name = ?)",
        [table],
    ).fetchone()
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT setval(pg_get_serial_sequence(%s, %s), %s, false)",
            [_quoted(table), name, (highest or 0) + 1],
        )


def _checked_count(source: sqlite3.Connection, model: type[models.Model]) -> int:
    table = model._meta.db_table
    (expected,) = source.execute(f"SELECT count(*) FROM {_quoted(table)}").fetchone()
    if (found := model._base_manager.count()) != expected:
        raise CouncilError(
            f"The backup has {expected:,} rows in {table}, but {found:,} arrived. Nothing was "
            "restored. Try again in a new database, without triggers or rules of your own."
        )
    return found


def _refused(what: str, error: DatabaseError) -> CouncilError:
    # The rest of the message quotes the row, which may be someone's words.
    cause = str(error).partition("\n")[0]
    return CouncilError(
        f"PostgreSQL refused {what} ({cause}). Nothing was restored. Check that the database is in "
        "UTF-8 and has free space, or correct the row on the SQLite site and back it up again."
    )


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)
