"""Keeps an upload on the disk on its way from Twisted to Django.

Left alone, Twisted parses a form in memory, on the event loop, for a result that nothing reads.
Daphne then queues the whole body in memory again.
"""

import asyncio
import io
from collections.abc import Awaitable, Callable
from typing import IO, Any

Receive = Callable[[], Awaitable[dict[str, Any]]]

CHUNK_BYTES = 256_000


def leave_unparsed(request: Any) -> None:
    # Daphne makes the request, and passes on no way to set this.
    request._parsePOSTFormSubmission = False


def take(request: Any) -> IO[bytes] | None:
    """Takes a large body's file from its request, which is left with an empty one."""
    body: IO[bytes] = request.content
    is_large = body.seek(0, io.SEEK_END) > CHUNK_BYTES
    body.seek(0)
    if not is_large:
        return None
    request.content = io.BytesIO()
    return body


def read_first(body: IO[bytes], receive: Receive) -> Receive:
    """Gives the file a piece at a time, and then what Daphne has to say."""

    async def from_file() -> dict[str, Any]:
        if not body.closed and (chunk := body.read(CHUNK_BYTES)):
            await asyncio.sleep(0)
            return {"type": "http.request", "body": chunk, "more_body": True}
        body.close()
        return await receive()

    return from_file
