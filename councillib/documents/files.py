"""Files and folders as sources. These functions block: keep them off the event loop."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from councillib.documents import limits
from councillib.documents.batch import Batch, nothing_in, unopened
from councillib.documents.content import File
from councillib.documents.credentials import holds_credentials, refusal
from councillib.documents.folders import LeftOut, walk, worth_reading
from councillib.documents.source import ReadResult, one_line
from councillib.errors import CouncilError
from councillib.paths import real_path

# A name, and bytes or an open binary file that can seek.
Upload = tuple[str, bytes | IO[Any]]


class FolderUpload(NamedTuple):
    """An upload that was found in an attached folder, rather than named by the person."""

    name: str
    content: bytes | IO[Any]


class Gathered(NamedTuple):
    uploads: list[Upload]
    # What was left out, and why.
    notices: list[str]


def read_paths(paths: Sequence[Path]) -> ReadResult:
    """Read files, pipes and folders on this machine. Named files come first."""
    batch = Batch(local=True)
    reading = batch.read_all(_found(paths, batch.left_out), at_once=limits.CONVERSIONS_AT_ONCE)
    if paths and not reading.sources:
        raise nothing_in(", ".join(map(str, paths)), reading.notices)
    return reading


def gather(paths: Sequence[Path]) -> Gathered:
    """Choose files as `read_paths` does, and load them to be sent to a server."""
    batch = Batch()
    files = _found(paths, batch.left_out)
    batch.admit(files)
    uploads: list[Upload] = []
    notices = batch.left_out.notices()
    for file in files:
        try:
            with file.open() as stream:
                stream.seek(0)
                content = stream.read(limits.MAX_FILE_BYTES + 1)
        except OSError as error:
            if file.named:
                raise unopened(file.name, error) from error
            notices.append(str(unopened(file.name, error)))
        else:
            uploads.append((file.name, content) if file.named else FolderUpload(file.name, content))
    return Gathered(uploads, notices)


def read_uploads(files: Sequence[Upload]) -> ReadResult:
    """Read a request's files one at a time. Open files are left open."""
    reading = Batch().read_all(
        [
            replace(_uploaded(*each), named=False, in_folder=True)
            if isinstance(each, FolderUpload)
            else _uploaded(*each)
            for each in files
        ]
    )
    if files and not reading.sources:
        raise nothing_in("the attached folder", reading.notices)
    return reading


def _found(paths: Sequence[Path], left_out: LeftOut) -> list[File]:
    files: dict[str, File] = {}
    for path in dict.fromkeys(paths):
        try:
            for location, file in _files_at(path, left_out):
                if file.named or location not in files:
                    files[location] = file
        except OSError as error:
            raise unopened(str(path), error) from error
    return sorted(files.values(), key=lambda file: file.in_folder)


def _uploaded(name: str, content: bytes | IO[Any]) -> File:
    stream = io.BytesIO(content) if isinstance(content, bytes) else content
    stream.seek(0, os.SEEK_END)
    return File(_upload_name(name), stream.tell(), lambda: nullcontext(stream))


def _upload_name(name: str) -> str:
    parts = one_line(name).replace("\\", "/").split("/")
    if not parts[0] or parts[0].endswith(":"):
        parts = parts[-1:]
    return "/".join(part for part in parts if part.strip("."))[-255:].lstrip("/") or "upload"


def _files_at(path: Path, left_out: LeftOut) -> Iterator[tuple[str, File]]:
    if path.is_fifo():
        # A shell's `<(command)` is named by a number, which would tell a model nothing.
        with path.open("rb") as pipe:
            name = "pipe" if path.name.isdigit() else path.name
            yield str(path), _uploaded(name, pipe.read(limits.MAX_FILE_BYTES + 1))
        return
    real, here = real_path(path), Path.cwd()
    size = real.stat().st_size
    name = real.relative_to(here).as_posix() if real.is_relative_to(here) else real.name
    if real.is_file():
        yield str(real), File(one_line(name), size, partial(_open, real))
    elif not real.is_dir():
        raise CouncilError(f"{one_line(str(path))} is not a file or folder. Save it to a file.")
    elif holds_credentials(name):
        raise refusal(one_line(name))
    else:
        yield from _files_in(real, "" if name == "." else f"{name}/", left_out)


def _files_in(folder: Path, prefix: str, left_out: LeftOut) -> list[tuple[str, File]]:
    found = list(islice(walk(folder, prefix, left_out), limits.MAX_FILES + 1))
    limits.check_count(len(found))
    locations = {
        File(
            one_line(name), entry.stat().st_size, partial(_open, entry), named=False, in_folder=True
        ): entry.path
        for name, entry in found
    }
    files = worth_reading(list(locations), left_out)
    if not files:
        raise nothing_in(prefix or "this folder", left_out.notices())
    return [(locations[file], file) for file in files]


def _open(path: os.PathLike[str]) -> IO[bytes]:
    return Path(path).open("rb")
