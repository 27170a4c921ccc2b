"""`/mcp` as an ASGI application. The SDK is loaded by the first caller who is let in."""

import asyncio
from functools import cache
from typing import Any

from councilsite.callers import Caller, admit, send_json
from councilsite.errors import RefusedError
from councilsite.origins import is_ours

# JSON-RPC's code for a request that is not acted on.
INVALID_REQUEST = -32600


async def application(scope: Any, receive: Any, send: Any) -> None:
    try:
        caller = await admit(scope)
        _check_origin(caller)
    except RefusedError as error:
        refusal = {"code": INVALID_REQUEST, "message": str(error)}
        await send_json(send, error.status, {"jsonrpc": "2.0", "id": None, "error": refusal}, {})
        return
    serve = await asyncio.to_thread(_load)
    await serve(caller, scope, receive, send)


def _check_origin(caller: Caller) -> None:
    origin = caller.headers.get("Origin")
    if origin is not None and not is_ours(origin, caller.host):
        raise RefusedError(403, "wrong_origin", "Another site's page may not call this server.")


@cache
def _load() -> Any:
    from councilsite.mcp import served

    served.protocol()
    return served.serve
