"""What a file held before and after a change, as text that may be sent to a model."""

import hashlib
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from councillib.documents import limits
from councillib.documents.content import HEAD_BYTES, is_binary
from councillib.errors import CouncilError
from councillib.text import decode
from discussions.changes.git import ABSENT, SUBMODULE, SYMLINK, Repository, Side
from discussions.changes.text import is_code, name_of, visible

BINARY = "files that are not text"
SPECIAL = "repositories, pipes and devices inside this one"


@dataclass(frozen=True)
class Content:
    text: str = ""
    # Why there is no text, if it is not simply empty.
    unread: str = ""


class Contents:
    """Reads blobs from a scratch file, and the rest from the working tree."""

    def __init__(self, repository: Repository, sides: Iterable[Side], scratch: IO[bytes]) -> None:
        self._repository, self._scratch, self._bytes = repository, scratch, 0
        blobs = {side.blob for side in sides if side.blob and side.mode not in (ABSENT, SUBMODULE)}
        self._places = repository.copy_blobs(sorted(blobs), scratch)

    def read(self, side: Side) -> Content:
        if side.mode == ABSENT:
            return Content()
        path = location(self._repository, side)
        if side.mode == SUBMODULE:
            return Content(f"Subproject commit {side.blob or self._repository.head_of(path)}\n")
        if side.blob in self._places:
            start, size = self._places[side.blob]
            self._scratch.seek(start)
            return self._from(self._scratch, size, side)
        if not side.is_working:
            raise CouncilError(f"This clone lacks {name_of(side.path)}. Use a full clone.")
        if path.is_symlink():
            return Content(name_of(_target(path)))
        if not path.is_file():
            return Content(unread=SPECIAL)
        with path.open("rb") as file:
            return self._from(file, path.stat().st_size, side)

    def _from(self, stream: IO[bytes], size: int, side: Side) -> Content:
        head, name = stream.read(min(size, HEAD_BYTES)), name_of(side.path)
        # A comment full of stray bytes must not pass code off as binary.
        runs = head.startswith(b"#!") or is_code(name)
        if not runs and (is_binary(head) or name.lower().endswith(".pdf")):
            return Content(unread=BINARY)
        self._bytes += size
        if size > limits.MAX_FOLDER_TEXT_BYTES:
            raise too_large(f"{name} is", limits.MAX_FOLDER_TEXT_BYTES)
        if self._bytes > limits.MAX_UPLOAD_TEXT:
            raise too_large("Its files, before and after, are", limits.MAX_UPLOAD_TEXT)
        data = head + stream.read(size - len(head))
        return Content(name_of(data) if side.mode == SYMLINK else visible(_decoded(data, name)))


def location(repository: Repository, side: Side) -> Path:
    return repository.root / os.fsdecode(side.path)


def untracked(repository: Repository, path: bytes) -> Side:
    side = Side(path.rstrip(b"/"), is_working=True)
    mode = location(repository, side).lstat().st_mode
    plain = "100755" if mode & stat.S_IXUSR and stat.S_ISREG(mode) else "100644"
    return replace(side, mode=SYMLINK if stat.S_ISLNK(mode) else plain)


def is_same(repository: Repository, old: Side, new: Side) -> bool:
    """Says whether it holds what it held, which git does not check of a working file."""
    if ABSENT in (old.mode, new.mode) or new.blob:
        return old.blob == new.blob
    path = location(repository, new)
    digest = hashlib.new("sha1" if len(old.blob) == 40 else "sha256", usedforsecurity=False)
    digest.update(b"blob %d\0" % path.lstat().st_size)
    if path.is_symlink():
        digest.update(_target(path))
    elif path.is_file():
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest() == old.blob


def too_large(what: str, limit: int | str) -> limits.LimitError:
    most = f"{limit / limits.MB:g} MB" if isinstance(limit, int) else limit
    return limits.LimitError(
        f"The change cannot be read whole. {what} over the limit of {most}. "
        "Review it in parts, as ranges of commits."
    )


def _target(link: Path) -> bytes:
    return os.fsencode(link.readlink())


def _decoded(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    try:
        return decode(data, name)
    except CouncilError:
        # Code with a stray byte in it still runs, so it is still read.
        return data.decode(errors="replace")
