"""Looks for API keys where people usually keep them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from django.utils.crypto import salted_hmac

from councillib.errors import CouncilError
from councillib.logs import keep_secret
from councillib.paths import typed_path
from settings_app.keys.env_files import SCANNED_VARIABLES, looks_like_key, read_assignments
from settings_app.keys.keyring import mask

PROJECT_FILES = (".env", ".env.local", ".env.development", ".env.production")
HOME_FILES = (
    ".env",
    ".bashrc",
    ".bash_profile",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".config/shell/env",
    ".config/fish/config.fish",
)


@dataclass
class Candidate:
    backend: str
    key: str = field(repr=False)
    sources: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        """Names the key in a form without revealing it."""
        digest = salted_hmac("key-candidate", self.key, algorithm="sha256").hexdigest()
        return f"{self.backend}-{digest[:12]}"

    @property
    def masked(self) -> str:
        return mask(self.key)


class Scan:
    """Finds each key once, likeliest first: in the paths given, the environment, then the rest."""

    def __init__(self, paths: Sequence[str] = ()) -> None:
        self._found: dict[tuple[str, str], Candidate] = {}
        self._seen: set[Path] = set()
        self.warnings: list[str] = []
        # Why a path that was given could not be read.
        self.path_errors: list[str] = []
        for path in paths:
            try:
                for file in _named_files(typed_path(path)):
                    self._read(file)
            except CouncilError as error:
                self.path_errors.append(str(error))
        for variable in SCANNED_VARIABLES:
            if looks_like_key(key := os.environ.get(variable, "").strip()):
                self._add(variable, key, f"{variable} in the environment")
        for file in (*_present(Path.cwd(), PROJECT_FILES), *_present(Path.home(), HOME_FILES)):
            try:
                self._read(file)
            except CouncilError as error:
                self.warnings.append(str(error))

    @property
    def candidates(self) -> list[Candidate]:
        return sorted(self._found.values(), key=lambda candidate: candidate.backend)

    def _read(self, file: Path) -> None:
        if file.resolve() in self._seen:
            return
        self._seen.add(file.resolve())
        # A later assignment overrides an earlier one.
        for assignment in reversed(read_assignments(file)):
            self._add(assignment.variable, assignment.key, f"{file}, line {assignment.line}")

    def _add(self, variable: str, key: str, source: str) -> None:
        backend = SCANNED_VARIABLES[variable]
        candidate = self._found.setdefault((backend, key), Candidate(backend, keep_secret(key)))
        candidate.sources.append(source)


def _named_files(path: Path) -> Iterator[Path]:
    # The os.path tests answer no where Path's raise, as for a folder that we may not enter.
    if os.path.isdir(path):  # noqa: PTH112
        yield from _present(path, PROJECT_FILES)
    elif os.path.isfile(path):  # noqa: PTH113
        yield path
    else:
        raise CouncilError(f"There is no readable file or folder at {path}. Check the path.")


def _present(folder: Path, names: Sequence[str]) -> list[Path]:
    return [folder / name for name in names if os.path.isfile(folder / name)]  # noqa: PTH113
