"""OpenAI's Responses API."""

import json
from collections.abc import AsyncGenerator, Iterator
from hashlib import sha256

import openai.resources.responses  # noqa: F401  (the SDK would import it at the first call)

from councillib.providers.adapters import common
from councillib.providers.adapters.common import PARAGRAPH_BREAK, SIGN_OF_LIFE, Json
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
    WebResult,
)
from councillib.providers.failures import refusal


class ResponsesProvider(OpenAIBase):
    async def stream(self, request: Request) -> AsyncGenerator[TextDelta | Usage | Reply, None]:
        with errors():
            async with self._client.responses.with_streaming_response.create(
                model=request.model, stream=True, store=False, extra_body=_body(request)
            ) as response:
                async for piece in common.read_events(response.http_response.aiter_bytes(), _read):
                    yield piece

    async def traits(self, model: str) -> ModelTraits:
        return hosted_traits(model)


def _read(event: Json) -> Iterator[str | Usage | Reply]:
    match event.get("type", "error"):
        case "response.output_text.delta":
            yield event["delta"]
        case "response.output_item.added" if event["item"]["type"] == "message":
            yield PARAGRAPH_BREAK
        case "response.completed" | "response.incomplete":
            # First, because a refusal is billed too.
            yield _usage(event["response"])
            yield _reply(event["response"])
        case "response.failed" | "error":
            raise refusal(200, event.get("response", {}).get("error") or event)
        case _:
            yield SIGN_OF_LIFE


def _body(request: Request) -> Json:
    tools: list[Json] = [
        {"type": "function", "strict": False, **vars(tool)} for tool in request.tools
    ]
    tools += [{"type": "web_search"}] if request.web_search else []
    body: Json = {
        "instructions": request.whole_system,
        "input": [item for message in request.messages for item in _items(message)],
        "max_output_tokens": request.max_tokens,
        "temperature": None if is_openai_reasoner(request.model) else request.temperature,
        # Routes a seat's calls to the machine that has its prompt cached.
        "prompt_cache_key": sha256(request.system.encode()).hexdigest()[:32],
        "tools": tools,
        "tool_choice": "none" if tools and not request.may_call_tools else None,
        # Nothing is stored there, so the reasoning behind a tool call must travel with us.
        "include": ["reasoning.encrypted_content"] if request.tools else None,
    }
    if request.json_schema:
        body["text"] = {"format": {"type": "json_schema", **output_format(request.json_schema)}}
    return common.present(body, request.without)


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


def _output(response: Json, kind: str) -> list[Json]:
    return [item for item in response.get("output") or () if item["type"] == kind]


def _usage(response: Json) -> Usage:
    searches = len(_output(response, "web_search_call"))
    return read_usage(response.get("usage") or {}, "input_tokens", "output_tokens", searches)


def _reply(response: Json) -> Reply:
    incomplete = (response.get("incomplete_details") or {}).get("reason")
    content = [part for item in _output(response, "message") for part in item["content"]]
    refusals = [part["refusal"] for part in content if part["type"] == "refusal"]
    if refusals or incomplete == "content_filter":
        raise ProviderError("blocked", " ".join(refusals) or "its content filter")
    calls = tuple(
        common.tool_call(item["call_id"], item["name"], item["arguments"])
        for item in _output(response, "function_call")
    )
    notes = [note for part in content for note in part.get("annotations") or () if "url" in note]
    actions = [item.get("action") or {} for item in _output(response, "web_search_call")]
    return Reply(
        Message("assistant", tool_calls=calls, native=response["output"] if calls else None),
        _usage(response),
        truncated=incomplete is not None,
        web_queries=tuple(action["query"] for action in actions if action.get("query")),
        web_results=tuple(WebResult(note["url"], note.get("title") or "") for note in notes),
    )
