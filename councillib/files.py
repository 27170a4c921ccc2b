"""Writing a file so that a reader sees all of it or none."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """Replaces the file, keeping its permissions."""
    with _staged(path, data, mode=0o666) as staged:
        if path.exists():
            shutil.copymode(path, staged)
        staged.replace(path)


def create_secret(path: Path, data: bytes) -> None:
    """Creates a file that only its owner can read. Of processes that race, the first wins."""
    with _staged(path, data, mode=0o600) as staged, suppress(FileExistsError):
        os.link(staged, path)


@contextmanager
def _staged(path: Path, data: bytes, mode: int) -> Iterator[Path]:
    staged = path.with_name(f".{secrets.token_hex(16)}.tmp")
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield staged
    finally:
        staged.unlink(missing_ok=True)
