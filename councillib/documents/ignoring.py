"""Git's rules about which files are no part of a project, applied without running git."""

import contextlib
import os
import re
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern


class IgnoreFile:
    """One .gitignore. Paths are absolute, with forward slashes; a folder's ends in one."""

    def __init__(self, folder: Path, file: Path) -> None:
        self._start = len(folder.as_posix().rstrip("/")) + 1
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        for line in os.fsdecode(file.read_bytes()).removeprefix("\ufeff").splitlines():
            # Git passes over a pattern that it cannot parse.
            with contextlib.suppress(ValueError, re.error):
                # "logs/**" is everything in logs, not logs itself, so "!logs/keep" can follow.
                regex, ignored = GitIgnoreSpecPattern.pattern_to_regex(
                    f"{line}/*" if line.endswith("/**") else line
                )
                if regex is not None and ignored is not None:
                    has_folders = "/" in line.rstrip("/ ")
                    self._rules.append((re.compile(regex), has_folders, ignored))

    def verdict(self, path: str) -> bool | None:
        """Whether the path is ignored, or None if this file says nothing of it."""
        relative = path[self._start :]
        name = relative[relative.rfind("/", 0, -1) + 1 :]
        for pattern, has_folders, ignored in reversed(self._rules):
            match = pattern.search(relative if has_folders else name)
            # A match that stops at a slash is about a folder above, which was judged already.
            if match and not (match.lastgroup and match.end() < len(match.string)):
                return ignored
        return None


def is_ignored(path: str, rules: list[IgnoreFile]) -> bool:
    for file in reversed(rules):
        if (verdict := file.verdict(path)) is not None:
            return verdict
    return False


def rules_in(folder: Path) -> list[IgnoreFile]:
    files = (folder / ".git/info/exclude", folder / ".gitignore")
    return [IgnoreFile(folder, file) for file in files if file.is_file()]


def rules_above(folder: Path) -> list[IgnoreFile]:
    """What the enclosing repository says, unless it ignores the very folder asked for."""
    chain = [folder, *folder.parents]
    top = next((index for index, path in enumerate(chain) if (path / ".git").exists()), 0)
    rules: list[IgnoreFile] = []
    for index in range(top, 0, -1):
        rules += rules_in(chain[index])
        if is_ignored(f"{chain[index - 1].as_posix()}/", rules):
            return []
    return rules
