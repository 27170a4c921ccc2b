"""What OpenAI's two protocols share: the client, model listing, pictures and schemas."""

import base64
from collections.abc import Mapping
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import Any

import aiohttp
import openai

from councillib.providers.adapters import common
from councillib.providers.adapters.common import Json
from councillib.providers.adapters.transport import NO_KEY, Transport
from councillib.providers.contract import Endpoint, Image, ProviderError, Usage
from councillib.providers.failures import refusal


class OpenAIBase:
    def __init__(self, endpoint: Endpoint) -> None:
        self._transport = Transport(endpoint)
        self._client = openai.AsyncOpenAI(
            api_key=NO_KEY,
            base_url=self._transport.address,
            max_retries=0,
            http_client=self._transport.client,
        )

    async def list_models(self) -> list[str]:
        with errors():
            return [model.id async for model in self._client.models.list()]

    async def draw(self, model: str, prompt: str) -> tuple[Image, Usage]:
        with errors():
            drawn = await self._client.images.generate(model=model, prompt=prompt, size="1536x1024")
            if not drawn.data or not drawn.data[0].b64_json:
                raise ProviderError("blocked", "no picture came back")
            data = base64.b64decode(drawn.data[0].b64_json)
        counts = drawn.usage
        usage = Usage(counts.input_tokens, counts.output_tokens) if counts else Usage()
        return Image(f"image/{drawn.output_format or 'png'}", data), usage

    async def close(self) -> None:
        await self._client.close()


def errors() -> AbstractContextManager[None]:
    return common.translated(
        openai.APIStatusError,
        lambda error: refusal(error.status_code, error.body, error.response.headers),
        openai.APIError,
        aiohttp.ClientError,
    )


def read_usage(counts: Json, input_name: str, output_name: str, web_searches: int = 0) -> Usage:
    cached = counts.get(f"{input_name}_details") or {}
    return Usage(
        counts.get(input_name) or 0,
        counts.get(output_name) or 0,
        cached.get("cached_tokens") or 0,
        cached.get("cache_write_tokens") or 0,
        web_searches,
        _reported_cost(counts),
    )


def _reported_cost(counts: Json) -> Decimal | None:
    sums = [counts.get("cost")]
    if counts.get("is_byok"):
        # With the user's own key for the model's maker, `cost` is only OpenRouter's fee.
        sums.append((counts.get("cost_details") or {}).get("upstream_inference_cost"))
    if not all(isinstance(dollars, int | float) for dollars in sums):
        return None
    return sum((Decimal(str(dollars)) for dollars in sums), Decimal(0))


def output_format(schema: Mapping[str, Any]) -> Json:
    return {"name": "answer", "strict": True, "schema": _strict(schema)}


def _strict(schema: Mapping[str, Any]) -> Json:
    """Closes every object, requires every property and drops defaults, as strict mode wants."""
    strict = {name: value for name, value in schema.items() if name != "default"}
    for name in strict.keys() & {"properties", "$defs"}:
        strict[name] = {key: _strict(child) for key, child in strict[name].items()}
    for name in strict.keys() & {"anyOf", "allOf"}:
        strict[name] = [_strict(child) for child in strict[name]]
    if "items" in strict:
        strict["items"] = _strict(strict["items"])
    if "properties" in strict:
        strict |= {"additionalProperties": False, "required": list(strict["properties"])}
    return strict
