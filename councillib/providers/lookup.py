"""Asks a self-hosted server about its models, without the second that an SDK takes to load."""

import json
from typing import Any

from councillib.providers import hosting
from councillib.providers.contract import Endpoint, ProviderError

SHOW_SECONDS = 10


def ask(endpoint: Endpoint, path: str, timeout: float, body: object = None) -> Any:
    """Returns the JSON at the path. Like every call to a model, it follows no redirect."""
    from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

    class Stay(HTTPRedirectHandler):
        def redirect_request(self, *args: Any) -> None:
            return None

    address, login = hosting.address_and_login(endpoint)
    request = Request(address + path, headers={"User-Agent": "council", **login})
    if body is not None:
        request.data = json.dumps(body).encode()
        request.add_header("Content-Type", "application/json")
    if endpoint.api_key and not login:
        request.add_header("Authorization", f"Bearer {endpoint.api_key}")
    proxy = hosting.proxy_of(endpoint)
    opener = build_opener(ProxyHandler({request.type: proxy} if proxy else {}), Stay)
    with opener.open(request, timeout=timeout) as response:
        return json.load(response)


def learn_where_it_runs(endpoint: Endpoint, model: str) -> None:
    """Asks Ollama whether it forwards the model to its cloud, and raises if it does not say."""
    from http.client import HTTPException
    from urllib.error import HTTPError

    try:
        hosting.note_answer(
            endpoint, model, ask(endpoint, "/api/show", SHOW_SECONDS, {"model": model})
        )
    except HTTPError as error:
        error.close()
        if error.code == 404:
            raise ProviderError("unknown_model", f"model {model!r} not found") from None
        raise ProviderError("server", f"it would not say where {model} runs") from None
    except (OSError, HTTPException, ValueError, AttributeError):
        raise ProviderError("unreachable", f"it did not say where {model} runs") from None
