"""Merges two git trees without touching the clone's files, so that a merge can be shown first."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from councillib.errors import CouncilError
from councillib.text import decode
from councilors.storage import files, folders, merge
from councilors.storage.git import Git
from councilors.storage.merge import Outcomes


class _File(NamedTuple):
    mode: str
    blob: str

    @property
    def is_plain(self) -> bool:
        return self.mode.startswith("100")


def snapshot(git: Git) -> str:
    """Makes a tree of the files as they are now, committed or not."""
    with _with_own_index(git) as scratch:
        shutil.copy2(git.path / ".git" / "index", str(scratch.index))
        scratch.run("add", "--all")
        return scratch.run("write-tree")


def merged(git: Git, base: str, mine: str, theirs: str) -> Outcomes[str]:
    """Makes a tree with both sides' changes for each side that might win a clash."""
    old: dict[str, _File] = {}
    here, there = _changes(git, base, mine, old), _changes(git, base, theirs, old)
    # An edit here follows a file that the repository moved.
    for before, after in _moves(git, base, theirs):
        if before in here and here[before].is_plain and after not in here:
            here[after], here[before], old[after] = here[before], there[before], old[before]
    both = {
        name: _file(git, name, old[name], here[name], there[name]) for name in here.keys() & there
    }
    return Outcomes(
        _tree(git, base, there | here | {name: file.mine for name, file in both.items()}),
        _tree(git, base, here | there | {name: file.theirs for name, file in both.items()}),
    )


def _changes(git: Git, base: str, side: str, old: dict[str, _File]) -> dict[str, _File]:
    """Lists what a side changed, and notes in `old` what was there. Mode 000000 is no file."""
    changed = {}
    parts = _diff(git, "--no-renames", base, side)
    for line, name in zip(parts[::2], parts[1::2], strict=True):
        old_mode, mode, old_blob, blob, _ = line.lstrip(":").split()
        old[name], changed[name] = _File(old_mode, old_blob), _File(mode, blob)
    return changed


def _moves(git: Git, base: str, side: str) -> Iterator[tuple[str, str]]:
    parts = _diff(git, "--find-renames", "--diff-filter=R", base, side)
    return zip(parts[1::3], parts[2::3], strict=True)


def _diff(git: Git, *arguments: str) -> list[str]:
    return os.fsdecode(git.pipe("diff-tree", "-r", "-z", *arguments)).split("\0")[:-1]


def _file(git: Git, name: str, *sides: _File) -> Outcomes[_File]:
    undivided = merge.whole(*sides)
    if undivided.clash and all(side.is_plain for side in sides):
        # What cannot be read as text has no lines to merge.
        with suppress(CouncilError):
            data = [_read(git, side) for side in sides]
            base, mine, theirs = (decode(each, name) for each in data)
            is_about = Path(name).name.lower() == folders.ABOUT.lower()
            if files.encode_like(theirs, theirs, data[2]) == data[2]:
                texts = merge.text(base, mine, theirs, is_about=is_about)
                mode = merge.whole(*(side.mode for side in sides)).mine
                results = (
                    files.encode_like(t, theirs, data[2]) for t in (texts.mine, texts.theirs)
                )
                return Outcomes(*(_File(mode, _store(git, result)) for result in results))
    return undivided


def _read(git: Git, file: _File) -> bytes:
    if int(git.run("cat-file", "-s", file.blob)) > folders.MAX_BYTES:
        raise CouncilError("It is too large to merge by line.")
    return git.pipe("cat-file", "blob", file.blob)


def _store(git: Git, data: bytes) -> str:
    return git.pipe("hash-object", "-w", "--stdin", data=data).decode().strip()


def _tree(git: Git, base: str, changes: dict[str, _File]) -> str:
    lines = "".join(f"{file.mode} {file.blob}\t{name}\0" for name, file in changes.items())
    with _with_own_index(git) as scratch:
        scratch.run("read-tree", base)
        scratch.pipe("update-index", "-z", "--index-info", data=os.fsencode(lines))
        return scratch.run("write-tree")


@contextmanager
def _with_own_index(git: Git) -> Iterator[Git]:
    with files.explained("use the clone's index"), tempfile.TemporaryDirectory() as folder:
        yield replace(git, index=Path(folder, "index"))
