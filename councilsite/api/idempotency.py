"""The `Idempotency-Key` header: a request that is sent again does nothing more."""

import hashlib
import io
import json
import re
import threading
from collections.abc import Callable
from typing import IO, Any
from weakref import WeakValueDictionary

from councillib.db import brief_transaction, release_connection
from councillib.errors import CouncilError
from councillib.text import printable
from councilsite.api.access import Call
from councilsite.api.bodies import Body, Uploads
from councilsite.errors import RefusedError
from discussions import services
from discussions.models import Discussion, Turn
from discussions.start.prepare import Prepared

HEADER = "Idempotency-Key"
KEY = "^[!-~]([ -~]{0,253}[!-~])?$"
DOCUMENTED: dict[str, Any] = {
    "parameters": [
        {
            "in": "header",
            "name": HEADER,
            "description": "Send the same key again to get the first request's result.",
            "schema": {"type": "string", "pattern": KEY},
        }
    ]
}
CHUNK_BYTES = 65_536

# A repeat waits for the first request, which may be paying to have a panel picked.
_starting: WeakValueDictionary[object, threading.Semaphore] = WeakValueDictionary()


def start_once(
    call: Call, body: Body, uploads: Uploads, prepare: Callable[[str], Prepared]
) -> Discussion:
    """Starts it unless it is a repeat, in which case `prepare` is not called with the key."""
    key = key_of(call)
    if not key:
        return services.start(prepare(""))
    files = [(name, _file_digest(file)) for name, file in uploads]
    digest = _digest(
        call.path, json.dumps(body.model_dump(exclude_none=True), sort_keys=True), files
    )
    release_connection()
    with _starting.setdefault((call.auth.pk, key), threading.Semaphore()):
        discussion = services.requested_before(call.auth, key)
        if discussion is None:
            prepared = prepare(key)
            # In the row that claims the key, so that two requests cannot race past each other.
            prepared.discussion.request_digest = digest
            discussion = services.start(prepared)
    # One that was stored before an upgrade may have no digest.
    if discussion.request_digest not in ("", digest):
        raise _reused(f"discussion {discussion.pk}")
    return discussion


@brief_transaction()
def interject_once(call: Call, discussion: Discussion, text: str) -> Turn:
    key = key_of(call)
    if not key:
        return services.interject(discussion, call.auth, text)
    turn_key = f"interjection-{_digest(call.auth.pk, key)[:24]}"
    Discussion.objects.select_for_update(no_key=True).filter(pk=discussion.pk).only("pk").first()
    turn = discussion.turns.filter(key=turn_key).first()
    if turn is None:
        turn = services.interject(discussion, call.auth, text)
        turn.key = turn_key
        turn.save(update_fields=["key"])
    if turn.text != printable(text).strip():
        raise _reused(f"turn {turn.pk}")
    return turn


def key_of(call: Call) -> str:
    key = call.headers.get(HEADER)
    if key is not None and not re.fullmatch(KEY, key):
        raise CouncilError(f"An {HEADER} has 1 to 255 ASCII characters. A UUID is a good one.")
    # The portal and imports have keys of their own.
    return f"api:{key}" if key else ""


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _file_digest(file: bytes | IO[Any]) -> bytes:
    stream = io.BytesIO(file) if isinstance(file, bytes) else file
    stream.seek(0)
    digest = hashlib.sha256()
    while chunk := stream.read(CHUNK_BYTES):
        digest.update(chunk)
    return digest.digest()


def _reused(result: str) -> RefusedError:
    return RefusedError(
        409,
        "key_reused",
        f"This {HEADER} was used for a different request, which made {result}. Use a new key.",
    )
