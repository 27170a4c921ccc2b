"""Chat Completions, as OpenRouter, vLLM, LM Studio and others speak it."""

import json
from collections.abc import AsyncGenerator

import openai.resources.chat  # noqa: F401  (the SDK would import it at the first call)

from councillib.providers.adapters import common
from councillib.providers.adapters.common import Json
from councillib.providers.adapters.families import hosted_traits, is_openai_reasoner
from councillib.providers.adapters.openai_base import (
    OpenAIBase,
    errors,
    output_format,
    read_usage,
)
from councillib.providers.contract import (
    Message,
    ModelTraits,
    ProviderError,
    Reply,
    Request,
    TextDelta,
    Usage,
)
from councillib.providers.failures import refusal


class ChatProvider(OpenAIBase):
    async def stream(self, request: Request) -> AsyncGenerator[TextDelta | Usage | Reply, None]:
        answer = _Answer()
        with errors():
            async with self._client.chat.completions.with_streaming_response.create(
                model=request.model, messages=[], stream=True, extra_body=_body(request)
            ) as response:
                body = response.http_response.aiter_bytes()
                async for piece in common.read_events(body, answer.take):
                    yield piece
            # The usage follows the finish reason, so only now is the reply whole.
            if answer.ending:
                yield answer.reply()

    async def traits(self, model: str) -> ModelTraits:
        return hosted_traits(model, first_party=False)


def _body(request: Request) -> Json:
    reasoner = is_openai_reasoner(request.model)
    # Most servers know only the older name, and OpenAI's newer models refuse it.
    renamed = reasoner or "max_tokens" in request.without
    system = [{"role": "system", "content": request.whole_system}] if request.whole_system else []
    body: Json = {
        "messages": system + [item for message in request.messages for item in _items(message)],
        "max_completion_tokens" if renamed else "max_tokens": request.max_tokens,
        "temperature": None if reasoner else request.temperature,
        "stream_options": {"include_usage": True},
        "tools": [{"type": "function", "function": vars(tool)} for tool in request.tools],
        "tool_choice": "none" if request.tools and not request.may_call_tools else None,
    }
    if request.json_schema:
        schema = output_format(request.json_schema)
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return common.present(body, request.without)


def _items(message: Message) -> list[Json]:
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
    return results + ([{"role": message.role, **said}] if said else [])


class _Answer:
    def __init__(self) -> None:
        self.usage = Usage(cost=None)
        self.ending: str | None = None
        self._refusal = ""
        self._calls: dict[object, dict[str, str]] = {}

    def take(self, event: Json) -> list[str | Usage]:
        if event.get("error"):
            error = event["error"]
            code = error.get("code") if isinstance(error, dict) else None
            raise refusal(code if isinstance(code, int) else 200, error)
        if event.get("usage"):
            self.usage = read_usage(event["usage"], "prompt_tokens", "completion_tokens")
        choice = (event.get("choices") or [{}])[0]
        delta = choice.get("delta") or {}
        self.ending = choice.get("finish_reason") or self.ending
        self._refusal += delta.get("refusal") or ""
        for piece in delta.get("tool_calls") or ():
            self._extend_call(piece)
        text = delta.get("content") or ""
        return [text, self.usage] if event.get("usage") else [text]

    def _extend_call(self, piece: Json) -> None:
        blank = {"call_id": f"call_{len(self._calls)}", "name": "", "arguments": ""}
        call = self._calls.setdefault(piece.get("index", piece.get("id")), blank)
        function = piece.get("function") or {}
        call["call_id"] = piece.get("id") or call["call_id"]
        call["name"] = function.get("name") or call["name"]
        call["arguments"] += function.get("arguments") or ""

    def reply(self) -> Reply:
        if self._refusal or self.ending == "content_filter":
            raise ProviderError("blocked", self._refusal or "its content filter")
        if self.ending == "error":
            raise ProviderError("server", "the answer ended in an error")
        calls = tuple(common.tool_call(**call) for call in self._calls.values())
        return Reply(Message("assistant", tool_calls=calls), self.usage, self.ending == "length")
