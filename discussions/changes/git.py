"""Asks git what changed. It runs nothing that a repository names, and writes nothing there."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from councillib.documents.source import one_line
from councillib.errors import CouncilError

TIME_LIMIT = 120
ABSENT, SYMLINK, SUBMODULE = "000000", "120000", "160000"

_ENVIRONMENT = {
    # A partial clone would fetch what it lacks, by a command of its own choosing.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
_SETTINGS = {"core.fsmonitor": "false", "core.hooksPath": os.devnull}
_NO_FILTER = {"clean": "", "smudge": "", "process": "", "required": "false"}
# To look inside a submodule, git would run there under the submodule's own settings.
_LISTING = ("--raw", "-z", "--no-abbrev", "--find-renames", "--ignore-submodules=dirty")
_SHALLOW = "This clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`."


class GitError(CouncilError):
    """Git ran, and refused."""


@dataclass(frozen=True)
class Side:
    """A file before or after the change."""

    path: bytes
    mode: str = ABSENT
    blob: str = ""
    # In the working tree. Its blob may then be unknown, or known but never stored.
    is_working: bool = False


@dataclass(frozen=True)
class Span:
    """What is compared. With no `end`, that is the working tree."""

    start: str
    end: str | None
    description: str


class Repository:
    def __init__(self, folder: Path) -> None:
        self.root, self._settings = folder, dict(_SETTINGS)
        try:
            top = self._ask("rev-parse", "--show-toplevel")
        except GitError as error:
            raise CouncilError(
                f"--diff needs a git repository. Run it in a working tree. {error}"
            ) from error
        self.root = Path(os.fsdecode(top.removesuffix(b"\n")))
        # Even listing what changed passes files through their filters.
        for key in os.fsdecode(self._ask("config", "--list", "--name-only", "-z")).split("\0"):
            if key.startswith("filter."):
                driver = key.rpartition(".")[0]
                self._settings |= {f"{driver}.{name}": off for name, off in _NO_FILTER.items()}

    def span(self, ref: str | None) -> Span:
        if ref is None:
            start = self._find("HEAD") or self._text("hash-object", "-t", "tree", os.devnull)
            return Span(start, None, "the uncommitted work")
        if not ref.strip():
            raise CouncilError("--diff is empty. Give it a branch or a range, or no value at all.")
        left, dots, right = [*re.split(r"(\.\.\.?)", ref, maxsplit=1), "", ""][:3]
        start, end = self._commit(left or "HEAD"), self._commit(right or "HEAD")
        if dots != "..":
            start = self._merge_base(start, end, ref)
        if dots:
            return Span(start, end, f"commits {start[:12]}..{end[:12]}")
        return Span(start, None, f"the work since commit {start[:12]}")

    def changed(self, span: Span) -> Iterator[tuple[Side, Side]]:
        """Yields each tracked file, before and after. One that was only touched may be there."""
        command = ("diff-tree", "-r") if span.end else ("diff-index",)
        listed = self._ask(*command, *_LISTING, span.start, *filter(None, [span.end]), "--")
        fields = iter(listed.split(b"\0")[:-1])
        for entry in fields:
            old_mode, new_mode, old, new, status = entry[1:].decode().split()
            path = next(fields)
            new_path = next(fields) if status[0] in "RC" else path
            blob = new if new.strip("0") else ""
            yield Side(path, old_mode, old), Side(new_path, new_mode, blob, not span.end)

    def untracked(self) -> list[bytes]:
        return self._ask("ls-files", "--others", "--exclude-standard", "-z").split(b"\0")[:-1]

    def copy_blobs(self, blobs: Sequence[str], output: IO[bytes]) -> dict[str, tuple[int, int]]:
        """Writes the stored blobs to a file, and returns where each starts and its size."""
        wanted, places = "".join(f"{blob}\n" for blob in blobs).encode(), {}
        _run(self.root, ["cat-file", "--batch"], self._environment(), output, data=wanted)
        output.seek(0)
        for blob in blobs:
            size = output.readline().split()[-1]
            if size.isdigit():
                places[blob] = output.tell(), int(size)
                output.seek(int(size) + 1, os.SEEK_CUR)
        return places

    def head_of(self, submodule: Path) -> str:
        return self._text("-C", str(submodule), "rev-parse", "HEAD")

    def _commit(self, name: str) -> str:
        if commit := self._find(name):
            return commit
        remedy = self._if_shallow() or "Check its name, or fetch it. A topic goes before --diff."
        raise CouncilError(f"This repository has no commit called {name[:80]!r}. {remedy}")

    def _find(self, name: str) -> str:
        # Git would take a dash for an option, and a caret for "not".
        if name.startswith(("-", "^")) or not name.isprintable():
            return ""
        try:
            return self._text("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        except GitError:
            return ""

    def _merge_base(self, one: str, other: str, ref: str) -> str:
        try:
            return self._text("merge-base", one, other)
        except GitError as error:
            remedy = self._if_shallow() or "Compare them as they stand, with A..B."
            raise CouncilError(f"{ref[:80]!r} has no merge base here. {remedy}") from error

    def _if_shallow(self) -> str:
        return _SHALLOW * (self._text("rev-parse", "--is-shallow-repository") == "true")

    def _text(self, *arguments: str) -> str:
        return self._ask(*arguments).decode().strip()

    def _ask(self, *arguments: str) -> bytes:
        return _run(self.root, arguments, self._environment())

    def _environment(self) -> dict[str, str]:
        # Not `-c`, which cannot name a filter that has "=" in its name.
        given = os.environ.get("GIT_CONFIG_COUNT", "")
        first = int(given) if given.isdecimal() else 0
        added: dict[str, str] = {}
        for number, (key, value) in enumerate(self._settings.items(), first):
            added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        count = {"GIT_CONFIG_COUNT": str(first + len(self._settings))}
        return {**os.environ, **_ENVIRONMENT, **added, **count}


def compare(pairs: Sequence[tuple[str, str]]) -> bytes:
    """Returns the diff of each pair of texts, named by its index. No setting has a say in it."""
    with tempfile.TemporaryDirectory() as name:
        for side, folder in enumerate((Path(name, "a"), Path(name, "b"))):
            folder.mkdir()
            for number, pair in enumerate(pairs):
                if pair[0] != pair[1]:
                    (folder / str(number)).write_bytes(pair[side].encode())
        bare = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        bare["GIT_DIR"] = os.devnull
        arguments = ["diff", "--no-index", "--no-renames", "--no-prefix", "--text", "a", "b"]
        return _run(Path(name), arguments, bare, statuses=(0, 1))


def _run(
    folder: Path,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    output: IO[bytes] | int = subprocess.PIPE,
    *,
    data: bytes = b"",
    statuses: Sequence[int] = (0,),
) -> bytes:
    try:
        done = subprocess.run(
            ["git", "--no-pager", "-C", folder, *arguments],
            env=environment,
            input=data,
            stdout=output,
            stderr=subprocess.PIPE,
            timeout=TIME_LIMIT,
        )
    except FileNotFoundError:
        raise CouncilError("--diff needs git, which is not installed. Install it.") from None
    except subprocess.TimeoutExpired:
        raise CouncilError(f"git took over {TIME_LIMIT} seconds. Name a smaller change.") from None
    if done.returncode not in statuses:
        said = one_line(done.stderr.decode(errors="replace"))[:600].strip()
        partial = " Nothing is fetched, so use a full clone." * ("promisor" in said)
        raise GitError(f"git said: {said}{partial}")
    return done.stdout
