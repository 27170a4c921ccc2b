"""Where a command's export goes: into a folder, or to standard output."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from councillib.commands import CouncilCommand
from councillib.errors import CouncilError
from councillib.paths import typed_path
from discussions.exports import FILE_FORMATS

DEFAULT_FOLDER = "./output"
STANDARD_OUTPUT = ("-", "/dev/stdout")


@dataclass(frozen=True)
class Output:
    """With no `folder` there is one format, which is printed."""

    folder: Path | None
    formats: list[str]

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        place, format = options["output"], options["format"]
        if options["json"]:
            if format not in (None, "json"):
                raise CouncilError("Choose either --json or --format.")
            if place not in (None, *STANDARD_OUTPUT):
                raise CouncilError(
                    "--json prints the export and writes no files. For a file, redirect it, or "
                    "use --format json."
                )
            return cls(None, ["json"])
        if place in STANDARD_OUTPUT:
            return cls(None, [one_format(format)])
        return cls(typed_path(place or DEFAULT_FOLDER), FILE_FORMATS[format or "both"])


def one_format(format: str | None) -> str:
    if len(FILE_FORMATS[format or "md"]) > 1:
        raise CouncilError("Standard output takes one format. Choose one with --format.")
    return format or "md"


def print_export(command: CouncilCommand, text: str) -> None:
    # A file's worth of text is UTF-8, whatever the terminal's encoding.
    if reconfigure := getattr(command.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8")
    command.say(text)


def check_writable(folder: Path) -> None:
    """Makes nothing, so that a run that is refused leaves no folder behind."""
    try:
        nearest = next(p for p in (folder, *folder.parents) if p.exists() or p.is_symlink())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise CouncilError(
            f"Cannot write to the output folder {folder} ({error.strerror}). Choose another with "
            "--output."
        ) from error
