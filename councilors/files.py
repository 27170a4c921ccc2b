"""Where the library keeps its files, and how it reads and writes any file."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from settings_app.errors import CouncilError

MEGABYTE = 1024 * 1024


def library_dir() -> Path:
    return Path(settings.COUNCIL_HOME, "library")


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turns a refusal by the file system into a message."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or type(error).__name__
        raise CouncilError(f"Cannot {action}: {reason}. Check that it is accessible.") from error


def read_bytes(path: Path, label: str, limit: int) -> bytes:
    with explained(f"read {label}"):
        if path.stat().st_size > limit:
            raise CouncilError(f"{label} is larger than {limit // MEGABYTE} MB. Make it smaller.")
        return path.read_bytes()


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one. A link stays a link, and permissions stay."""
    path = path.resolve()
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with explained(f"write {path.name}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, temporary)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def is_file(path: str | Path) -> bool:
    # Unlike Path.is_file, this is False for a path that is too long or may not be entered.
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: str | Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112


def real(path: str | Path) -> Path:
    """Absolute, with `~` and links resolved. Unlike Path.resolve, a loop of links is no error."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def inside(folder: Path, relative: str) -> Path | None:
    """The path, unless it leaves the folder or enters `.git`, where a token may be kept."""
    if "\0" in relative:
        return None
    root, path = real(folder), real(folder / relative.replace("\\", "/"))
    if not path.is_relative_to(root):
        return None
    return None if ".git" in map(str.lower, path.relative_to(root).parts) else path


def stamp(paths: Iterable[str]) -> str:
    """Changes whenever one of the files changes, appears or vanishes."""
    return digest(repr([(path, _state(path)) for path in paths]).encode())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def move_to_trash(folder: Path) -> Path:
    """Nothing that a person wrote is ever deleted."""
    target = library_dir() / "trash" / f"{folder.name[:100]}-{uuid.uuid4().hex[:8]}"
    with explained(f"move {folder.name} to the trash"):
        target.parent.mkdir(parents=True, exist_ok=True)
        return folder.rename(target)


def _state(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each file would double a listing's time)
    except OSError:
        return ()
    return (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
