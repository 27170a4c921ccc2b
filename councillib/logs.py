"""Keeps keys out of logs and error messages. Loaded before Django's apps are."""

import logging
import os
import re

from councillib.secret_shapes import KEYS, mask_secrets

HIDDEN = "[hidden]"
# Anything shorter is a dummy such as "ollama", and hiding it would garble ordinary words.
SHORTEST_SECRET = 8

_SECRET_VARIABLE = re.compile(r"_(API_KEY|TOKEN|SECRET_KEY|PASSWORD)$")
# A provider's error may quote part of a key, so a log hides less than a whole one.
_KEY_SHAPED = re.compile(
    rf"\b(?:{'|'.join(re.escape(start) for start, _ in KEYS)})[\w-]{{16,}}", re.ASCII
)
_MASKED = re.compile(r"\[masked \w+\]")
_LABELLED = re.compile(
    r"""(\bBearer\ (?=[\w.~+/=-]{16})
        | \bauthorization["']?[:=]\ ?["']?(?:Basic|Bearer)[ ]
        | api[-_]?key["']?[:=]\ ?["']?(?=[\w-]{8})
        | [?&](?:key|token|access_token)=
        )[^\s"'&,;]+""",
    re.IGNORECASE | re.VERBOSE,
)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+(?=@)")

_known: set[str] = set()


def keep_secret(key: str) -> str:
    """Have `redact` hide this key from now on, whatever its shape. Returns it."""
    if len(key) >= SHORTEST_SECRET:
        _known.add(key)
    return key


def redact(text: str) -> str:
    """Hide every key that is known, and all that is shaped like a key or a password."""
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name):
            keep_secret(value.strip())
    for key in sorted(_known.copy(), key=len, reverse=True):
        text = text.replace(key, HIDDEN)
    text = _LABELLED.sub(rf"\1{HIDDEN}", _MASKED.sub(HIDDEN, mask_secrets(text)[0]))
    return hide_url_credentials(_KEY_SHAPED.sub(HIDDEN, text))


def hide_url_credentials(text: str) -> str:
    return _URL_CREDENTIALS.sub(HIDDEN, text)


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))
