"""Clears deleted text out of SQLite's files, and gives their space back.

PostgreSQL does its own vacuuming, outside the home.
"""

from django.db import connection

# Rewriting the file holds up every writer, for about a second at this size.
REWRITTEN_UP_TO_BYTES = 150_000_000
PAGES_A_STEP = 2_000
INCREMENTAL = 2


def merge_search_index(table: str) -> None:
    """Merges an FTS5 index, which until then keeps deleted words. Writers get in between steps."""
    if connection.vendor != "sqlite":
        return
    # A negative number begins a merge of everything, and a positive one carries it on.
    pages = -PAGES_A_STEP
    while True:
        before = _number("SELECT total_changes()")
        with connection.cursor() as cursor:
            cursor.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', %s)", [pages])
        if _number("SELECT total_changes()") - before < 2:
            return
        pages = PAGES_A_STEP


def database_file() -> None:
    """Drops the free pages and empties the write-ahead log.

    `secure_delete` has zeroed the rows. Only rewriting the file also clears the scraps that SQLite
    leaves in a page when it moves a row to another.
    """
    if connection.vendor != "sqlite":
        return
    used = _number("PRAGMA page_count") - _number("PRAGMA freelist_count")
    if used * _number("PRAGMA page_size") <= REWRITTEN_UP_TO_BYTES or not can_shrink():
        _run("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    for _ in range(0, _number("PRAGMA freelist_count"), PAGES_A_STEP):
        _run(f"PRAGMA incremental_vacuum({PAGES_A_STEP})")
    _run("PRAGMA wal_checkpoint(TRUNCATE)")


def can_shrink() -> bool:
    """Says whether the file gives space back without being rewritten. A new one does not yet."""
    return connection.vendor != "sqlite" or _number("PRAGMA auto_vacuum") == INCREMENTAL


def _number(sql: str) -> int:
    with connection.cursor() as cursor:
        return int(cursor.execute(sql).fetchone()[0])


def _run(script: str) -> None:
    # As a script, since `execute` would stop `incremental_vacuum` after its first page.
    with connection.wrap_database_errors:
        connection.connection.executescript(script)
