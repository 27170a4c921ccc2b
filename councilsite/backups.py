"""A home on SQLite as one .tar.gz file, and back into SQLite or PostgreSQL."""

import gzip
import io
import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from fnmatch import fnmatchcase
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
from councilsite.home import DATABASE_FILE, MIGRATION_LOCK_FILE, SECRET_KEY_FILE, SERVER_LOCK_FILE
from councilsite.postgres.transfer import Report, transfer

MANIFEST = "council-backup.json"
FORMAT = 1
SCRATCH = ".backup-"
# Logs, locks and the job queue, which a server fills again from the database.
PASSING_FILES = ("council.log*", "*.lock", "jobs.sqlite3*", f"{SCRATCH}*")
# What the libraries raise for a file that is cut short, altered or of another kind.
DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, sqlite3.Error)


def back_up(target: Path) -> list[str]:
    """Returns the councilor folders that are outside the home, and so not in the backup."""
    home = _single_machine_home()
    if real_path(target).is_relative_to(home):
        raise CouncilError(f"A backup inside {home} would be lost with it. Choose another folder.")
    with files.explained(f"back up to {target}"), _new_file(target) as file, _scratch(home) as temp:
        # The database comes first, so that every key and file that it refers to exists already.
        folders = _copy_database(home / DATABASE_FILE, temp / DATABASE_FILE)
        manifest = {"format": FORMAT, "version": __version__, "home": str(home)}
        (temp / MANIFEST).write_text(json.dumps(manifest))
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as archive:
            for path in (temp / MANIFEST, temp / DATABASE_FILE, *_belongings(home)):
                # One of these may be a link to another disk. Links further down stay links.
                _add(archive, real_path(path), Path(path.name))
    return [folder for folder in folders if not Path(folder).is_relative_to(home)]


def restore(source: Path) -> Report | None:
    """Fills a home, and any PostgreSQL database, that hold nothing yet. A failure fills neither.

    Returns what was copied into PostgreSQL.
    """
    home = Path(settings.COUNCIL_HOME)
    with files.explained(f"restore {source}"), _unused(home), _scratch(home) as temp:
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
            _move([*_belongings(temp), temp / DATABASE_FILE], home, undo)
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
            _move(_belongings(unpacked), home, undo)
        undo.pop_all()
    return report


def _migrate_copy(home: Path) -> None:
    """Migrates an unpacked home in a process of its own: migrations use the default database."""
    search_path = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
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


def _single_machine_home() -> Path:
    if settings.COUNCIL_DATABASE_URL:
        raise CouncilError(
            "With COUNCIL_DATABASE_URL set, the site's data is in PostgreSQL, which `council "
            f"backup` does not handle. Use pg_dump, and copy {settings.COUNCIL_HOME} too: it has "
            "the councilors, and the key that decrypts saved keys. To back up a site that is "
            "still on SQLite, unset the variable."
        )
    return Path(settings.COUNCIL_HOME)


def _belongings(home: Path) -> list[Path]:
    """What is worth keeping, apart from the database."""
    others = (*PASSING_FILES, f"{DATABASE_FILE}*")
    return sorted(p for p in home.iterdir() if not any(fnmatchcase(p.name, o) for o in others))


@contextmanager
def _scratch(home: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=home) as folder:
        yield Path(folder)


@contextmanager
def _new_file(path: Path) -> Iterator[io.BufferedWriter]:
    """Only its owner can read it, and it is removed unless it is finished."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise CouncilError(f"{path} exists already. Give the backup a new file name.") from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
    except BaseException:
        path.unlink()
        raise


def _copy_database(source: Path, target: Path) -> list[str]:
    """As it was at one moment, with writers carrying on. Returns the added folders' paths."""
    try:
        with closing(sqlite3.connect(source)) as live:
            # Unlike a copy of the pages, this holds no scrap of what has been deleted.
            live.execute("VACUUM INTO ?", [str(target)])
        with closing(sqlite3.connect(target)) as copy:
            _check(copy)
            rows = copy.execute("SELECT location FROM councilors_source WHERE kind = 'folder'")
            return [location for (location,) in rows]
    except sqlite3.Error as error:
        raise CouncilError(
            f"Cannot copy {source} ({error}). Check COUNCIL_HOME and the free disk space."
        ) from error


def _check(database: sqlite3.Connection) -> None:
    (finding,) = database.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise sqlite3.DatabaseError(finding)


def _add(archive: tarfile.TarFile, path: Path, name: Path) -> None:
    if name == Path("library/locks") or (".git" in name.parts and name.suffix == ".lock"):
        return
    entry = tarfile.TarInfo(str(name))
    # It may be a temporary file that has just gone.
    with suppress(FileNotFoundError):
        status = path.lstat()
        entry.mode, entry.mtime = status.st_mode & 0o700, int(status.st_mtime)
        if stat.S_ISLNK(status.st_mode):
            entry.type, entry.linkname = tarfile.SYMTYPE, str(path.readlink())
            archive.addfile(entry)
        elif stat.S_ISREG(status.st_mode):
            if not os.access(path, os.R_OK) and path.exists():
                raise CouncilError(f"Cannot read {path}. Run the backup as the home's owner.")
            with path.open("rb") as file:
                entry.size = os.fstat(file.fileno()).st_size
                archive.addfile(entry, file)
        elif stat.S_ISDIR(status.st_mode):
            entry.type = tarfile.DIRTYPE
            archive.addfile(entry)
            # A clone that is copied in the middle of a pull may be of no use.
            is_clone = name.parent == Path("library/git")
            with files.locked(name.name) if is_clone else nullcontext():
                for child in sorted(path.iterdir()):
                    _add(archive, child, name / child.name)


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
        if has_rows or any(map(_holds_work, set(_belongings(home)) - {home / SECRET_KEY_FILE})):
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
        _check(database)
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
