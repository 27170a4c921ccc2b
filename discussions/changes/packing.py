"""Makes the uploads for a change: its diff, and the files that it touches as they now are."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from unidiff.patch import PatchSet

from councillib.documents import limits
from councillib.documents.batch import unopened
from councillib.documents.files import Upload
from councillib.documents.folders import LeftOut, reason_in_name
from councillib.errors import CouncilError
from councillib.secret_shapes import mask_secrets
from discussions.changes import DIFF, TOUCHED, contents, git
from discussions.changes.git import ABSENT, SUBMODULE, SYMLINK, Repository, Side, Span
from discussions.changes.text import is_secret, name_of
from discussions.changes.unread import NOT_SHOWN

# More than any model can be given at once.
MAX_DIFF_BYTES, MAX_DIFF_LINES = 3 * limits.MB, 150_000
SECRET = "what may hold keys or passwords"
MASKED = "masked parts of changed lines"
RESPELT = "Only its line endings or its encoding changed."


@dataclass
class _File:
    old: Side
    new: Side
    is_edited: bool
    before: str = ""
    after: str = ""
    # Why what it now holds is not, or not all, in the diff.
    unread: str = ""
    is_only_respelt: bool = False

    @property
    def name(self) -> str:
        return name_of(self.new.path)


def pack(ref: str | None, folder: Path) -> list[Upload]:
    repository, left_out = Repository(folder), LeftOut()
    span = repository.span(ref)
    try:
        files = _files(repository, span, left_out)
        _fill(files, repository, left_out)
    except OSError as error:
        raise unopened(str(error.filename), error) from error
    if not files:
        raise CouncilError(
            f"There is no change in {span.description}. Name the branch to compare with, as in "
            "`--diff main`, or a range, as in `--diff HEAD~1..HEAD`."
        )
    touched = {
        file.name: file.after
        for file in files
        if file.after and file.new.mode not in (SYMLINK, SUBMODULE)
    }
    beside = json.dumps({"files": touched, "notices": left_out.notices()}, ensure_ascii=False)
    return [(DIFF, _diff(files, span).encode()), (TOUCHED, beside.encode())]


def check_size(diff: bytes) -> None:
    if len(diff) > MAX_DIFF_BYTES:
        raise contents.too_large("Its diff is", MAX_DIFF_BYTES)
    if diff.count(b"\n") > MAX_DIFF_LINES:
        raise contents.too_large("Its diff is", f"{MAX_DIFF_LINES:,} lines")


def _files(repository: Repository, span: Span, left_out: LeftOut) -> list[_File]:
    pairs = {new.path: (old, new) for old, new in repository.changed(span)}
    for path in [] if span.end else repository.untracked():
        # An earlier run's exports, above all, are no part of anyone's change.
        if reason := next(filter(None, map(reason_in_name, name_of(path).split("/"))), ""):
            left_out.add(f"untracked files, as {reason}", name_of(path))
        else:
            new = contents.untracked(repository, path)
            pairs[new.path] = pairs.get(new.path, (Side(new.path, blob="0"),))[0], new
    limits.check_count(len(pairs))
    files = (
        _File(old, new, not contents.is_same(repository, old, new))
        for _, (old, new) in sorted(pairs.items())
    )
    return [f for f in files if f.is_edited or (f.old.path, f.old.mode) != (f.new.path, f.new.mode)]


def _fill(files: list[_File], repository: Repository, left_out: LeftOut) -> None:
    for file in files:
        file.unread = SECRET * (is_secret(name_of(file.old.path)) or is_secret(file.name))
    wanted = [file for file in files if not file.unread]
    with tempfile.TemporaryFile() as scratch:
        reader = contents.Contents(repository, (s for f in wanted for s in (f.old, f.new)), scratch)
        for file in wanted:
            old, new = reader.read(file.old), reader.read(file.new)
            # Masked whole, since a hunk may begin in the middle of a key.
            file.before, before = mask_secrets(old.text, name_of(file.old.path))
            file.after, after = mask_secrets(new.text, file.name)
            if before or after:
                left_out.add("keys and passwords, by masking them in", file.name)
            if new.unread:
                file.before, file.unread = "", new.unread
            elif after and not _masked(new.text, file.after) <= _masked(old.text, file.before):
                # A mask can cover code as well as a key.
                file.unread = MASKED
            elif file.is_edited and file.before == file.after:
                file.unread = old.unread or MASKED * (old.text != new.text)
                is_kept = ABSENT not in (file.old.mode, file.new.mode)
                file.is_only_respelt = is_kept and not file.unread
    for file in files:
        if file.unread:
            left_out.add(file.unread, file.name)


def _masked(text: str, shown: str) -> set[str]:
    """Returns the lines that a mask covers, wholly or in part."""
    pairs = zip(text.split("\n"), shown.split("\n"), strict=True)
    return {line for line, as_shown in pairs if line != as_shown}


def _diff(files: list[_File], span: Span) -> str:
    compared = git.compare([(file.before, file.after) for file in files])
    check_size(compared)
    # Git may cut the name of a hunk's function in the middle of a letter.
    patches = PatchSet(compared.decode(errors="replace"))
    hunks = {int(patch.path): "".join(map(str, patch)) for patch in patches}
    parts = [f"This change is {span.description}.\n"]
    for number, file in enumerate(files):
        parts += [*(f"{line}\n" for line in _header(file, number in hunks)), hunks.get(number, "")]
    return "".join(parts)


def _header(file: _File, has_hunks: bool) -> Iterator[str]:
    old, new, was = file.old, file.new, name_of(file.old.path)
    yield f"diff --git a/{was} b/{file.name}"
    if old.mode == ABSENT:
        yield f"new file mode {new.mode}"
    elif new.mode == ABSENT:
        yield f"deleted file mode {old.mode}"
    elif old.mode != new.mode:
        yield from (f"old mode {old.mode}", f"new mode {new.mode}")
    if was != file.name:
        yield from (f"rename from {was}", f"rename to {file.name}")
    if new.mode == SYMLINK:
        yield "This is a symbolic link. Its one line is where it points."
    if file.unread:
        yield f"{NOT_SHOWN} {file.unread}."
    if file.is_only_respelt:
        yield RESPELT
    if has_hunks:
        yield "--- /dev/null" if old.mode == ABSENT else f"--- a/{was}"
        yield "+++ /dev/null" if new.mode == ABSENT else f"+++ b/{file.name}"
