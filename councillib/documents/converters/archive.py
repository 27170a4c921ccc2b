"""Zip archives, whose files are then read as a folder's are."""

import zipfile
from collections.abc import Iterator
from typing import IO

from councillib.documents import limits
from councillib.documents.converters.result import PROTECTED, Bounds, Converted, UnreadableError

_ENCRYPTED = 0x1
_UTF8_NAME = 0x800


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    archive = zipfile.ZipFile(file)
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise UnreadableError(PROTECTED)
    size = sum(entry.file_size for entry in entries)
    if size > limits.MAX_FILE_BYTES or len(entries) > limits.MAX_FILES:
        raise UnreadableError(
            f"unpacks to more than the limit of {limits.MAX_FILE_BYTES // limits.MB} MB or "
            f"{limits.MAX_FILES:,} files. Attach only what matters most."
        )
    return Converted(members=_members(archive, entries))


def _members(
    archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo]
) -> Iterator[tuple[str, bytes]]:
    for entry in entries:
        with archive.open(entry) as stream:
            yield _name(entry), stream.read(entry.file_size)


def _name(entry: zipfile.ZipInfo) -> str:
    if entry.flag_bits & _UTF8_NAME:
        return entry.filename
    # macOS writes names in UTF-8 without saying so.
    try:
        return entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename
