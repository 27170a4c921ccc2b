"""Where the library keeps its files, and how it reads and writes any file."""

import codecs
import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from councillib.errors import CouncilError
from councillib.files import write_atomically
from councillib.paths import real_path

MEGABYTE = 1024 * 1024
_MARKED_CODECS = (
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "cp1252"),
)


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


def write_file(path: Path, data: bytes) -> None:
    """Writes the file whole, or explains why not. A link stays a link."""
    path = path.resolve()
    with explained(f"write {path.name}"):
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)


def write_folder(target: Path, contents: Mapping[str, bytes]) -> None:
    """Makes a new folder that appears whole or not at all."""
    with explained(f"make the folder {target.name}"), staging(target.parent) as folder:
        for name, data in contents.items():
            path = inside(folder, name)
            if path is None or path == real_path(folder):
                raise CouncilError(f"{name!r} cannot be a file in a councilor's folder.")
            write_file(path, data)
        folder.rename(target)


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """Gives a path to build a folder at, which is cleared away unless it was renamed."""
    path = parent / f".{uuid.uuid4().hex}"
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def encode_like(text: str, old_text: str, old_data: bytes) -> bytes:
    """Encodes as the file was, or in UTF-8 if that cannot hold the new text."""
    for mark, codec in _MARKED_CODECS:
        with suppress(UnicodeEncodeError):
            if mark + old_text.encode(codec) == old_data:
                return mark + text.encode(codec)
    return text.encode(errors="replace")


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Admits one writer at a time, across threads and processes."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(library_dir() / "locks" / f"{name}.lock", timeout=20):
            yield
    except Timeout as error:
        raise CouncilError(f"{name} is being synced or edited. Try again shortly.") from error


def is_file(path: str | Path) -> bool:
    # Unlike Path.is_file, this is False for a path that is too long or may not be entered.
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: str | Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112


def inside(folder: Path, relative: str) -> Path | None:
    """Joins the path, unless it leaves the folder or enters `.git`, where a token may be kept."""
    if "\0" in relative:
        return None
    root, path = real_path(folder), real_path(folder / relative.replace("\\", "/"))
    if not path.is_relative_to(root):
        return None
    return None if ".git" in map(str.lower, path.relative_to(root).parts) else path


def stamp(paths: Iterable[str]) -> str:
    """Makes a digest that changes whenever one of the files changes, appears or vanishes."""
    return digest(repr([(path, _state(path)) for path in paths]).encode())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(text: str) -> str:
    """Makes a short token by which a page can tell that what it showed has changed."""
    return digest(ascii(text).encode())[:16]


def disk_usage(folder: Path) -> int:
    """Estimates a folder's size while it is being written. Even an empty file takes a block."""
    total = 0
    for parent, subfolders, names in os.walk(folder):
        for name in (*subfolders, *names):
            with suppress(OSError):
                total += max(Path(parent, name).lstat().st_size, 4096)
    return total


def move_to_trash(folder: Path) -> Path:
    """Moves a folder aside, since nothing that a person wrote is ever deleted."""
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
