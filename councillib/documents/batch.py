"""Reading the files of one request, and the files inside them, within the request's limits."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from councillib.documents import limits
from councillib.documents.content import (
    BinaryFileError,
    EmptyFileError,
    File,
    form_by_name,
    read_content,
)
from councillib.documents.converters.result import Bounds
from councillib.documents.credentials import holds_credentials, refusal
from councillib.documents.folders import LeftOut, wanted_members, worth_reading
from councillib.documents.source import ReadResult, merge, one_line
from councillib.errors import CouncilError

_MAX_FOLDER_NOTICES = 10


class Batch:
    """What one request has read so far."""

    def __init__(self, *, local: bool = False, max_text: int | None = None) -> None:
        """`local` is for paths on this machine, which may come to more than uploads may."""
        self.left_out = LeftOut()
        self._max_bytes = limits.MAX_TOTAL_BYTES if local else limits.MAX_UPLOAD_BYTES
        self._max_text = max_text or (limits.MAX_TOTAL_TEXT if local else limits.MAX_UPLOAD_TEXT)
        self._memory = (
            limits.LOCAL_CONVERSION_MEMORY_BYTES if local else limits.WORKING_MEMORY_BYTES
        )
        self._files = self._unpacked = self._text = self._images = 0
        self._lock = threading.Lock()

    def read_all(self, files: Sequence[File], *, at_once: int = 1) -> ReadResult:
        self.admit(files)
        pool = ThreadPoolExecutor(at_once)
        try:
            # Only conversions gain from threads, as they wait for another process.
            jobs = [
                pool.submit(self.read, file).result
                if at_once > 1 and form_by_name(file.name) != "text"
                else partial(self.read, file)
                for file in files
            ]
            readings = [job() for job in jobs]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        whole = merge(*readings)
        found = [
            notice
            for file, reading in zip(files, readings, strict=True)
            if file.in_folder
            for notice in reading.notices
        ]
        unlisted = set(found[_MAX_FOLDER_NOTICES:])
        notices = [notice for notice in whole.notices if notice not in unlisted]
        if unlisted:
            notices.append(f"There are {len(unlisted):,} more such notices about files in folders.")
        return ReadResult(whole.sources, [*self.left_out.notices(), *notices])

    def read(self, file: File, depth: int = 0) -> ReadResult:
        """Read one file. Unless it was named, a failure becomes a notice."""
        try:
            return self._read(file, depth)
        except CouncilError as error:
            if file.named or isinstance(error, limits.LimitError):
                raise
            if isinstance(error, BinaryFileError):
                self.left_out.add("files that are not text", file.name)
            elif isinstance(error, EmptyFileError):
                self.left_out.add("empty files", file.name)
            else:
                return ReadResult(notices=[str(error)])
            return ReadResult()

    def _read(self, file: File, depth: int) -> ReadResult:
        limits.check_text(self._text, self._max_text)
        room = max(0, limits.MAX_IMAGES - self._images)
        bounds = Bounds(self._memory, limits.CONVERSION_SECONDS, self._max_text, room)
        try:
            with read_content(file, bounds) as (reading, members):
                if members and depth >= limits.MAX_NESTING:
                    raise CouncilError(f"{file.name} lies in too many archives. Unpack it first.")
                self._count(reading, members, admitted=not depth and _is_image(file))
                members = wanted_members(file, members, self.left_out)
                if form_by_name(file.name) != "mail":
                    members = worth_reading(members, self.left_out)
                inner = [self._read_member(member, depth + 1) for member in members]
        except OSError as error:
            raise unopened(file.name, error) from error
        if inner:
            reading = merge(reading, *inner)
        if file.named and not reading.sources:
            raise nothing_in(file.name, [*self.left_out.notices(), *reading.notices[:1]])
        return reading

    def _read_member(self, member: File, depth: int) -> ReadResult:
        if _is_image(member) and self._images >= limits.MAX_IMAGES:
            self.left_out.add("pictures past the limit of images", member.name)
            return ReadResult()
        return self.read(member, depth)

    def admit(self, files: Sequence[File]) -> None:
        """Refuse what names and sizes show to be too much, before anything is read."""
        self._files, self._images = len(files), sum(map(_is_image, files))
        limits.check_count(self._files)
        for file in files:
            if file.named and holds_credentials(file.name):
                raise refusal(file.name)
            if file.size > limits.MAX_FILE_BYTES:
                raise CouncilError(
                    f"{file.name} is larger than the limit of "
                    f"{limits.MAX_FILE_BYTES // limits.MB} MB. Attach only the part that matters."
                )
        self._check_bytes(sum(file.size for file in files))
        if self._images > limits.MAX_IMAGES:
            raise limits.too_much(f"{limits.MAX_IMAGES} images")

    def _count(self, reading: ReadResult, members: list[File], *, admitted: bool) -> None:
        with self._lock:
            self._text += sum(source.weight for source in reading.sources)
            self._images += sum(source.kind == "image" for source in reading.sources) - admitted
            self._files += len(members)
            self._unpacked += sum(member.size for member in members)
        limits.check_text(self._text, self._max_text)
        limits.check_count(self._files)
        self._check_bytes(self._unpacked)

    def _check_bytes(self, size: int) -> None:
        if size > self._max_bytes:
            raise limits.too_much(f"{self._max_bytes // limits.MB:,} MB")


def _is_image(file: File) -> bool:
    return file.kind == "file" and form_by_name(file.name) == "image"


def unopened(name: str, error: OSError) -> CouncilError:
    return CouncilError(f"{one_line(name)} could not be opened: {error.strerror}. Check the path.")


def nothing_in(name: str, notices: list[str]) -> CouncilError:
    return CouncilError(one_line(" ".join([f"There is nothing to read in {name}.", *notices])))
