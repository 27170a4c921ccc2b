"""Parameters that a call can do without, for models that turn out to refuse them."""

import json
import re
from dataclasses import replace

from councillib.providers.contract import ProviderError, Request

_MENTIONS = {
    "temperature": r"temperature",
    "json_schema": r"schema|response_format|output_config|structured output|json mode",
    "stream_options": r"stream_options|include_usage",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "prompt_cache_key": r"prompt_cache_key",
    "include": r"encrypted.content",
}


def refused_parameter(request: Request, error: ProviderError) -> str | None:
    # Some servers call it too long when only the room asked for the answer does not fit.
    if error.kind not in ("rejected", "too_long"):
        return None
    unsent = {name for name in ("temperature", "json_schema") if getattr(request, name) is None}
    for name, words in _MENTIONS.items():
        if name not in request.without | unsent and re.search(words, str(error), re.IGNORECASE):
            return name
    return None


def refused_tools(request: Request, error: ProviderError) -> bool:
    """Tools are never just left out: the answer would pass for one that had read the sources."""
    mentioned = re.search(r"support\w* tool|tool (use|choice|call\w*)", str(error), re.IGNORECASE)
    return bool(request.tools and mentioned) and error.kind in ("rejected", "unknown_model")


def leave_out(request: Request, names: frozenset[str]) -> Request:
    request = replace(request, without=names)
    if "temperature" in names:
        request = replace(request, temperature=None)
    if "json_schema" in names and request.json_schema:
        wish = f"Answer only with JSON that fits this schema: {json.dumps(request.json_schema)}"
        request = replace(request, json_schema=None, system=f"{request.system}\n\n{wish}")
    return request
