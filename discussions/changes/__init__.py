"""A git change as a discussion's subject: read where the repository is, and sent as uploads."""

from pathlib import Path

from councillib.documents.files import Upload

# An upload of this name is the change. The second, if there is one, holds the files it touches.
DIFF, TOUCHED = "git-change.diff", "git-change.json"


def read(ref: str | None, folder: Path) -> list[Upload]:
    """Reads the change that `ref` names in the folder's repository. None is uncommitted work."""
    from discussions.changes.packing import pack

    return pack(ref, folder)
