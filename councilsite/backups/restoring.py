"""Fills a new home, on SQLite or PostgreSQL, from a backup."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.migrations.loader import MigrationLoader
from filelock import FileLock, Timeout

from audit.log import Action, record
from councillib import presence
from councillib.errors import CouncilError
from councillib.paths import real_path
from councilors.storage import files
from councilsite import __version__, schema
from councilsite.backups.contents import (
    FORMAT,
    MANIFEST,
    SCRATCH,
    belongings,
    check_database,
    scratch,
)
from councilsite.home import DATABASE_FILE, MIGRATION_LOCK_FILE, SECRET_KEY_FILE, SERVER_LOCK_FILE
from councilsite.postgres.transfer import Report, transfer

# What the libraries raise for a file that is cut short, altered or of another kind.
DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, sqlite3.Error)


def restore(source: Path) -> Report | None:
    """Fills a home, and any PostgreSQL database, that hold nothing yet. A failure fills neither.

    Returns what was copied into PostgreSQL.
    """
    home = Path(settings.COUNCIL_HOME)
    with files.explained(f"restore {source}"), _unused(home), scratch(home) as temp:
        if settings.COUNCIL_DATABASE_URL:
            schema.require_empty_database()
        try:
            old_home = _unpack(source, temp)
            _prepare_database(temp / DATABASE_FILE, old_home, home)
        except (*DAMAGE, FileExistsError, NotADirectoryError) as error:
            raise CouncilError(
                f"{source} is damaged, or was not made by `council backup` ({error}). "
                "Nothing was restored. Try another backup."
            ) from error
        os.sync()
        if settings.COUNCIL_DATABASE_URL:
            return _into_postgresql(temp, home)
        with ExitStack() as undo:
            _move([*belongings(temp), temp / DATABASE_FILE], home, undo)
            undo.pop_all()
        return None


def _into_postgresql(unpacked: Path, home: Path) -> Report:
    _migrate_copy(unpacked)
    schema.migrate()
    with ExitStack() as undo:
        with transaction.atomic():
            report = transfer(unpacked / DATABASE_FILE)
            record(None, Action.SETTINGS, "the site", "Restored from a backup into PostgreSQL")
            # Before the commit, so that no database is ever without the key to its secrets.
            _move(belongings(unpacked), home, undo)
        undo.pop_all()
    return report


def _migrate_copy(home: Path) -> None:
    """Migrates an unpacked home in a process of its own: migrations use the default database."""
    search_path = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]
    variables = {
        "COUNCIL_HOME": str(home),
        "COUNCIL_DATABASE_URL": "",
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
    }
    migrate = ["migrate", "--settings=councilsite.settings", "--no-input", "--skip-checks"]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "django", *migrate],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise CouncilError(
            f"The backup's database could not be brought up to date ({cause}). Nothing was "
            f"restored. Check the free space in {home.parent}, or try another backup."
        )


def _move(paths: list[Path], home: Path, undo: ExitStack) -> None:
    """Moves unpacked files into the home, and leaves on the stack what puts it back as it was."""
    for path in paths:
        target, aside = home / path.name, path.with_name(f"{SCRATCH}{path.name}")
        if target.exists():
            undo.callback(target.replace(aside).replace, target)
        undo.callback(path.replace(target).replace, path)


@contextmanager
def _unused(home: Path) -> Iterator[None]:
    """Commands that start meanwhile wait, as they would for a migration."""
    serving = CouncilError(f"Council is serving {home}. Stop that server first.")
    try:
        held = FileLock(home / SERVER_LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise serving from None
    with held, FileLock(home / MIGRATION_LOCK_FILE):
        # On PostgreSQL, servers and workers each hold a lock of their own.
        if any(presence.is_held(path.stem) for path in home.glob("worker-*.lock")):
            raise serving
        has_rows = any(path.stat().st_size for path in home.glob(f"{DATABASE_FILE}*"))
        if has_rows or any(map(_holds_work, set(belongings(home)) - {home / SECRET_KEY_FILE})):
            raise CouncilError(
                f"{home} is in use, and a restore never overwrites. Move that folder aside, or "
                "set COUNCIL_HOME to a new one."
            )
        yield


def _holds_work(path: Path) -> bool:
    """Says whether it is more than the empty folders and locks that a start leaves."""
    if path.is_symlink() or not path.is_dir():
        return True
    return path != files.library_dir() / "locks" and any(map(_holds_work, path.iterdir()))


def _unpack(source: Path, folder: Path) -> str:
    """Returns the path of the home that was backed up."""
    with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        old_home = _read_manifest(archive)
        links: dict[Path, str] = {}
        while entry := archive.next():
            path = folder / _safe_name(entry)
            if entry.issym():
                links[path] = entry.linkname
            elif entry.isdir():
                path.mkdir(mode=0o700, parents=True, exist_ok=True)
            elif content := archive.extractfile(entry):
                path.touch(mode=entry.mode & 0o700 | 0o600, exist_ok=False)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
        # The checksum is compared only at the very end.
        while stream.read(files.MEGABYTE):
            pass
    # Links come last, so that nothing is ever written through one.
    for path, target in links.items():
        if real_path(path.parent) != path.parent:
            raise ValueError(f"{path.name} is behind a link")
        path.symlink_to(target)
    if not ((folder / DATABASE_FILE).is_file() and (folder / SECRET_KEY_FILE).is_file()):
        raise ValueError("it lacks the database or the secret key")
    return old_home


def _read_manifest(archive: tarfile.TarFile) -> str:
    entry = archive.next()
    content = entry and entry.name == MANIFEST and entry.isfile() and archive.extractfile(entry)
    match content and json.loads(content.read(10_000)):
        case {"format": int(number)} if number > FORMAT:
            raise _too_new()
        case {"format": int(), "home": str(home)}:
            return home
    raise ValueError(f"it does not begin with {MANIFEST}")


def _safe_name(entry: tarfile.TarInfo) -> Path:
    name = Path(entry.name)
    plain = entry.isfile() or entry.isdir() or (entry.issym() and len(name.parts) > 1)
    if not plain or name.is_absolute() or ".." in name.parts:
        raise ValueError(f"{entry.name[:100]!r} is not a plain file inside the home")
    return name


def _prepare_database(path: Path, old_home: str, home: Path) -> None:
    """In plain SQL, because the backup may be of an older schema than the models'."""
    with closing(sqlite3.connect(path)) as database, database:
        check_database(database)
        applied = set(database.execute("SELECT app, name FROM django_migrations"))
        if applied - MigrationLoader(None).disk_migrations.keys():
            raise _too_new()
        # The rows watch files in the old home, which may still be there, unchanged for ever.
        database.execute("UPDATE councilors_councilor SET stamp = ''")
        # Owners are told afresh, or retention would at once delete what the restore brought back.
        if database.execute("PRAGMA table_info(decisions_expiry)").fetchall():
            database.execute("DELETE FROM decisions_expiry")
        database.execute(
            "UPDATE councilors_source SET location = :new || substr(location, length(:old) + 1)"
            " WHERE kind = 'folder' AND instr(location || '/', :old || '/') = 1",
            {"old": old_home, "new": str(home)},
        )


def _too_new() -> CouncilError:
    return CouncilError(
        f"This backup was made by a Council newer than {__version__}. Upgrade, and then restore it."
    )
