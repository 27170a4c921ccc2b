"""Turns a change's uploads into sources. Anyone may have made them, so all is checked again."""

import json
import re
from collections.abc import Sequence
from typing import Any

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

from councillib.client import LONGEST_NOTICE, MOST_NOTICES
from councillib.documents import limits, memory
from councillib.documents.credentials import refusal
from councillib.documents.files import FolderUpload, Upload
from councillib.documents.source import ReadResult, Source, one_line
from councillib.errors import CouncilError
from councillib.secret_shapes import mask_secrets
from discussions.changes import DIFF, TOUCHED
from discussions.changes.contents import too_large
from discussions.changes.packing import MAX_DIFF_BYTES, check_size
from discussions.changes.text import is_secret, visible
from discussions.formats.change import path_in

MASKED = "The change holds what looks like a key or password, which was masked."
# Headers that git does not write, on which the parser's patterns could take minutes.
_ODD_HEADER = re.compile(
    r'^diff --git (?!"?a/[^\t\n]+ "?b/[^\t\n])|^Binary files? (?![^\t\n]+ differ$)', re.MULTILINE
)


def holds_change(uploads: Sequence[Upload]) -> bool:
    return any(_is_part(each) and each[0] == DIFF for each in uploads)


def unpack(uploads: Sequence[Upload]) -> tuple[ReadResult, list[Upload]]:
    """Returns the change as sources, and the uploads that are no part of it."""
    if not holds_change(uploads):
        return ReadResult(), list(uploads)
    parts = {each[0]: each for each in uploads if _is_part(each)}
    if len(parts) < sum(map(_is_part, uploads)):
        raise CouncilError(f"A discussion reviews one change. Attach one {DIFF}.")
    check_size(data := _read(parts[DIFF], MAX_DIFF_BYTES))
    given = visible(data.decode("utf-8-sig", "replace"))
    diff = _masked(given)
    touched = _touched(parts[TOUCHED]) if TOUCHED in parts else ReadResult()
    read = ReadResult(
        [Source(DIFF, "change", diff, len(data)), *touched.sources],
        touched.notices + [MASKED] * (diff != given),
    )
    return read, [each for each in uploads if not _is_part(each)]


def _is_part(upload: Upload) -> bool:
    return upload[0] in (DIFF, TOUCHED) and not isinstance(upload, FolderUpload)


def _read(upload: Upload, limit: int) -> bytes:
    name, content = upload
    if not isinstance(content, bytes):
        content.seek(0)
        content = bytes(content.read(limit + 1))
    if len(content) > limit:
        raise too_large(f"{name} is", limit)
    return content


def _masked(diff: str) -> str:
    """Masks each side of a hunk as the text that it is, so that it stays a diff."""
    lines = diff.split("\n")
    plain = dict(enumerate(lines))
    if _ODD_HEADER.search(diff):
        raise _not_a_diff("a header is not git's own")
    try:
        patches = PatchSet(diff)
        names = [path_in(patch) for patch in patches]
    except (UnidiffParseError, ValueError) as error:
        raise _not_a_diff(one_line(str(error))[:100]) from error
    if not names:
        raise _not_a_diff("it names no file")
    for name, patch in zip(names, patches, strict=True):
        if patch and is_secret(name):
            raise refusal(name)
        for hunk in patch:
            for index, line in _masked_lines(hunk, name).items():
                # An editor may have trimmed the space from an empty line.
                lines[index] = line if lines[index] else ""
                del plain[index]
    for index, line in plain.items():
        # A file's name stays as it is, so that findings can be placed.
        if not line.startswith(("diff --git ", "--- ", "+++ ")):
            lines[index] = mask_secrets(line)[0]
    return "\n".join(lines)


def _masked_lines(hunk: Hunk, name: str) -> dict[int, str]:
    masked: dict[int, str] = {}
    for side in (list(hunk.source_lines()), list(hunk.target_lines())):
        values = [line.value.removesuffix("\n") for line in side]
        hidden = mask_secrets("\n".join(values), name)[0].split("\n")
        for line, value, shown in zip(side, values, hidden, strict=False):
            index = (line.diff_line_no or 0) - 1
            if shown != value or index not in masked:
                masked[index] = line.line_type + shown
    return masked


def _not_a_diff(why: str) -> CouncilError:
    return CouncilError(f"{DIFF} is not a unified diff ({why}). Make it with `git diff`.")


def _touched(upload: Upload) -> ReadResult:
    data = _read(upload, limits.MAX_UPLOAD_TEXT)
    with memory.for_text(len(data)):
        try:
            given = json.loads(data)
            files, notices = given["files"], given["notices"][:MOST_NOTICES]
            limits.check_count(len(files))
            sources = [_source(name, text) for name, text in files.items()]
            notices = [one_line(notice)[:LONGEST_NOTICE] for notice in notices]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise CouncilError(f"{TOUCHED} is not as --diff writes it. Leave it out.") from error
    limits.check_text(sum(source.weight for source in sources), limits.MAX_UPLOAD_TEXT)
    return ReadResult([source for source in sources if source.text.strip()], notices)


def _source(name: str, text: Any) -> Source:
    name, text = one_line(name)[:4_096], visible(text)
    if is_secret(name):
        raise refusal(name)
    # As if found in a folder: shown as far as there is room, and looked up beyond that.
    return Source(name, "file", mask_secrets(text, name)[0], len(text.encode()), in_folder=True)
