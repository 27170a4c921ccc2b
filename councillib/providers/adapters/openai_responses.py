"""OpenAI's Responses API."""

import json
from collections.abc import AsyncGenerator, Awaitable
from hashlib import sha256

import openai.resources.responses  # noqa: F401  (the SDK would import it at the first call)

from councillib.providers.adapters import common
from councillib.providers.adapters.common import PARAGRAPH_BREAK, Json
from councillib.providers.adapters.events import Answer, Piece
from councillib.providers.adapters.families import (
    hosted_traits,
    is_openai_reasoner,
    takes_breakpoints,
)
from councillib.providers.adapters.openai_base import OpenAIBase, errors, output_format, read_usage
from councillib.providers.contract import (
    Message,
    ModelTraits,
    ProviderError,
    Reply,
    Request,
    Usage,
    WebResult,
)
from councillib.providers.defaults import MOST_SEARCHES
from councillib.providers.failures import refusal

SEARCH_RESULTS = ["web_search_call.action.sources", "web_search_call.results"]


class ResponsesProvider(OpenAIBase):
    def stream(self, request: Request) -> AsyncGenerator[Piece, None]:
        def send() -> Awaitable[object]:
            return self._client.responses.with_raw_response.create(
                model=request.model, stream=True, store=False, extra_body=_body(request)
            )

        return self._transport.stream(send, _Answer(), errors())

    async def traits(self, model: str) -> ModelTraits:
        return hosted_traits(model)


def _body(request: Request) -> Json:
    tools: list[Json] = [
        {"type": "function", "strict": False, **vars(tool)} for tool in request.tools
    ]
    tools += [{"type": "web_search"}] if request.web_search else []
    # Nothing is stored there, so the reasoning behind a tool call must travel with us.
    include = ["reasoning.encrypted_content"] if request.tools else []
    include += SEARCH_RESULTS if request.web_search else []
    marked = takes_breakpoints(request.model) and "cache_marks" not in request.without
    body: Json = {
        "input": _input(request, marked=marked),
        "max_output_tokens": request.max_tokens,
        "temperature": None if is_openai_reasoner(request.model) else request.temperature,
        "reasoning": {"effort": request.effort} if request.effort else None,
        # Routes calls that begin alike to the machine that has their beginning cached.
        "prompt_cache_key": sha256((request.shared or request.system).encode()).hexdigest()[:32],
        # Left alone it bills for caching the whole prompt, which only a tool's next call reads.
        "prompt_cache_options": {"mode": "explicit"} if marked and not request.tools else None,
        "tools": tools,
        "tool_choice": "none" if tools and not request.may_call_tools else None,
        "max_tool_calls": MOST_SEARCHES if request.web_search else None,
        "include": [name for name in include if name not in request.without],
    }
    if request.json_schema:
        body["text"] = {"format": {"type": "json_schema", **output_format(request.json_schema)}}
    return common.present(body, request.without)


def _input(request: Request, *, marked: bool) -> list[Json]:
    """Puts the system text in a message, since `instructions` come last and are never cached."""
    mark = common.CACHE_BREAKPOINT if marked else {}
    blocks = common.text_blocks((request.shared, request.system), "input_text")
    content = [block | mark for block in blocks]
    # Other makers' models may know no developer.
    role = "developer" if is_openai_reasoner(request.model) else "system"
    items = [item for message in request.messages for item in _items(message)]
    return [{"role": role, "content": content}, *items] if content else items


def _items(message: Message) -> list[Json]:
    if message.native:
        return list(message.native)
    items: list[Json] = [
        {"type": "function_call_output", "call_id": result.call.id, "output": result.text}
        for result in message.tool_results
    ]
    if message.images:
        content = [{"type": "input_image", "image_url": common.data_url(i)} for i in message.images]
        content.append({"type": "input_text", "text": message.text})
        items.append({"role": message.role, "content": content})
    elif message.text:
        items.append({"role": message.role, "content": message.text})
    for call in message.tool_calls:
        use = {"call_id": call.id, "name": call.name, "arguments": json.dumps(call.arguments)}
        items.append({"type": "function_call", **use})
    return items


class _Answer(Answer):
    def __init__(self) -> None:
        super().__init__()
        self._response: Json = {}
        self._searches_begun = 0

    def take(self, event: Json) -> None:
        match event.get("type", "error"):
            case "response.output_text.delta":
                self.said.append(event["delta"])
            case "response.output_item.added":
                self._begin(event["item"]["type"])
            case "response.completed" | "response.incomplete":
                self._response, self.counted = event["response"], True
            case "response.failed" | "error":
                self._response = event.get("response", {})
                self.counted = bool(self._response.get("usage"))
                raise refusal(200, self._response.get("error") or event)
            case _ if isinstance(event.get("delta"), str):
                self.hidden += len(event["delta"])

    def _begin(self, kind: str) -> None:
        # The model is at work, and billing, though it may show none of its reasoning.
        self.hidden += 1
        if kind == "message":
            self.said.append(PARAGRAPH_BREAK)
        elif kind == "web_search_call":
            self._searches_begun, self.counted = self._searches_begun + 1, True

    def _output(self, kind: str) -> list[Json]:
        return [item for item in self._response.get("output") or () if item["type"] == kind]

    def _searches(self) -> list[Json]:
        """Returns the searches, without the free steps that only open or scan a page."""
        actions = [item.get("action") or {} for item in self._output("web_search_call")]
        return [action for action in actions if action.get("type", "search") == "search"]

    def usage(self) -> Usage:
        searches = len(self._searches()) if self._response else self._searches_begun
        counts = self._response.get("usage") or {}
        return read_usage(counts, "input_tokens", "output_tokens", searches)

    def reply(self) -> Reply | None:
        if not self._response:
            return None
        incomplete = (self._response.get("incomplete_details") or {}).get("reason")
        content = [part for item in self._output("message") for part in item["content"]]
        refusals = [part["refusal"] for part in content if part["type"] == "refusal"]
        if refusals or incomplete == "content_filter":
            raise ProviderError("blocked", " ".join(refusals) or "its content filter")
        calls = tuple(
            common.tool_call(item["call_id"], item["name"], item["arguments"])
            for item in self._output("function_call")
        )
        cited = [n for part in content for n in part.get("annotations") or () if "url" in n]
        # The model usually writes its links into the text.
        text = "".join(part.get("text", "") for part in content)
        self.said.append(common.links((n["url"], "") for n in cited if n["url"] not in text))
        queries = [q for s in self._searches() for q in s.get("queries") or [s.get("query")]]
        return Reply(
            Message("assistant", tool_calls=calls, native=self._response.get("output")),
            self.usage(),
            truncated=incomplete is not None,
            web_queries=tuple(filter(None, queries)),
            web_results=self._pages(cited),
        )

    def _pages(self, cited: list[Json]) -> tuple[WebResult, ...]:
        found = list(cited)
        for item in self._output("web_search_call"):
            action = item.get("action") or {}
            found += [*(item.get("results") or ()), *(action.get("sources") or ()), action]
        return tuple(
            WebResult(page["url"], page.get("title") or "", page.get("snippet") or "")
            for page in found
            if page.get("url")
        )
