"""Choosing the files of a folder or archive that are worth reading and safe to send."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from councillib.documents import limits
from councillib.documents.content import File, form_by_name
from councillib.documents.credentials import holds_credentials
from councillib.documents.ignoring import IgnoreFile, is_ignored, rules_above, rules_in
from councillib.documents.source import one_line
from councillib.text import first_few

_NEVER_WANTED = {".git", ".hg", ".svn", ".jj", "__pycache__", ".DS_Store", "__MACOSX", "Thumbs.db"}
_EXAMPLES = 3
_EXPORT = re.compile(r"council-\d{4}-\d\d-\d\dT")


class LeftOut:
    """Names by the reason they were left out, so that a thousand of a kind make one notice."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)

    def add(self, reason: str, name: str) -> None:
        self._names[reason].append(one_line(name))

    def notices(self) -> list[str]:
        return [
            f"Left out {reason}: {first_few(names, _EXAMPLES)}."
            for reason, names in self._names.items()
        ]


def walk(root: Path, prefix: str, left_out: LeftOut) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file under the resolved folder, named from `prefix`, in an order that never varies."""
    pending: list[tuple[Path, str, list[IgnoreFile]]] = [(root, prefix, rules_above(root))]
    while pending:
        folder, prefix, rules = pending.pop()
        try:
            rules = rules + rules_in(folder)
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            left_out.add("folders that could not be opened", prefix or "./")
            continue
        below = []
        for entry in entries:
            tail = entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "")
            if entry.name in _NEVER_WANTED:
                continue
            if is_ignored(f"{folder.as_posix()}/{tail}", rules):
                left_out.add("what .gitignore excludes", prefix + tail)
            elif reason := _reason_to_skip(entry):
                left_out.add(reason, prefix + tail)
            elif tail.endswith("/"):
                below.append((Path(entry), prefix + tail, rules))
            else:
                yield prefix + tail, entry
        pending += reversed(below)


def wanted_members(archive: File, members: list[File], left_out: LeftOut) -> list[File]:
    """Judge the files in an archive or a message by their paths, as a folder's are judged."""
    wanted = []
    for member in members:
        parts = member.name.removeprefix(archive.name).split("/")
        if not _NEVER_WANTED.isdisjoint(parts):
            continue
        if reason := next(filter(None, map(reason_in_name, parts)), ""):
            left_out.add(reason, member.name)
        else:
            wanted.append(member)
    return wanted


def worth_reading(files: list[File], left_out: LeftOut) -> list[File]:
    """Drop the images and the oversized files that came along with a folder or an archive."""
    # A project's logos and icons would be paid for in every call.
    only_images = all(form_by_name(file.name) == "image" for file in files)
    worthy = []
    for file in files:
        form = form_by_name(file.name)
        dump = form == "text" and file.in_folder
        limit = limits.MAX_FOLDER_TEXT_BYTES if dump else limits.MAX_FILE_BYTES
        if form == "image" and not only_images:
            left_out.add("images, which can be attached by name", file.name)
        elif file.size > limit:
            left_out.add(f"files over {limit // limits.MB} MB", file.name)
        else:
            worthy.append(file)
    return worthy


def reason_in_name(name: str) -> str:
    if holds_credentials(name):
        return "what may hold keys or passwords"
    # A false quotation in an earlier verdict would be found there, and pass for a true one.
    if _EXPORT.match(name):
        return "exports of earlier discussions, which can be attached by name"
    return "installed packages" if name == "node_modules" else ""


def _reason_to_skip(entry: os.DirEntry[str]) -> str:
    if reason := reason_in_name(entry.name):
        return reason
    # What a link leads to is outside the folder, or is judged under its own name.
    if entry.is_symlink():
        return "symbolic links"
    if entry.is_dir():
        return "installed packages" if os.access(Path(entry, "pyvenv.cfg"), os.F_OK) else ""
    return "" if entry.is_file() else "pipes, sockets and devices"
