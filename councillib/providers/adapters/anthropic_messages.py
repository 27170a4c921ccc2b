"""Anthropic's Messages API."""

import html
from collections.abc import AsyncGenerator, Awaitable
from contextlib import AbstractContextManager

import aiohttp
import anthropic

from councillib.providers.adapters import common
from councillib.providers.adapters.common import PARAGRAPH_BREAK, Json
from councillib.providers.adapters.events import Answer, Piece
from councillib.providers.adapters.families import hosted_traits
from councillib.providers.adapters.transport import NO_KEY, Transport
from councillib.providers.contract import (
    Endpoint,
    Message,
    ModelTraits,
    ProviderError,
    Reply,
    Request,
    ToolCall,
    Usage,
    WebResult,
)
from councillib.providers.defaults import MOST_SEARCHES
from councillib.providers.failures import refusal

MOST_BREAKPOINTS = 4
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": MOST_SEARCHES}
CLOSING_MARKS = "\"'”’»」』*_.,;:!?)。"
CUT_SHORT = ("max_tokens", "model_context_window_exceeded")


class AnthropicProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        self._transport = Transport(endpoint)
        self._client = anthropic.AsyncAnthropic(
            api_key=NO_KEY,
            base_url=self._transport.address,
            max_retries=0,
            open_telemetry=False,
            http_client=self._transport.client,
        )
        self._messages = self._client.messages.with_raw_response

    def stream(self, request: Request) -> AsyncGenerator[Piece, None]:
        def send() -> Awaitable[object]:
            # As `extra_body`, the SDK sends the prompt without walking through it first.
            return self._messages.create(
                model=request.model,
                max_tokens=request.max_tokens,
                messages=[],
                stream=True,
                extra_body=_body(request),
            )

        return self._transport.stream(send, _Answer(), _errors())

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
        aiohttp.ClientError,
    )


def _body(request: Request) -> Json:
    """Builds the request. This API has no temperature."""
    tools: list[Json] = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]
    tools += [WEB_SEARCH] if request.web_search else []
    system = common.text_blocks((request.shared, request.system))
    messages = [{"role": m.role, "content": _blocks(m)} for m in request.messages]
    if "cache_marks" not in request.without:
        for block in (system + _recurring(messages))[:MOST_BREAKPOINTS]:
            block.update(common.CACHE_CONTROL)
    body: Json = {"system": system, "messages": messages, "tools": tools}
    if tools and not request.may_call_tools:
        body["tool_choice"] = {"type": "none"}
    output: Json = common.present({"effort": request.effort})
    if request.json_schema:
        schema = anthropic.transform_schema(dict(request.json_schema))
        output["format"] = {"type": "json_schema", "schema": schema}
    return common.present(body | {"output_config": output or None})


def _recurring(messages: list[Json]) -> list[Json]:
    """Returns the blocks of a conversation that are worth a cache breakpoint, the best first."""
    blocks = [block for m in messages if m["role"] == "user" for block in m["content"]]
    recurring = [block for block in blocks if block["type"] == "text"][:-1]
    results = [block for block in blocks if block["type"] == "tool_result"]
    # The first part has its own, as the server looks back only 20 blocks from a breakpoint.
    return results[-1:] + recurring[-1:] + recurring[:1]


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
    blocks += common.text_blocks(message.parts)
    return blocks + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": dict(call.arguments)}
        for call in message.tool_calls
    ]


class _Answer(Answer):
    """Rebuilds the content blocks, which must go back unchanged with the results of tools."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Json] = {}
        self._texts: dict[int, list[str]] = {}
        self._counts: Json = {}
        self._ending: Json = {}
        self._stopped = False
        # Those of the passage that has just ended.
        self._links = ""

    def take(self, event: Json) -> None:
        match event["type"]:
            case "content_block_delta" if "text" in event["delta"]:
                text = event["delta"]["text"]
                self.said.append(self._with_links(text) if self._links else text)
                self._texts[event["index"]].append(text)
            case "content_block_delta":
                self._extend(self._blocks[event["index"]], event["delta"])
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                self._texts[event["index"]] = []
                if event["content_block"]["type"] == "server_tool_use":
                    self.said.append(self._with_links(PARAGRAPH_BREAK))
                    self.counted = True
            case "content_block_stop":
                cited = _citations(self._blocks[event["index"]])
                self._links += common.links((citation["url"], "") for citation in cited)
            case "message_start" | "message_delta":
                self._ending, self.counted = event.get("delta", {}), True
                self._counts |= common.present(event.get("message", event).get("usage") or {})
            case "message_stop":
                self._stopped = True
                self.said.append(self._with_links(""))
            case "error":
                raise refusal(200, event)

    def _with_links(self, text: str) -> str:
        """Puts the links after any closing marks, so that they land inside no quotation."""
        rest, links, self._links = text.lstrip(CLOSING_MARKS), self._links, ""
        return text.removesuffix(rest) + links + rest

    def _extend(self, block: Json, delta: Json) -> None:
        for name in delta.keys() & {"thinking", "signature", "partial_json"}:
            block[name] = block.get(name, "") + delta[name]
            self.hidden += 0 if name == "signature" else len(delta[name])
        if "citation" in delta:
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]

    def usage(self) -> Usage:
        count = self._counts.get
        read, written = count("cache_read_input_tokens", 0), count("cache_creation_input_tokens", 0)
        searches = count("server_tool_use", {}).get("web_search_requests", 0)
        total = count("input_tokens", 0) + read + written
        # They are reported only at the end, which may never come.
        searches = searches if self._ending else len(self._of("server_tool_use"))
        return Usage(total, count("output_tokens", 0), read, written, searches)

    def _of(self, kind: str) -> list[Json]:
        return [block for block in self._blocks.values() if block["type"] == kind]

    def reply(self) -> Reply | None:
        if not self._stopped:
            return None
        reason = self._ending.get("stop_reason")
        if reason == "refusal":
            details = self._ending.get("stop_details") or {}
            raise ProviderError("blocked", details.get("explanation") or "its safety rules")
        if reason == "schema_enforcement_failed":
            raise ProviderError("server", "its answer did not fit the schema")
        for index, block in self._blocks.items():
            if block["type"] == "text":
                block["text"] += "".join(self._texts[index])
            if "partial_json" in block:
                block["input"] = common.tool_call("", "", block.pop("partial_json")).arguments
        calls = tuple(ToolCall(b["id"], b["name"], b["input"]) for b in self._of("tool_use"))
        native = [b for b in self._blocks.values() if b["type"] != "text" or b["text"].strip()]
        return Reply(
            Message("assistant", tool_calls=calls, native=native),
            self.usage(),
            truncated=reason in CUT_SHORT,
            web_queries=tuple(b["input"].get("query", "") for b in self._of("server_tool_use")),
            web_results=self._pages(),
            paused=reason == "pause_turn",
        )

    def _pages(self) -> tuple[WebResult, ...]:
        # A failed search has an error object in place of its list.
        searches = [block["content"] for block in self._of("web_search_tool_result")]
        found = [hit for hits in searches if isinstance(hits, list) for hit in hits]
        found += [citation for block in self._of("text") for citation in _citations(block)]
        return tuple(
            WebResult(hit["url"], hit.get("title") or "", html.unescape(hit.get("cited_text", "")))
            for hit in found
        )


def _citations(block: Json) -> list[Json]:
    return [citation for citation in block.get("citations") or () if "url" in citation]
