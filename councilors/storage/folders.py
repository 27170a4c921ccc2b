"""A councilor's folder: its ABOUT.md, and the includes, skills and avatar that it names."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from councillib.errors import CouncilError
from councillib.http import is_web_address
from councillib.paths import real_path
from councillib.text import decode, printable
from councilors.storage import about, avatars, files
from councilors.storage.about import About
from tool_servers.models import NAME as SERVER_NAME

ABOUT = "ABOUT.md"
MAX_BYTES = 20 * files.MEGABYTE
MAX_WARNINGS = 10

_INCLUDE = re.compile(r"\{\{([^{}\n]{1,255})\}\}")
_SKILL_NAME = re.compile(r"\w[\w .:-]*")


@dataclass(frozen=True)
class Folder:
    path: Path
    # Only staff's folders may use the server's skills.
    trusted: bool = True
    # Set for files that came from elsewhere: ABOUT.md may not be a link that leads out of it.
    boundary: Path | None = None
    # Whether messages say where on the server it is. Not for any that a member might read.
    shows_path: bool = False

    def label(self, relative: str = ABOUT) -> str:
        return printable(str((self.path if self.shows_path else Path(self.path.name)) / relative))

    def about_path(self) -> Path:
        path = find_about(self.path)
        if path is None:
            raise CouncilError(f"{self.label()} is missing. Restore it, or remove the councilor.")
        if self.boundary and not files.inside(self.boundary, str(path)):
            raise CouncilError(f"{self.label()} is a link that leads outside. Make it a file.")
        return path

    def about_bytes(self) -> bytes:
        return files.read_bytes(self.about_path(), self.label(), MAX_BYTES)

    def about_text(self) -> str:
        return decode(self.about_bytes(), self.label())

    def read(self) -> "Contents":
        contents = Contents(self)
        contents.expand(about.parse(self.about_text(), self.label()))
        return contents


@dataclass
class Contents:
    """What a folder says now."""

    folder: Folder
    about: About = field(init=False)
    prompt: str = ""
    avatar: str = ""
    effort: str = ""
    warnings: list[str] = field(default_factory=list)
    # Every other file that was looked for, found or not.
    consulted: list[Path] = field(default_factory=list)
    # Those found within the folder, by the name that ABOUT.md gives them.
    own_files: dict[str, Path] = field(default_factory=dict)

    def expand(self, parsed: About) -> None:
        self.about = parsed
        parts = [self._with_includes(parsed.prompt), *map(self._skill, parsed.skills)]
        self._check_size(sum(map(len, parts)))
        self.prompt = printable("\n\n".join(filter(None, parts)))
        if not self.prompt:
            self._warn("The prompt is empty. Write it below the second `---`.")
        if parsed.avatar:
            self.avatar = self._avatar(parsed.avatar)
        if not all(re.match(SERVER_NAME, name) for name in parsed.tool_servers):
            self._warn(
                "`tool_servers` takes the names of servers that staff have connected, in lower "
                "case. Anything else, such as a command or an address, is never used."
            )
        if parsed.effort in about.EFFORTS:
            self.effort = parsed.effort
        elif parsed.effort:
            self._warn(f"`effort` is {parsed.effort!r}, which is ignored. Use low, medium or high.")

    def _with_includes(self, prompt: str) -> str:
        texts: dict[str, str] = {}
        size = len(prompt)

        def replacement(match: re.Match[str]) -> str:
            nonlocal size
            if match[0] not in texts:
                name = match[1].strip()
                path = self._own_file(name, f"{match[0]} stays as typed")
                texts[match[0]] = self._text(path, name).strip() if path else match[0]
            size += len(texts[match[0]])
            self._check_size(size)
            return texts[match[0]]

        return _INCLUDE.sub(replacement, prompt)

    def _skill(self, name: str) -> str:
        relative = f"skills/{name}/SKILL.md"
        places = [files.inside(self.folder.path, relative)]
        if self.folder.trusted:
            shelves = (Path.cwd() / ".claude", Path.home() / ".agents", Path.home() / ".claude")
            places += [shelf / relative for shelf in shelves]
        for path in filter(None, places if _SKILL_NAME.fullmatch(name) else []):
            self.consulted.append(path)
            if files.is_file(path):
                if path == places[0]:
                    self.own_files[relative] = path
                return about.body_of(self._text(path, relative)).strip()
        self._warn(f"The skill {name!r} was not found. Add {relative} to the folder.")
        return ""

    def _avatar(self, name: str) -> str:
        if is_web_address(name):
            self.consulted.append(avatars.receipt_for(name))
            return avatars.fetched(name)
        path = self._own_file(name, f"The avatar {name!r} is not shown")
        try:
            return avatars.store(files.read_bytes(path, name, avatars.MAX_BYTES)) if path else ""
        except CouncilError as error:
            self._warn(str(error))
            return ""

    def _own_file(self, name: str, consequence: str) -> Path | None:
        path = files.inside(self.folder.path, name)
        if path is None:
            self._warn(f"{consequence}: it is outside the councilor's folder.")
            return None
        self.consulted.append(path)
        if not files.is_file(path):
            self._warn(f"{consequence}: the folder has no such file.")
            return None
        self.own_files[name] = path
        return path

    def _text(self, path: Path, name: str) -> str:
        label = self.folder.label(name)
        return about.unix_lines(decode(files.read_bytes(path, label, MAX_BYTES), label))

    def _check_size(self, characters: int) -> None:
        if characters > MAX_BYTES:
            raise CouncilError(
                f"{self.folder.label()}: with its includes and skills the prompt is larger than "
                f"{MAX_BYTES // files.MEGABYTE} MB. Include less."
            )

    def _warn(self, message: str) -> None:
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(printable(message))


def find_about(folder: Path) -> Path | None:
    """The folder's ABOUT.md in any letter case, as macOS and Windows would find it."""
    if files.is_file(folder / ABOUT):
        return folder / ABOUT
    spellings = (folder / name for name in _names(folder) if name.lower() == ABOUT.lower())
    return next(filter(files.is_file, spellings), None)


def subfolders(folder: Path, known: frozenset[str] = frozenset()) -> list[str]:
    """The names of the direct subfolders that hold a councilor, apart from those known."""
    names = (name for name in _names(folder) if name not in known and not name.startswith("."))
    return sorted(name for name in names if find_about(folder / name))


def councilor_folders(folder: Path) -> list[Path]:
    """Each direct subfolder that has an ABOUT.md, or else the folder itself."""
    folder = real_path(folder)
    if not files.is_folder(folder):
        raise CouncilError(f"{folder} is not a folder. Check the path.")
    found = [folder / name for name in subfolders(folder)]
    if not found and not find_about(folder):
        raise CouncilError(f"{folder} has no councilors: no subfolder of it has an ABOUT.md.")
    return found or [folder]


def nearby_folder(working_folder: Path) -> Path | None:
    """`./council/`, unless it is the starters' own folder, whose edits are in the home."""
    folder = real_path(working_folder / "council")
    return folder if files.is_folder(folder) and not holds_the_starters(folder) else None


def holds_the_starters(folder: Path) -> bool:
    return real_path(folder) == real_path(settings.COUNCIL_STARTERS_DIR)


def named_by(text: str) -> Path:
    """The folder that a person means by a path, which may be that of its ABOUT.md."""
    path = Path(text)
    return real_path(path.parent if path.name.lower() == ABOUT.lower() else path)


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (names only, for thousands of entries)
    except (OSError, ValueError):
        return []
