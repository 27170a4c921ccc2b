"""Google's Gemini API, through generateContent."""

from collections.abc import AsyncGenerator
from contextlib import AbstractContextManager
from typing import Any

import aiohttp
from google import genai
from google.genai import errors, types

from councillib.providers import caching
from councillib.providers.adapters import common
from councillib.providers.adapters.common import Json
from councillib.providers.adapters.events import Answer, Piece
from councillib.providers.adapters.families import hosted_traits
from councillib.providers.adapters.transport import NO_KEY, Transport
from councillib.providers.contract import (
    Endpoint,
    Image,
    Message,
    ModelTraits,
    ProviderError,
    Reply,
    Request,
    ToolCall,
    Usage,
    WebResult,
)
from councillib.providers.failures import refusal

CUT_SHORT = ("MAX_TOKENS", "CONTINUATION")
FAULTS = ("MALFORMED", "MISSING", "UNEXPECTED", "OTHER")
# Left alone, the SDK stores requests, runs tools and pays for further calls by itself.
PLAIN: dict[str, Any] = {
    "store": False,
    "automatic_continuation": False,
    "automatic_function_calling": types.AutomaticFunctionCallingConfig(disable=True),
}


class GeminiProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        self._transport = Transport(endpoint)
        options = types.HttpOptions(
            base_url=self._transport.address,
            # Aliases such as gemini-flash-latest exist only here.
            api_version="v1beta",
            retry_options=types.HttpRetryOptions(attempts=1),
            httpx_async_client=self._transport.client,
        )
        self._client = genai.Client(api_key=NO_KEY, enterprise=False, http_options=options)
        self._models = self._client.aio.models

    def stream(self, request: Request) -> AsyncGenerator[Piece, None]:
        async def send() -> None:
            chunks = await self._models.generate_content_stream(
                model=request.model, contents="See the extra body.", config=_config(request)
            )
            # The request leaves at the first read.
            await anext(chunks, None)

        return self._transport.stream(send, _Answer(), _errors())

    async def traits(self, model: str) -> ModelTraits:
        return hosted_traits(model)

    async def list_models(self) -> list[str]:
        with _errors():
            return [
                model.name.removeprefix("models/")
                async for model in await self._models.list(config={"page_size": 1000})
                if model.name and "generateContent" in (model.supported_actions or ())
            ]

    async def draw(self, model: str, prompt: str) -> tuple[Image, Usage]:
        config = types.GenerateContentConfig(response_modalities=["IMAGE"], **PLAIN)
        answer = _Answer()
        with _errors():
            drawn = await self._models.generate_content(model=model, contents=prompt, config=config)
            answer.take(drawn.model_dump(by_alias=True, exclude_none=True))
        for part in answer.parts:
            if (blob := part.get("inlineData")) and blob.get("data") and not part.get("thought"):
                return Image(blob.get("mimeType") or "image/png", blob["data"]), answer.usage()
        raise ProviderError("blocked", "no picture came back: " + answer.ending)

    async def close(self) -> None:
        await self._transport.client.aclose()
        self._client.close()


def _errors() -> AbstractContextManager[None]:
    return common.translated(
        errors.APIError,
        lambda error: refusal(
            error.code or 200, error.details, getattr(error.response, "headers", None)
        ),
        aiohttp.ClientError,
    )


def _config(request: Request) -> types.GenerateContentConfig:
    functions = [
        types.FunctionDeclaration(
            name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
        )
        for tool in request.tools
    ]
    tools: list[Any] = [types.Tool(function_declarations=functions)] if functions else []
    tools += [types.Tool(google_search=types.GoogleSearch())] if request.may_search else []
    never = types.FunctionCallingConfig(mode=types.FunctionCallingConfigMode.NONE)
    tool_config = types.ToolConfig(
        function_calling_config=None if request.may_call_tools else never,
        # Required for search and functions in one call.
        include_server_side_tool_invocations=request.may_search or None,
    )
    thinking: Json = {"thinking_level": request.effort and request.effort.upper()}
    if caching.is_material(request.shared) and "thoughts" not in request.without:
        # Otherwise nothing comes until it has thought, and the other seats wait as long.
        thinking["include_thoughts"] = True
    # As `extra_body`, the SDK sends the conversation without walking through it first.
    contents = {"contents": [_content(message) for message in request.messages]}
    return types.GenerateContentConfig(
        http_options=types.HttpOptions(extra_body=contents),
        thinking_config=types.ThinkingConfig(**thinking) if any(thinking.values()) else None,
        system_instruction=request.whole_system or None,
        max_output_tokens=request.max_tokens,
        temperature=request.temperature,
        tools=tools or None,
        tool_config=tool_config if functions else None,
        response_mime_type="application/json" if request.json_schema else None,
        response_json_schema=request.json_schema,
        **PLAIN,
    )


def _content(message: Message) -> Json:
    role = "model" if message.role == "assistant" else "user"
    if message.native:
        return {"role": role, "parts": message.native}
    parts: list[Json] = []
    for result in message.tool_results:
        call = common.present({"id": result.call.id, "name": result.call.name})
        parts.append({"functionResponse": {**call, "response": {"output": result.text}}})
    for image in message.images:
        parts.append({"inlineData": {"mimeType": image.media_type, "data": common.encoded(image)}})
    parts += [{"text": message.text}] if message.text else []
    parts += [
        {"functionCall": {"name": call.name, "args": dict(call.arguments)}}
        for call in message.tool_calls
    ]
    return {"role": role, "parts": parts}


class _Answer(Answer):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[Json] = []
        self.ending = ""
        self._counts: Json = {}
        self._grounding: Json = {}

    def take(self, event: Json) -> None:
        if "error" in event:
            raise refusal(200, event)
        if "usageMetadata" in event:
            self._counts, self.counted = event["usageMetadata"], True
        if "promptFeedback" in event and (reason := event["promptFeedback"].get("blockReason")):
            raise ProviderError("blocked", reason)
        for candidate in event.get("candidates", ()):
            self._grounding = candidate.get("groundingMetadata") or self._grounding
            self.ending = candidate.get("finishReason") or self.ending
            for part in candidate.get("content", {}).get("parts", ()):
                self.parts.append(part)
                if "text" in part and not part.get("thought"):
                    self.said.append(part["text"])
                else:
                    self.hidden += len(str(part.get("text") or part.get("functionCall", "")))

    def _queries(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, self._grounding.get("webSearchQueries", ()))))

    def usage(self) -> Usage:
        count = self._counts.get
        return Usage(
            input=count("promptTokenCount", 0) + count("toolUsePromptTokenCount", 0),
            output=count("candidatesTokenCount", 0) + count("thoughtsTokenCount", 0),
            cache_read=count("cachedContentTokenCount", 0),
            web_searches=len(self._queries()) if self._grounding else 0,
        )

    def reply(self) -> Reply | None:
        if not self.ending:
            return None
        if self.ending not in ("STOP", *CUT_SHORT):
            raise ProviderError(
                "server" if self.ending.startswith(FAULTS) else "blocked", self.ending
            )
        uses = [part["functionCall"] for part in self.parts if "functionCall" in part]
        calls = tuple(ToolCall(u.get("id", ""), u["name"], u.get("args") or {}) for u in uses)
        native = [part for part in self.parts if any(part.values())]
        webs = [chunk.get("web", {}) for chunk in self._grounding.get("groundingChunks", ())]
        pages = [(web["uri"], web.get("title", "")) for web in webs if web.get("uri")]
        # After the answer, which Google's terms want shown with nothing put into it.
        self.said.append(common.links(pages))
        return Reply(
            Message("assistant", tool_calls=calls, native=native),
            self.usage(),
            truncated=self.ending in CUT_SHORT,
            web_queries=self._queries(),
            web_results=tuple(WebResult(url, title, may_fetch=False) for url, title in pages),
            search_suggestions=self._grounding.get("searchEntryPoint", {}).get(
                "renderedContent", ""
            ),
        )
