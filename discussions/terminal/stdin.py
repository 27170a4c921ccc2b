"""Standard input as a source: what is piped in, or what `--attach -` asks for."""

import os
import select
import stat
import sys
import time
from collections.abc import Callable
from typing import IO

from councillib.documents.files import Upload
from councillib.documents.limits import MAX_UPLOAD_BYTES, MB
from councillib.errors import CouncilError

NAME = "stdin"
# What people call it in an argument.
SPELLINGS = ("-", "/dev/stdin", "/dev/fd/0")
SECONDS_TO_BEGIN, SECONDS_TO_END = 2, 30
REMEDY = "`--attach -` waits for it, and `</dev/null` leaves it out."


def stream() -> IO[bytes]:
    if sys.stdin is None:
        raise CouncilError("Standard input is closed. Pipe something in, or leave out the `-`.")
    return sys.stdin.buffer


def attached() -> list[Upload]:
    """Waits for all of it, however long that takes."""
    return [_upload(stream().read(MAX_UPLOAD_BYTES + 1))]


def piped(warn: Callable[[str], None]) -> list[Upload]:
    """Reads a pipe or a redirected file, and says what came of it. It never waits for long."""
    descriptor = _redirected()
    if descriptor is None:
        return []
    if not _is_ready(descriptor, SECONDS_TO_BEGIN):
        warn(f"Going on without standard input, which sent nothing in time. {REMEDY}")
        return []
    data = _to_the_end(descriptor)
    if not data or data.isspace():
        warn("Standard input was empty, so nothing from it is attached.")
        return []
    upload = _upload(data)
    warn(f"Attaching standard input as the source `{NAME}`. To leave it out, add `</dev/null`.")
    return [upload]


def _redirected() -> int | None:
    """Returns its descriptor, unless it is a terminal, a device or a socket."""
    try:
        descriptor = sys.stdin.fileno()
        mode = os.fstat(descriptor).st_mode
    except (AttributeError, OSError, ValueError):
        return None
    return descriptor if stat.S_ISFIFO(mode) or stat.S_ISREG(mode) else None


def _to_the_end(descriptor: int) -> bytes:
    data, deadline = bytearray(), time.monotonic() + SECONDS_TO_END
    while len(data) <= MAX_UPLOAD_BYTES:
        left = deadline - time.monotonic()
        if left < 0 or not _is_ready(descriptor, left):
            # A council that judged half of a diff would be worse than none.
            raise CouncilError(
                f"Nothing was started: standard input began, but had not ended after "
                f"{SECONDS_TO_END} seconds. {REMEDY}"
            )
        if not (chunk := os.read(descriptor, MB)):
            break
        data += chunk
    return bytes(data)


def _is_ready(descriptor: int, seconds: float) -> bool:
    return bool(select.select([descriptor], [], [], seconds)[0])


def _upload(data: bytes) -> Upload:
    if len(data) > MAX_UPLOAD_BYTES:
        raise CouncilError(
            f"Standard input is larger than the limit of {MAX_UPLOAD_BYTES // MB} MB. Send only "
            "the part that matters, or add `</dev/null` to leave it out."
        )
    return NAME, data
