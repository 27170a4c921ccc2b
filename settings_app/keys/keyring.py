"""The one place that saves, finds and masks API keys."""

import logging
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from django.contrib.auth.models import User
from django.db.models import Q

from councillib.errors import CouncilError
from councillib.logs import keep_secret
from settings_app.backends.addresses import Address, addresses
from settings_app.config_file import Config, read_config
from settings_app.keys.encryption import decrypt, encrypt
from settings_app.keys.env_files import KEY_VARIABLES, is_sendable, read_assignments
from settings_app.models import ApiKey

logger = logging.getLogger(__name__)

OWN_KEY = "your own key"
SITE_KEY = "the site's saved key"


@dataclass(frozen=True)
class Key:
    """A key and its source. With a `problem`, it is there but must not be sent."""

    value: str = field(repr=False)
    masked: str
    source: str
    problem: str = ""


def mask(key: str) -> str:
    """Show enough to tell keys apart, and never more than a quarter of one."""
    if len(key) >= 32:
        return f"{key[:4]}…{key[-4:]}"
    return f"…{key[-4:]}" if len(key) >= 16 else "…"


def clean_key(key: str) -> str:
    """Strip a pasted key of the space and quotes that came along with it."""
    key = key.strip().strip("\"'")
    if not is_sendable(key):
        raise CouncilError(
            "That is not an API key: a key is one word of plain letters, digits and signs. "
            "Copy it again from the provider."
        )
    return keep_secret(key)


def save_key(user: User | None, backend: str, key: str) -> ApiKey:
    """Save a person's own key or, for `None`, the site's. It replaces any earlier one."""
    address = addresses(read_config()).get(backend)
    if address is None or not address.takes_key:
        raise CouncilError(f"There is no backend called {backend!r} that takes a key.")
    key = clean_key(key)
    values = {"encrypted": encrypt(key), "masked": mask(key), "base_url": address.shown_url}
    return ApiKey.objects.update_or_create(user=user, backend=backend, defaults=values)[0]


def is_saved(user: User | None, backend: str, key: str) -> bool:
    row = ApiKey.objects.filter(user=user, backend=backend).first()
    return row is not None and _unlock(row, addresses(read_config())[backend]).value == key


class Keyring:
    """The keys that one person's calls would use. It queries the database once, when made."""

    def __init__(self, user: User | None, config: Config) -> None:
        self._config = config
        rows = ApiKey.objects.filter(Q(user=None) | Q(user=user))
        site_first = sorted(rows, key=lambda row: row.user_id is not None)
        self._saved = {row.backend: row for row in site_first}

    def find(self, address: Address) -> Key | None:
        if row := self._saved.get(address.name):
            return _unlock(row, address)
        if address.editable:
            return None
        if key := self._config.backend(address.name).api_key:
            return _plain(key, "config.json")
        variables = [name for name, backend in KEY_VARIABLES.items() if backend == address.name]
        for variable in variables:
            if key := os.environ.get(variable, "").strip():
                return _plain(key, f"{variable} in the environment")
        for variable in variables:
            if key := self._dotenv.get(variable, ""):
                return _plain(key, f"{variable} in .env")
        return None

    @cached_property
    def _dotenv(self) -> dict[str, str]:
        path = Path(".env")
        try:
            found = read_assignments(path) if path.is_file() else []
        except (CouncilError, OSError) as error:
            # The file may be another project's, so it must not stop Council.
            logger.warning("No keys were taken from .env: %s", error)
            return {}
        return {assignment.variable: assignment.key for assignment in found}


def _plain(key: str, source: str) -> Key:
    problem = f"The key from {source} has a space or an odd character in it. Copy it again."
    return Key(keep_secret(key), mask(key), source, "" if is_sendable(key) else problem)


def _unlock(row: ApiKey, address: Address) -> Key:
    own = row.user_id is not None
    source = OWN_KEY if own else SITE_KEY
    if (own or address.editable) and row.base_url != address.shown_url:
        problem = (
            f"The address of {address.name} has changed since {source} was entered, so the key "
            "is not sent there. Save it again in Settings, or remove it."
        )
        return Key("", row.masked, source, problem)
    try:
        return Key(keep_secret(decrypt(row.encrypted)), row.masked, source)
    except CouncilError as error:
        return Key("", row.masked, source, str(error))
