"""Writes a home on SQLite to one .tar.gz file."""

import io
import json
import os
import sqlite3
import stat
import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

from django.conf import settings

from councillib.errors import CouncilError
from councillib.paths import real_path
from councilors.storage import files
from councilsite import __version__
from councilsite.backups.contents import (
    FORMAT,
    MANIFEST,
    belongings,
    check_database,
    scratch,
)
from councilsite.home import DATABASE_FILE


def back_up(target: Path) -> list[str]:
    """Returns the councilor folders that are outside the home, and so not in the backup."""
    home = _single_machine_home()
    if real_path(target).is_relative_to(home):
        raise CouncilError(f"A backup inside {home} would be lost with it. Choose another folder.")
    with files.explained(f"back up to {target}"), _new_file(target) as file, scratch(home) as temp:
        # The database comes first, so that every key and file that it refers to exists already.
        folders = _copy_database(home / DATABASE_FILE, temp / DATABASE_FILE)
        manifest = {"format": FORMAT, "version": __version__, "home": str(home)}
        (temp / MANIFEST).write_text(json.dumps(manifest))
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as archive:
            for path in (temp / MANIFEST, temp / DATABASE_FILE, *belongings(home)):
                # One of these may be a link to another disk. Links further down stay links.
                _add(archive, real_path(path), Path(path.name))
    return [folder for folder in folders if not Path(folder).is_relative_to(home)]


def _single_machine_home() -> Path:
    if settings.COUNCIL_DATABASE_URL:
        raise CouncilError(
            "With COUNCIL_DATABASE_URL set, the site's data is in PostgreSQL, which `council "
            f"backup` does not handle. Use pg_dump, and copy {settings.COUNCIL_HOME} too: it has "
            "the councilors, and the key that decrypts saved keys. To back up a site that is "
            "still on SQLite, unset the variable."
        )
    return Path(settings.COUNCIL_HOME)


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
            check_database(copy)
            rows = copy.execute("SELECT location FROM councilors_source WHERE kind = 'folder'")
            return [location for (location,) in rows]
    except sqlite3.Error as error:
        raise CouncilError(
            f"Cannot copy {source} ({error}). Check COUNCIL_HOME and the free disk space."
        ) from error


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
