"""What a backup holds, for both making and restoring one."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from councilsite.home import DATABASE_FILE

MANIFEST = "council-backup.json"
FORMAT = 1
SCRATCH = ".backup-"
# Logs, locks and the job queue, which a server fills again from the database.
PASSING_FILES = ("council.log*", "*.lock", "jobs.sqlite3*", f"{SCRATCH}*")


def belongings(home: Path) -> list[Path]:
    """Lists what is worth keeping, apart from the database."""
    others = (*PASSING_FILES, f"{DATABASE_FILE}*")
    return sorted(p for p in home.iterdir() if not any(fnmatchcase(p.name, o) for o in others))


@contextmanager
def scratch(home: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=home) as folder:
        yield Path(folder)


def check_database(database: sqlite3.Connection) -> None:
    (finding,) = database.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise sqlite3.DatabaseError(finding)
