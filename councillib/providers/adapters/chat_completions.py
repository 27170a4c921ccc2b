"""Chat Completions, as OpenRouter, vLLM, LM Studio and others speak it."""

import json
from collections.abc import AsyncGenerator, Awaitable

import openai.resources.chat  # noqa: F401  (the SDK would import it at the first call)

from councillib.providers import caching
from councillib.providers.adapters import common
from councillib.providers.adapters.common import Json
from councillib.providers.adapters.events import Answer, Piece
from councillib.providers.adapters.families import (
    hosted_traits,
    is_openai_reasoner,
    takes_breakpoints,
)
from councillib.providers.adapters.openai_base import errors, output_format, read_usage
from councillib.providers.adapters.openai_responses import ResponsesProvider
from councillib.providers.contract import (
    Endpoint,
    Message,
    ModelTraits,
    ProviderError,
    Reply,
    Request,
    Usage,
    WebResult,
)
from councillib.providers.failures import refusal

INTERRUPTED = ("insufficient_system_resource", "aborted", "abort")
REASONING_TEXTS = ("reasoning_content", "reasoning")
# The fields of a reasoning detail that arrive in pieces.
DETAIL_TEXTS = ("text", "summary")


class CompatibleProvider(ResponsesProvider):
    """Speaks Responses where that is chosen, or a model takes tools in no other way."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._responses = endpoint.responses

    def stream(self, request: Request) -> AsyncGenerator[Piece, None]:
        if self._responses or (request.tools and "chat_tools" in request.without):
            return super().stream(request)

        def send() -> Awaitable[object]:
            return self._client.chat.completions.with_raw_response.create(
                model=request.model, messages=[], stream=True, extra_body=_body(request)
            )

        return self._transport.stream(send, _Answer(), errors())

    async def traits(self, model: str) -> ModelTraits:
        return hosted_traits(model, first_party=False)


def _body(request: Request) -> Json:
    reasoner = is_openai_reasoner(request.model)
    # Most servers know only the older name, and OpenAI's newer models refuse it.
    renamed = reasoner != ("limit_name" in request.without)
    mark = _cache_mark(request)
    parts = [block | mark for block in common.text_blocks((request.shared, request.system))]
    system = [{"role": "system", "content": parts if mark else request.whole_system}]
    messages = [item for message in request.messages for item in _items(message, request)]
    body: Json = {
        "messages": system + messages if parts else messages,
        "max_completion_tokens" if renamed else "max_tokens": request.max_tokens,
        "temperature": None if reasoner else request.temperature,
        "reasoning_effort": request.effort,
        "stream_options": {"include_usage": True},
        "tools": [{"type": "function", "function": vars(tool)} for tool in request.tools],
        "tool_choice": "none" if request.tools and not request.may_call_tools else None,
    }
    if mark is common.CACHE_BREAKPOINT and not request.tools:
        body["prompt_cache_options"] = {"mode": "explicit"}
    if request.json_schema:
        schema = output_format(request.json_schema)
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return common.present(body, request.without)


def _cache_mark(request: Request) -> Json:
    """Returns what Claude and current GPT models need, through any gateway, to cache at all."""
    if "cache_marks" in request.without or not caching.is_cacheable(request.whole_system):
        return {}
    if "claude" in request.model:
        return common.CACHE_CONTROL
    marked = "gpt-" in request.model and takes_breakpoints(request.model)
    return common.CACHE_BREAKPOINT if marked else {}


def _items(message: Message, request: Request) -> list[Json]:
    results: list[Json] = [
        {"role": "tool", "tool_call_id": result.call.id, "content": result.text}
        for result in message.tool_results
    ]
    pictures = [
        {"type": "image_url", "image_url": {"url": common.data_url(image)}}
        for image in message.images
    ]
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for call in message.tool_calls
    ]
    content = [*pictures, {"type": "text", "text": message.text}] if pictures else message.text
    said = common.present({"content": content, "tool_calls": calls})
    if message.native and "reasoning_fields" not in request.without:
        said |= message.native["reasoning"]
        for call, extra in zip(calls, message.native["calls"], strict=True):
            call.update(extra)
    return results + ([{"role": message.role, **said}] if said else [])


class _Answer(Answer):
    """Keeps the reasoning too, which many servers want back with the result of a tool."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: Json = {}
        self._ending = self._refusal = ""
        self._calls: dict[object, dict[str, str]] = {}
        self._call_extras: dict[object, Json] = {}
        self._reasoning: Json = {}
        self._cited: list[Json] = []

    def take(self, event: Json) -> None:
        if event.get("error"):
            raise refusal(200, event)
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            if isinstance(text := delta.get("content"), str):
                self.said.append(text)
            if len(delta) > 1 or not isinstance(text, str):
                self._take_the_rest(delta)
            self._ending = choice.get("finish_reason") or self._ending
        if counts := event.get("usage") or ("x_groq" in event and event["x_groq"].get("usage")):
            self._counts, self.counted = counts, True

    def _take_the_rest(self, delta: Json) -> None:
        self._refusal += delta.get("refusal") or ""
        for part in delta["content"] if isinstance(delta.get("content"), list) else ():
            self.said.append(part.get("text") or "")
            self.hidden += sum(len(piece.get("text", "")) for piece in part.get("thinking", ()))
        for piece in delta.get("tool_calls") or ():
            self._extend_call(piece)
        self._cited += [n["url_citation"] for n in delta.get("annotations") or () if _is_link(n)]
        # Some servers send the same reasoning in two fields.
        sizes = [self._extend_detail(detail) for detail in delta.get("reasoning_details") or ()]
        for name in REASONING_TEXTS:
            if isinstance(thought := delta.get(name), str):
                self._reasoning[name] = self._reasoning.get(name, "") + thought
                sizes.append(len(thought))
        self.hidden += max(sizes, default=0)

    def _extend_detail(self, piece: Json) -> int:
        """Joins the pieces of one reasoning detail, and returns how much text this one added."""
        details = self._reasoning.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        if "data" in piece or any(piece.get(k) != last.get(k) for k in ("type", "index")):
            details.append(last := {})
        for name, value in piece.items():
            joined = name in DETAIL_TEXTS and value
            last[name] = (last.get(name) or "") + value if joined else last.get(name) or value
        return sum(len(piece.get(name) or "") for name in DETAIL_TEXTS)

    def _extend_call(self, piece: Json) -> None:
        key = piece.get("index", piece.get("id"))
        blank = {"call_id": f"call_{len(self._calls)}", "name": "", "arguments": ""}
        call, function = self._calls.setdefault(key, blank), piece.get("function") or {}
        call["call_id"] = piece.get("id") or call["call_id"]
        call["name"] = function.get("name") or call["name"]
        call["arguments"] += function.get("arguments") or ""
        self.hidden += len(function.get("arguments") or "")
        # Gemini's thought signature travels here.
        if piece.get("extra_content"):
            self._call_extras[key] = {"extra_content": piece["extra_content"]}

    def usage(self) -> Usage:
        return read_usage(self._counts, "prompt_tokens", "completion_tokens")

    def reply(self) -> Reply | None:
        # A proxy may also write `[DONE]` after an answer that broke off, but then has no counts.
        if not self._ending and not (self.done and self._counts):
            return None
        if self._refusal or self._ending == "content_filter":
            raise ProviderError("blocked", self._refusal or "its content filter")
        if self._ending == "error":
            raise ProviderError("server", "the answer ended in an error")
        if self._ending in INTERRUPTED:
            raise ProviderError("cut", f"it stopped with {self._ending}")
        calls = tuple(common.tool_call(**call) for call in self._calls.values())
        extras = [self._call_extras.get(key, {}) for key in self._calls]
        native = {"reasoning": self._reasoning, "calls": extras}
        return Reply(
            Message("assistant", tool_calls=calls, native=native),
            self.usage(),
            truncated=self._ending in ("length", "model_length"),
            web_results=tuple(
                WebResult(page["url"], page.get("title") or "", page.get("content") or "")
                for page in self._cited
            ),
        )


def _is_link(note: Json) -> bool:
    return "url" in (note.get("url_citation") or ())
