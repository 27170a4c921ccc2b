"""Google's Gemini API, through generateContent."""

from collections.abc import AsyncGenerator
from contextlib import AbstractContextManager, aclosing
from typing import Any, cast

import aiohttp
from google import genai
from google.genai import errors, types

from councillib.providers.adapters import common
from councillib.providers.adapters.families import hosted_traits
from councillib.providers.contract import (
    Endpoint,
    Image,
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

ADDRESS = "https://generativelanguage.googleapis.com"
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
        address, headers = common.login(endpoint)
        options = types.HttpOptions(
            base_url=address or ADDRESS,
            headers=headers,
            # Aliases such as gemini-flash-latest exist only here.
            api_version="v1beta",
            retry_options=types.HttpRetryOptions(attempts=1),
            # A redirect would carry the key to wherever it points.
            async_client_args={"allow_redirects": False},
        )
        key = endpoint.api_key or "no-key"
        self._client = genai.Client(api_key=key, enterprise=False, http_options=options)
        self._models = self._client.aio.models

    async def stream(self, request: Request) -> AsyncGenerator[TextDelta | Usage | Reply, None]:
        answer = _Answer()
        with _errors():
            contents: Any = [_content(message) for message in request.messages]
            chunks = await self._models.generate_content_stream(
                model=request.model, contents=contents, config=_config(request)
            )
            async with aclosing(cast(AsyncGenerator[types.GenerateContentResponse], chunks)):
                async for chunk in chunks:
                    yield TextDelta(answer.take(chunk))
                    if chunk.usage_metadata:
                        yield answer.usage()
            if answer.ending:
                yield answer.reply()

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
            answer.take(
                await self._models.generate_content(model=model, contents=prompt, config=config)
            )
        for part in answer.parts:
            if (blob := part.inline_data) and blob.data and not part.thought:
                return Image(blob.mime_type or "image/png", blob.data), answer.usage()
        raise ProviderError("blocked", f"no picture came back: {answer.ending}")

    async def close(self) -> None:
        await self._client.aio.aclose()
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
    tools += [types.Tool(google_search=types.GoogleSearch())] if request.web_search else []
    never = types.FunctionCallingConfig(mode=types.FunctionCallingConfigMode.NONE)
    tool_config = types.ToolConfig(
        function_calling_config=None if request.may_call_tools else never,
        # Required for search and functions in one call.
        include_server_side_tool_invocations=request.web_search or None,
    )
    return types.GenerateContentConfig(
        system_instruction=request.whole_system or None,
        max_output_tokens=request.max_tokens,
        temperature=request.temperature,
        tools=tools or None,
        tool_config=tool_config if functions else None,
        response_mime_type="application/json" if request.json_schema else None,
        response_json_schema=request.json_schema,
        **PLAIN,
    )


def _content(message: Message) -> types.Content:
    role = "model" if message.role == "assistant" else "user"
    if message.native:
        return types.Content(role=role, parts=message.native)
    parts = [
        types.Part(
            function_response=types.FunctionResponse(
                id=result.call.id or None, name=result.call.name, response={"output": result.text}
            )
        )
        for result in message.tool_results
    ]
    parts += [types.Part.from_bytes(data=i.data, mime_type=i.media_type) for i in message.images]
    parts += [types.Part(text=message.text)] if message.text else []
    parts += [
        types.Part.from_function_call(name=call.name, args=dict(call.arguments))
        for call in message.tool_calls
    ]
    return types.Content(role=role, parts=parts)


class _Answer:
    def __init__(self) -> None:
        self.parts: list[types.Part] = []
        self.ending = ""
        self._counts = types.GenerateContentResponseUsageMetadata()
        self._grounding = types.GroundingMetadata()

    def take(self, chunk: types.GenerateContentResponse) -> str:
        self._counts = chunk.usage_metadata or self._counts
        if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
            raise ProviderError("blocked", chunk.prompt_feedback.block_reason.value)
        if not chunk.candidates:
            return ""
        candidate = chunk.candidates[0]
        self._grounding = candidate.grounding_metadata or self._grounding
        self.ending = candidate.finish_reason.value if candidate.finish_reason else self.ending
        parts = (candidate.content and candidate.content.parts) or []
        self.parts += [part for part in parts if part.text != "" or part.thought_signature]
        return "".join(part.text for part in parts if part.text and not part.thought)

    def usage(self) -> Usage:
        counts = self._counts
        return Usage(
            input=(counts.prompt_token_count or 0) + (counts.tool_use_prompt_token_count or 0),
            output=(counts.candidates_token_count or 0) + (counts.thoughts_token_count or 0),
            cache_read=counts.cached_content_token_count or 0,
            web_searches=len(self._grounding.web_search_queries or ()),
        )

    def reply(self) -> Reply:
        if self.ending not in ("STOP", *CUT_SHORT):
            raise ProviderError(
                "server" if self.ending.startswith(FAULTS) else "blocked", self.ending
            )
        uses = [part.function_call for part in self.parts if part.function_call]
        calls = tuple(ToolCall(use.id or "", use.name or "", use.args or {}) for use in uses)
        pages = [chunk.web for chunk in self._grounding.grounding_chunks or () if chunk.web]
        return Reply(
            Message("assistant", tool_calls=calls, native=self.parts if calls else None),
            self.usage(),
            truncated=self.ending in CUT_SHORT,
            web_queries=tuple(self._grounding.web_search_queries or ()),
            web_results=tuple(WebResult(page.uri, page.title or "") for page in pages if page.uri),
        )
