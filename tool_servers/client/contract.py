"""What the rest of Council knows of a server, without importing the SDK."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from councillib.errors import CouncilError
from councillib.logs import SHORTEST_SECRET
from councillib.secret_shapes import mask_secrets
from councillib.text import printable

# What a server may send in answer to one request.
MOST_BYTES = 4_000_000
# Far enough past a cut to see the whole of a key that lies across it.
_OVERLAP = 10_000


@dataclass(frozen=True)
class Address:
    """A URL with its headers, or a command with its variables."""

    url: str = ""
    command: tuple[str, ...] = ()
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    @property
    def secret_words(self) -> list[str]:
        """Lists each secret, and the token in one such as `Bearer TOKEN`, longest first."""
        words = {word for value in self.secrets.values() for word in (value, *value.split()[-1:])}
        return sorted((w for w in words if len(w) >= SHORTEST_SECRET), key=len, reverse=True)

    def cleaned(self, text: str, longest: int) -> str:
        """Returns the start of the server's text, with its secrets and any others masked."""
        text = printable(text)
        for word in self.secret_words:
            text = text.replace(word, "[masked key]")
        return mask_secrets(text[: longest + _OVERLAP])[0][:longest]


@dataclass(frozen=True)
class Listed:
    """A tool as its server describes it now. With a `problem`, it may not be used."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    # Of all that the server says about it.
    digest: str
    problem: str


class ServerError(CouncilError):
    """The connection is of no more use. `detail` may name paths, so is for staff and the log."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail
