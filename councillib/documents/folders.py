"""Choosing the files of a folder that are worth reading and safe to send."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from councillib.documents.credentials import holds_credentials
from councillib.documents.ignoring import IgnoreFile, is_ignored, rules_above, rules_in

_NEVER_WANTED = {".git", ".hg", ".svn", ".jj", "__pycache__", ".DS_Store", "Thumbs.db"}
_EXAMPLES = 3
_EXPORT = re.compile(r"council-\d{4}-\d\d-\d\dT")


class LeftOut:
    """Names by the reason they were left out, so that a thousand of a kind make one notice."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)

    def add(self, reason: str, name: str) -> None:
        self._names[reason].append(name)

    def notices(self) -> list[str]:
        return [
            f"Left out {reason}: {', '.join(names[:_EXAMPLES])}"
            + (f" and {len(names) - _EXAMPLES:,} more." if names[_EXAMPLES:] else ".")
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


def _reason_to_skip(entry: os.DirEntry[str]) -> str:
    if holds_credentials(entry.name):
        return "what may hold keys or passwords"
    # A false quotation in an earlier verdict would be found there, and pass for a true one.
    if _EXPORT.match(entry.name):
        return "exports of earlier discussions, which can be attached by name"
    # What a link leads to is outside the folder, or is judged under its own name.
    if entry.is_symlink():
        return "symbolic links"
    if entry.is_dir():
        installed = entry.name == "node_modules" or os.access(Path(entry, "pyvenv.cfg"), os.F_OK)
        return "installed packages" if installed else ""
    return "" if entry.is_file() else "pipes, sockets and devices"
