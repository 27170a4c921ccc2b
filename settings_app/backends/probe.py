"""Asks a self-hosted server for its chat models."""

import re

from councillib.errors import CouncilError
from councillib.logs import redact
from councillib.providers import lookup
from councillib.providers.contract import Endpoint

_NOT_FOR_CHAT = re.compile(
    r"embed|bert|bge-|minilm|rerank|whisper|tts|dall-e|moderation", re.IGNORECASE
)


def chat_models(endpoint: Endpoint) -> list[str]:
    from http.client import HTTPException
    from urllib.error import HTTPError

    place = f"{endpoint.name} at {redact(endpoint.base_url)}"
    try:
        names = _ollama(endpoint) if endpoint.protocol == "ollama" else _compatible(endpoint)
        return [name for name in names if not _NOT_FOR_CHAT.search(name)]
    except HTTPError as error:
        error.close()
        raise CouncilError(
            f"{place} would not list its models (HTTP {error.code}). Check its key and address."
        ) from error
    except (OSError, HTTPException) as error:
        raise CouncilError(f"Cannot reach {place}. Start it, or check its address.") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CouncilError(f"{place} gave no list of models. Check its address.") from error


def _ollama(endpoint: Endpoint) -> list[str]:
    return [
        model.get("model") or model["name"]
        for model in _get(endpoint, "/api/tags", "models", timeout=2)
        # Ollama also lists models that it forwards to its cloud, which nobody should get unasked.
        if not model.get("remote_host") and not _NOT_FOR_CHAT.search(str(model.get("details")))
    ]


def _compatible(endpoint: Endpoint) -> list[str]:
    return [model["id"] for model in _get(endpoint, "/models", "data", timeout=10)]


def _get(endpoint: Endpoint, path: str, field: str, timeout: float) -> list[dict[str, str]]:
    return list(lookup.ask(endpoint, path, timeout)[field] or [])
