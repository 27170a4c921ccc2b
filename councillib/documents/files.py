"""Files and folders as sources. These functions block: keep them off the event loop."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from councillib.documents import limits
from councillib.documents.content import (
    BinaryFileError,
    EmptyFileError,
    form_by_name,
    form_by_signature,
    read_content,
)
from councillib.documents.credentials import holds_credentials
from councillib.documents.folders import LeftOut, walk
from councillib.documents.source import ReadResult, merge, one_line
from councillib.errors import CouncilError
from councillib.paths import real_path

_MAX_NOTICES = 10
_WHOLE_PAGE = re.compile(rb"<!doctype html|<html", re.IGNORECASE)


@dataclass(frozen=True)
class _File:
    name: str
    size: int
    load: Callable[[], bytes]
    # Asked for by name, so failing to read it is an error and not a notice.
    named: bool = True


def read_paths(paths: Sequence[Path]) -> ReadResult:
    left_out = LeftOut()
    files: dict[str, _File] = {}
    for path in paths:
        try:
            for location, file in _files_at(path, left_out):
                if file.named or location not in files:
                    files[location] = file
        except OSError as error:
            raise _unopened(str(path), error) from error
    reading = _read(list(files.values()), left_out)
    if paths and not reading.sources:
        raise _nothing_in(", ".join(map(str, paths)), reading.notices)
    return reading


def read_uploads(files: Sequence[tuple[str, bytes]]) -> ReadResult:
    return _read(
        [_File(_upload_name(name), len(data), partial(bytes, data)) for name, data in files],
        LeftOut(),
    )


def _upload_name(name: str) -> str:
    parts = one_line(name).replace("\\", "/").split("/")
    if not parts[0] or parts[0].endswith(":"):
        parts = parts[-1:]
    return "/".join(part for part in parts if part.strip("."))[-255:].lstrip("/") or "upload"


def _files_at(path: Path, left_out: LeftOut) -> Iterator[tuple[str, _File]]:
    real, here = real_path(path), Path.cwd()
    size = real.stat().st_size
    name = real.relative_to(here).as_posix() if real.is_relative_to(here) else real.name
    if real.is_file():
        yield str(real), _File(one_line(name), size, real.read_bytes)
    elif not real.is_dir():
        raise CouncilError(f"{one_line(str(path))} is not a file or folder. Save it to a file.")
    elif holds_credentials(name):
        raise _credentials(one_line(name))
    else:
        yield from _files_in(real, "" if name == "." else f"{name}/", left_out).items()


def _files_in(folder: Path, prefix: str, left_out: LeftOut) -> dict[str, _File]:
    found = list(islice(walk(folder, prefix, left_out), limits.MAX_FILES + 1))
    _check_count(len(found))
    # A project's logos and icons would be paid for in every call.
    only_images = all(form_by_name(name) == "image" for name, _ in found)
    files = {}
    for name, entry in found:
        form, size = form_by_name(name), entry.stat().st_size
        limit = limits.MAX_FOLDER_TEXT_BYTES if form == "text" else limits.MAX_FILE_BYTES
        if form == "image" and not only_images:
            left_out.add("images, which can be attached by name", name)
        elif size > limit:
            left_out.add(f"files over {limit // limits.MB} MB", name)
        else:
            files[entry.path] = _File(one_line(name), size, Path(entry).read_bytes, named=False)
    if not files:
        raise _nothing_in(prefix or "this folder", left_out.notices())
    return files


def _read(files: list[_File], left_out: LeftOut) -> ReadResult:
    _check_limits(files)
    readings, characters = [], 0
    pool = ThreadPoolExecutor(limits.CONVERSIONS_AT_ONCE)
    try:
        # Only conversions gain from threads, as they wait for another process.
        jobs = [
            partial(_read_one, file)
            if form_by_name(file.name) == "text"
            else pool.submit(_read_one, file).result
            for file in files
        ]
        for file, job in zip(files, jobs, strict=True):
            readings.append(job() if file.named else _tolerantly(job, file.name, left_out))
            characters += sum(len(source.text) for source in readings[-1].sources)
            if characters > limits.MAX_TOTAL_CHARS:
                raise _too_much(f"{limits.MAX_TOTAL_CHARS:,} characters of text")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    whole = merge(*readings)
    notices = whole.notices[:_MAX_NOTICES]
    if more := len(whole.notices) - len(notices):
        notices.append(f"{more:,} more files were not read in full.")
    return ReadResult(whole.sources, [*map(one_line, left_out.notices()), *notices])


def _tolerantly(job: Callable[[], ReadResult], name: str, left_out: LeftOut) -> ReadResult:
    try:
        return job()
    except BinaryFileError:
        left_out.add("files that are not text", name)
    except EmptyFileError:
        left_out.add("empty files", name)
    except CouncilError as error:
        return ReadResult(notices=[str(error)])
    return ReadResult()


def _read_one(file: _File) -> ReadResult:
    try:
        data = file.load()
    except OSError as error:
        raise _unopened(file.name, error) from error
    form = form_by_name(file.name)
    if not file.named:
        return read_content(file.name, data, form, "file")
    if _is_saved_page(file.name, data):
        reading = read_content(file.name, data, "page", "file")
        notice = f"{file.name} was read without its markup. To keep that, rename it to .txt."
        return ReadResult(reading.sources, [*reading.notices, notice])
    return read_content(file.name, data, form_by_signature(data) or form, "file")


def _is_saved_page(name: str, data: bytes) -> bool:
    """As opposed to a fragment or a template, which is code."""
    is_html = name.lower().endswith((".html", ".htm", ".xhtml"))
    return is_html and bool(_WHOLE_PAGE.search(data[:2048])) and b"{% " not in data


def _check_limits(files: list[_File]) -> None:
    _check_count(len(files))
    for file in files:
        if file.named and holds_credentials(file.name):
            raise _credentials(file.name)
        if file.size > limits.MAX_FILE_BYTES:
            raise CouncilError(
                f"{file.name} is larger than the limit of {limits.MAX_FILE_BYTES // limits.MB} MB. "
                "Attach only the part that matters."
            )
    if sum(file.size for file in files) > limits.MAX_TOTAL_BYTES:
        raise _too_much(f"{limits.MAX_TOTAL_BYTES // limits.MB:,} MB")
    if sum(form_by_name(file.name) == "image" for file in files) > limits.MAX_IMAGES:
        raise _too_much(f"{limits.MAX_IMAGES} images")


def _check_count(count: int) -> None:
    if count > limits.MAX_FILES:
        raise _too_much(f"{limits.MAX_FILES:,} files")


def _too_much(limit: str) -> CouncilError:
    return CouncilError(f"That is more than the limit of {limit}. Attach only what matters most.")


def _credentials(name: str) -> CouncilError:
    return CouncilError(
        f"{name} may hold keys or passwords, so it is not sent to a model. "
        "If it holds none, attach a copy under another name."
    )


def _unopened(name: str, error: OSError) -> CouncilError:
    return CouncilError(f"{one_line(name)} could not be opened: {error.strerror}. Check the path.")


def _nothing_in(name: str, notices: list[str]) -> CouncilError:
    return CouncilError(one_line(" ".join([f"There is nothing to read in {name}.", *notices])))
