"""Everything under `/openai/`, as an ASGI application."""

import asyncio
from typing import Any

from django.conf import settings

from councillib.documents.limits import MB
from councilsite.api.chat import catalog
from councilsite.api.chat.completion import ClientGoneError, complete
from councilsite.api.chat.replies import refuse
from councilsite.callers import Caller, admit, on_a_thread, send_json
from councilsite.errors import RefusedError

COMPLETIONS, MODELS = "/openai/v1/chat/completions", "/openai/v1/models"


async def application(scope: Any, receive: Any, send: Any) -> None:
    has_begun = False

    async def noting(message: Any) -> None:
        nonlocal has_begun
        has_begun = True
        await send(message)

    try:
        await _route(await admit(scope), scope, receive, noting)
    except ClientGoneError:
        pass
    except Exception as error:
        if has_begun:
            raise
        await refuse(send, error)


async def _route(caller: Caller, scope: Any, receive: Any, send: Any) -> None:
    path, method = scope["path"].rstrip("/"), scope["method"]
    if path == COMPLETIONS:
        _require("POST", method)
        body = await _body(receive)
        # All that can follow the body is the disconnect.
        gone = asyncio.ensure_future(receive())
        try:
            await complete(caller, body, gone, send)
        finally:
            gone.cancel()
    elif path == MODELS:
        _require("GET", method)
        await send_json(send, 200, await on_a_thread(catalog.listing, caller.user), {})
    elif path.startswith(f"{MODELS}/"):
        _require("GET", method)
        model = path.removeprefix(f"{MODELS}/")
        await send_json(send, 200, await on_a_thread(catalog.described, caller.user, model), {})
    else:
        detail = f"Council serves only {COMPLETIONS} and {MODELS}. Use the Chat Completions API."
        raise RefusedError(404, "unknown_url", detail)


def _require(wanted: str, method: str) -> None:
    if method != wanted:
        raise RefusedError(405, "wrong_method", f"This address takes only {wanted}.")


async def _body(receive: Any) -> bytes:
    body, limit = bytearray(), settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            detail = f"The request is larger than {limit / MB:g} MB. Attach less."
            raise RefusedError(413, "too_large", detail)
        if not message.get("more_body"):
            return bytes(body)
    raise ClientGoneError
