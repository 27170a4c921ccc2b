"""Ollama's own chat API, the only one of its APIs that can size the context."""

import json
from collections.abc import AsyncGenerator
from contextlib import AbstractContextManager, aclosing
from typing import Literal, cast

import httpx
import ollama

from councillib.providers import hosting
from councillib.providers.adapters import common
from councillib.providers.adapters.common import CONNECT_TIMEOUT, Json
from councillib.providers.contract import (
    Endpoint,
    Message,
    ModelTraits,
    Reply,
    Request,
    TextDelta,
    ToolCall,
    Usage,
)
from councillib.providers.defaults import SHORT_ANSWER
from councillib.providers.failures import refusal
from councillib.providers.policy import positive_setting

# Ollama allocates all of the context at once, and many models' largest would not fit a laptop.
LARGEST_CONTEXT = 32_768
SMALLEST_CONTEXT = 8_192
ROOM_TO_ANSWER = 2_048
SMALL_MODEL_PARAMETERS = 2_500_000_000


class OllamaProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        address, login = hosting.address_and_login(endpoint)
        self._endpoint = endpoint
        self._headers = (common.bearer(endpoint.api_key) if endpoint.api_key else {}) | login
        self._largest_context = int(positive_setting("COUNCIL_OLLAMA_CONTEXT", LARGEST_CONTEXT))
        self._client = ollama.AsyncClient(
            address,
            follow_redirects=False,
            timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
            transport=httpx.AsyncHTTPTransport(
                limits=httpx.Limits(max_connections=None), proxy=hosting.proxy_of(endpoint)
            ),
            auth=self._amend,
            event_hooks={"response": [self._note_forwarding]},
        )

    async def stream(self, request: Request) -> AsyncGenerator[TextDelta | Usage | Reply, None]:
        messages = (
            [{"role": "system", "content": request.whole_system}] if request.whole_system else []
        )
        messages += [item for message in request.messages for item in _items(message)]
        tools = request.tools if request.may_call_tools else ()
        options = {
            "num_ctx": request.context_tokens or self._context_for(request),
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
        }
        calls: list[ToolCall] = []
        with _errors():
            chunks = await self._client.chat(
                request.model,
                messages,
                stream=True,
                think=_think(request),
                tools=[{"type": "function", "function": vars(tool)} for tool in tools],
                format=dict(request.json_schema) if request.json_schema else None,
                options=common.present(options),
            )
            async with aclosing(cast(AsyncGenerator[ollama.ChatResponse], chunks)):
                async for chunk in chunks:
                    hidden = f"{chunk.message.thinking or ''}{chunk.message.tool_calls or ''}"
                    yield TextDelta(chunk.message.content or "", len(hidden))
                    for use in chunk.message.tool_calls or ():
                        name, arguments = use.function.name, use.function.arguments
                        calls.append(ToolCall(f"call_{len(calls)}", name, arguments))
                    if chunk.done:
                        yield Reply(
                            Message("assistant", tool_calls=tuple(calls)),
                            Usage(chunk.prompt_eval_count or 0, chunk.eval_count or 0),
                            truncated=chunk.done_reason == "length",
                        )

    async def traits(self, model: str) -> ModelTraits:
        with _errors():
            shown = await self._client.show(model)
        facts, abilities = shown.modelinfo or {}, shown.capabilities or ()
        sizes = [size for name, size in facts.items() if name.endswith(".context_length")]
        parameters = facts.get("general.parameter_count") or SMALL_MODEL_PARAMETERS
        return ModelTraits(
            context_tokens=min([*sizes[:1], self._largest_context]),
            tools="tools" in abilities,
            vision="vision" in abilities,
            thinks="thinking" in abilities,
            small=parameters < SMALL_MODEL_PARAMETERS,
        )

    async def list_models(self) -> list[str]:
        with _errors():
            return [entry.model for entry in (await self._client.list()).models if entry.model]

    async def close(self) -> None:
        await self._client.close()  # type: ignore[no-untyped-call]

    async def _note_forwarding(self, response: httpx.Response) -> None:
        """Reads what the SDK drops: that a model, whatever its name, runs in Ollama's cloud."""
        if response.is_success and response.url.path.endswith("/api/show"):
            await response.aread()
            model = json.loads(response.request.content)["model"]
            hosting.note_answer(self._endpoint, model, response.json())

    def _context_for(self, request: Request) -> int:
        """Picks a power of two, because each change of size reloads the model."""
        needed = len(request.whole_text.encode()) // 3 + ROOM_TO_ANSWER
        return min(max(1 << needed.bit_length(), SMALLEST_CONTEXT), self._largest_context)

    def _amend(self, request: httpx.Request) -> httpx.Request:
        """Sets what the SDK has no arguments for, and sends no key but the endpoint's."""
        headers, content = request.headers.copy(), request.content
        for name in ("authorization", "content-length"):
            headers.pop(name, None)
        headers.update(self._headers)
        if request.url.path.endswith("/api/chat"):
            # Otherwise a prompt that does not fit loses its start, and nobody is told.
            content = json.dumps(json.loads(content) | {"truncate": False, "shift": False}).encode()
        return httpx.Request(
            request.method,
            request.url,
            headers=headers,
            content=content,
            extensions=request.extensions,
        )


def _think(request: Request) -> bool | Literal["low", "medium", "high"] | None:
    """Turns thinking off where it would use up the output limit. Only gpt-oss has levels."""
    effort = request.effort or ("low" if request.max_tokens < SHORT_ANSWER else None)
    if "gpt-oss" in request.model:
        return effort
    return False if effort == "low" or request.max_tokens < SHORT_ANSWER else None


def _errors() -> AbstractContextManager[None]:
    return common.translated(
        ollama.ResponseError, lambda error: refusal(error.status_code, error.error), httpx.HTTPError
    )


def _items(message: Message) -> list[Json]:
    results: list[Json] = [
        {"role": "tool", "tool_name": result.call.name, "content": result.text}
        for result in message.tool_results
    ]
    calls = [{"function": {"name": c.name, "arguments": c.arguments}} for c in message.tool_calls]
    # Bytes, because the SDK takes a string for the name of a file to read.
    images = [image.data for image in message.images]
    said = common.present({"content": message.text, "images": images, "tool_calls": calls})
    return results + ([{"role": message.role, **said}] if said else [])
