"""Reads what questions attach: from beside the file for a command, from uploads for the admin."""

from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath

from councillib.documents.files import Upload, read_paths, read_uploads
from councillib.documents.source import ReadResult
from councillib.errors import CouncilError
from councillib.paths import real_path

Reader = Callable[[tuple[str, ...]], ReadResult]


def beside(file: Path, reports: Path) -> Reader:
    """Reads paths relative to the file. It and the folder of reports hold the expected answers."""
    secrets = (real_path(file), real_path(reports))

    def read(names: tuple[str, ...]) -> ReadResult:
        paths = [file.parent / name.replace("\\", "/") for name in names]
        for name, path in zip(names, paths, strict=True):
            if any(secret.is_relative_to(real_path(path)) for secret in secrets):
                raise CouncilError(
                    f"attaching {name} would show the models the expected answers, which are in "
                    "this file and in its reports. Attach a folder that holds neither."
                )
        return read_paths(paths)

    return read


def among(uploads: Sequence[Upload]) -> Reader:
    """Finds each path among the uploads by its last part, and never on the disk."""
    by_name, paths = {name: (name, content) for name, content in uploads}, dict[str, str]()
    if len(by_name) < len(uploads):
        raise CouncilError("Two attachments have the same name. Rename one.")

    def find(path: str) -> Upload:
        name = PureWindowsPath(path).name
        if name not in by_name:
            raise CouncilError(f"it attaches {path}. Upload that file under Attachments.")
        if PureWindowsPath(paths.setdefault(name, path)) != PureWindowsPath(path):
            raise CouncilError(f"{path} and {paths[name]} have the same name. Rename one.")
        return by_name[name]

    return lambda names: read_uploads([find(path) for path in names])
