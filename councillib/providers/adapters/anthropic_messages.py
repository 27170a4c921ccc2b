"""Anthropic's Messages API."""

from collections.abc import AsyncGenerator
from contextlib import AbstractContextManager

import anthropic
import httpx2

from councillib.providers.adapters import common
from councillib.providers.adapters.common import PARAGRAPH_BREAK, SIGN_OF_LIFE, Json
from councillib.providers.adapters.families import hosted_traits
from councillib.providers.adapters.pool import pool_options
from councillib.providers.contract import (
    Endpoint,
    Message,
    ModelTraits,
    ProviderError,
    Reply,
    Request,
    TextDelta,
    ToolCall,
    Usage,
    WebResult,
)
from councillib.providers.failures import refusal

ADDRESS = "https://api.anthropic.com"
CACHED = {"cache_control": {"type": "ephemeral"}}
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 5}
CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "pause_turn")


class AnthropicProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        address, headers = common.login(endpoint)
        self._client = anthropic.AsyncAnthropic(
            api_key=endpoint.api_key or "no-key",
            base_url=address or ADDRESS,
            max_retries=0,
            open_telemetry=False,
            http_client=anthropic.DefaultAioHttpClient(**pool_options()),
        )
        # ANTHROPIC_CUSTOM_HEADERS may hold credentials that were meant for another address.
        self._client._custom_headers = headers
        self._messages = self._client.messages.with_streaming_response

    async def stream(self, request: Request) -> AsyncGenerator[TextDelta | Usage | Reply, None]:
        answer = _Answer()
        with _errors():
            # As `extra_body`, the SDK sends the prompt without walking through it first.
            async with self._messages.create(
                model=request.model,
                max_tokens=request.max_tokens,
                messages=[],
                stream=True,
                extra_body=_body(request),
            ) as response:
                body = response.http_response.aiter_bytes()
                async for piece in common.read_events(body, lambda event: [answer.take(event)]):
                    yield piece

    async def traits(self, model: str) -> ModelTraits:
        return hosted_traits(model)

    async def list_models(self) -> list[str]:
        with _errors():
            return [model.id async for model in self._client.models.list(limit=1000)]

    async def close(self) -> None:
        await self._client.close()


def _errors() -> AbstractContextManager[None]:
    return common.translated(
        anthropic.APIStatusError,
        lambda error: refusal(error.status_code, error.body, error.response.headers),
        anthropic.APIError,
        httpx2.HTTPError,
    )


def _body(request: Request) -> Json:
    """This API has no temperature."""
    tools: list[Json] = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]
    tools += [WEB_SEARCH] if request.web_search else []
    body: Json = {"messages": _messages(request), "tools": tools}
    if request.whole_system.strip():
        body["system"] = [{"type": "text", "text": request.whole_system, **CACHED}]
    if tools and not request.may_call_tools:
        body["tool_choice"] = {"type": "none"}
    if request.json_schema:
        schema = anthropic.transform_schema(dict(request.json_schema))
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return common.present(body)


def _messages(request: Request) -> list[Json]:
    """With three cache breakpoints, which leaves the fourth and last for the system prompt."""
    messages: list[Json] = [{"role": m.role, "content": _blocks(m)} for m in request.messages]
    blocks = [block for m in messages if m["role"] == "user" for block in m["content"]]
    recurring = [block for block in blocks if block["type"] == "text"][:-1]
    results = [block for block in blocks if block["type"] == "tool_result"]
    # The first part has its own, as the server looks back only 20 blocks from a breakpoint.
    for block in recurring[:1] + recurring[-1:] + results[-1:]:
        block.update(CACHED)
    return messages


def _blocks(message: Message) -> list[Json]:
    if message.native:
        return list(message.native)
    blocks: list[Json] = [
        {"type": "tool_result", "tool_use_id": result.call.id, "content": result.text}
        for result in message.tool_results
    ]
    for image in message.images:
        source = {"type": "base64", "media_type": image.media_type, "data": common.encoded(image)}
        blocks.append({"type": "image", "source": source})
    for index, part in enumerate(filter(str.strip, message.parts)):
        blocks.append({"type": "text", "text": f"\n\n{part}" if index else part})
    return blocks + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": dict(call.arguments)}
        for call in message.tool_calls
    ]


class _Answer:
    """Rebuilds the content blocks, which must go back unchanged with the results of tools."""

    def __init__(self) -> None:
        self._blocks: dict[int, Json] = {}
        self._counts: Json = {}
        self._ending: Json = {}

    def take(self, event: Json) -> str | Usage | Reply:
        match event["type"]:
            case "content_block_delta":
                return self._extend(self._blocks[event["index"]], event["delta"])
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                if event["content_block"]["type"] == "server_tool_use":
                    return PARAGRAPH_BREAK
            case "message_start" | "message_delta":
                self._ending = event.get("delta", {})
                self._counts |= common.present(event.get("message", event).get("usage") or {})
                return self._usage()
            case "message_stop":
                return self._reply()
            case "error":
                raise refusal(200, event)
        return SIGN_OF_LIFE

    def _extend(self, block: Json, delta: Json) -> str:
        for name in ("text", "thinking", "signature", "partial_json"):
            if name in delta:
                block[name] = block.get(name, "") + delta[name]
                return str(delta[name]) if name == "text" else SIGN_OF_LIFE
        if "citation" in delta:
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        return SIGN_OF_LIFE

    def _usage(self) -> Usage:
        count = self._counts.get
        read, written = count("cache_read_input_tokens", 0), count("cache_creation_input_tokens", 0)
        searches = count("server_tool_use", {}).get("web_search_requests", 0)
        total = count("input_tokens", 0) + read + written
        return Usage(total, count("output_tokens", 0), read, written, searches)

    def _of(self, kind: str) -> list[Json]:
        return [block for block in self._blocks.values() if block["type"] == kind]

    def _reply(self) -> Reply:
        reason = self._ending.get("stop_reason")
        if reason == "refusal":
            details = self._ending.get("stop_details") or {}
            raise ProviderError("blocked", details.get("explanation") or "its safety rules")
        for block in self._blocks.values():
            if "partial_json" in block:
                block["input"] = common.tool_call("", "", block.pop("partial_json")).arguments
        calls = tuple(ToolCall(b["id"], b["name"], b["input"]) for b in self._of("tool_use"))
        native = [b for b in self._blocks.values() if b["type"] != "text" or b["text"].strip()]
        # A failed search has an error object in place of its list.
        searches = [b["content"] for b in self._of("web_search_tool_result")]
        found = [hit for hits in searches if isinstance(hits, list) for hit in hits]
        return Reply(
            Message("assistant", tool_calls=calls, native=native if calls else None),
            self._usage(),
            truncated=reason in CUT_SHORT,
            web_queries=tuple(b["input"].get("query", "") for b in self._of("server_tool_use")),
            web_results=tuple(WebResult(hit["url"], hit.get("title") or "") for hit in found),
        )
