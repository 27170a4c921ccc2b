"""The one folder that holds everything Council writes."""

import os
import secrets
import stat
from pathlib import Path

from councillib.errors import CouncilError
from councillib.files import create_secret

DATABASE_FILE = "council.sqlite3"
SECRET_KEY_FILE = "django-secret.key"
# Held for as long as a server runs on the home's SQLite database.
SERVER_LOCK_FILE = "serve.lock"
# Held during a migration or a restore, so that other commands wait.
MIGRATION_LOCK_FILE = "migrate.lock"


def open_home(location: str) -> tuple[Path, str]:
    """The home, made if need be and closed to other users, and the secret key kept in it."""
    try:
        home = Path(location).expanduser().resolve()
        _make_private(home)
        return home, _secret_key(home / SECRET_KEY_FILE)
    except (OSError, RuntimeError) as error:
        raise CouncilError(
            f"Council cannot keep its files in {location} ({error}). "
            "Set COUNCIL_HOME to a folder that you can write to."
        ) from error


def _make_private(home: Path) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(home, os.W_OK):
        raise PermissionError("it is read-only")
    status = home.stat()
    # A mounted volume or a folder such as /tmp is not ours to close.
    ours = status.st_uid == os.getuid() and not status.st_mode & stat.S_ISVTX
    if ours and status.st_mode & 0o077:
        home.chmod(0o700)
    # SQLite would make the file readable by all, and gives its journals the same mode.
    if not (home / DATABASE_FILE).exists():
        (home / DATABASE_FILE).touch(mode=0o600)


def _secret_key(path: Path) -> str:
    if not path.exists():
        create_secret(path, secrets.token_urlsafe(50).encode())
    key = path.read_text(encoding="latin-1").strip()
    if not key:
        raise CouncilError(f"{path} is empty. Delete it to get a new key; everyone signs in again.")
    return key
