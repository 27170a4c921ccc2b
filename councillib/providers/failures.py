"""Sorts the providers' many errors into a few kinds, and words them for people."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from councillib.providers.contract import Endpoint, ErrorKind, ProviderError
from councillib.text import printable

LONGEST_DETAIL = 400
MODELS_OFFERED = 8

# Statuses alone mislead: Google's bad key is a 400, and an empty account is a 400, 402 or 429.
_BY_WORDS: tuple[tuple[ErrorKind, str], ...] = (
    # The model wrote a broken tool call, and may do better at the next try.
    ("server", r"tool_use_failed"),
    ("bad_key", r"API_KEY_INVALID|invalid_api_key|authentication_error"),
    # Larger than a whole minute's allowance, so no wait will help.
    ("too_long", r"Request too large"),
    (
        "no_credit",
        r"insufficient_quota|credit.balance|spend.limit|usage.limit|billing_error|PerDay|per day",
    ),
    ("rate_limited", r"rate_limit|slow_down"),
    (
        "too_long",
        r"context.(length|window|size|limit)|prompt is too long|input token count"
        r"|request_too_large|\bn_ctx",
    ),
    ("unknown_model", r"model_not_found|not a valid model"),
    ("blocked", r"(content|bio|cyber|misalignment)_policy|moderation_blocked"),
    ("rejected", r'"code": "(invalid_prompt|data_residency|\w*image)'),
)
_WAIT = re.compile(r'(?:retryDelay": "|(?:try again|retry) in )((?:[\d.]+(?:ms|[hms]))+)', re.I)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600}
# As Anthropic and Google name it.
_ALLOWANCE = re.compile(
    r'([\d,]*\d) input tokens per minute|InputTokens\w*PerMinute[^\]]*?"quotaValue": "(\d+)"'
)
_BY_STATUS: dict[int, ErrorKind] = {
    401: "bad_key",
    402: "no_credit",
    404: "unknown_model",
    408: "server",
    409: "server",
    413: "too_long",
    429: "rate_limited",
}
_WORDING: dict[ErrorKind, tuple[str, str]] = {
    "bad_key": ("{name} refused the API key", "Check it, or save a new one in Settings."),
    "no_credit": ("{name} has no credit or quota left for this key", "Add some, then retry."),
    "unknown_model": ("{name} has no model called {model}", "Check its name and the address."),
    "too_long": (
        "The prompt is too long for {model} on {name}",
        "Use less source material, or a model with a larger context.",
    ),
    "rejected": ("{name} rejected the request", "Check its settings, or use another model."),
    "no_tools": ("{model} on {name} cannot use tools", "Use a model that can."),
    "blocked": ("{name} declined to answer", "Reword the question, or use another model."),
    "empty": ("{model} on {name} gave an empty answer", "Retry, or use another model."),
    "unreachable": ("Could not reach {name}", "Check the network and the backend's address."),
    "rate_limited": (
        "{name} is limiting the rate of calls",
        "Retry later, seat fewer councilors on it, or move to a plan with higher limits.",
    ),
    "server": ("{name} had an internal error", "Retry in a while."),
    "cut": ("The answer from {name} broke off", "Retry in a while."),
    "stalled": ("{name} went silent", "Retry, or raise COUNCIL_IDLE_TIMEOUT."),
    "overdue": (
        "{name} took too long to finish",
        "Use a faster model, or raise COUNCIL_IDLE_TIMEOUT.",
    ),
}
_OLLAMA_REMEDIES: dict[ErrorKind, str] = {
    "unreachable": "Start it with `ollama serve`, or correct OLLAMA_HOST.",
    "unknown_model": "Fetch it with `ollama pull {model}`.",
}


def refusal(status: int, body: Any, headers: Mapping[str, str] | None = None) -> ProviderError:
    """Sorts an HTTP error, or an error event in a stream, whose status is 200."""
    if 300 <= status < 400:
        return ProviderError("rejected", "it redirects elsewhere; configure the final address")
    body = _parsed(body)
    text = json.dumps(body, default=str)
    if status == 200 and (inner := re.search(r'"(?:status_)?code": ([45]\d\d)\b', text)):
        status = int(inner[1])
    by_status = _BY_STATUS.get(status, "rejected" if 400 <= status < 500 else "server")
    allowance = _ALLOWANCE.search(text)
    return ProviderError(
        next((kind for kind, words in _BY_WORDS if re.search(words, text)), by_status),
        _message(body) or f"status {status}",
        retry_after=_wait((headers or {}).get("retry-after", ""), text),
        refused=True,
        allowance=int(allowance[allowance.lastindex or 0].replace(",", "")) if allowance else None,
    )


def _parsed(body: Any) -> Any:
    """Reads an error that came as JSON in a string, as gateways pass on another's."""
    try:
        return json.loads(body) if isinstance(body, str) and body.startswith(("{", "[")) else body
    except (ValueError, RecursionError):
        return body


def _message(body: Any) -> str:
    body = _parsed(body)
    if isinstance(body, list) and body:
        return _message(body[0])
    if not isinstance(body, dict):
        return str(body or "")
    # OpenRouter's own message is only "Provider returned error".
    cause = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else None
    inner = cause or body.get("error") or body.get("message") or body.get("detail")
    return _message(inner) if inner else str(body or "")


def _wait(header: str, text: str) -> float | None:
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    asked = _WAIT.search(text)
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|[hms])", asked[1]) if asked else []
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) or None


def check_endpoint(endpoint: Endpoint) -> None:
    """Refuses the slips in a key or an address that would otherwise crash an HTTP library."""
    if not (endpoint.api_key.isascii() and endpoint.api_key.isprintable()):
        raise explain(endpoint, "", ProviderError("bad_key", "it has stray characters in it"))
    try:
        valid = endpoint.base_url.isprintable() and urlsplit(endpoint.base_url).port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ProviderError(
            "rejected",
            f"The address of {endpoint.name} is not a valid URL. Write it as http://HOST:PORT/PATH.",
        )


def explain(
    endpoint: Endpoint, model: str, error: ProviderError, offered: Sequence[str] = ()
) -> ProviderError:
    """Words the error with its cause, the provider's message and a remedy, and without the key."""
    if endpoint.protocol == "local" and error.kind not in ("empty", "overdue"):
        return error
    cause, remedy = _WORDING[error.kind]
    if endpoint.protocol == "ollama":
        remedy = _OLLAMA_REMEDIES.get(error.kind, remedy)
    if error.kind == "too_long" and "per min" in str(error):
        remedy = "Use less source material, or a plan that allows more tokens a minute."
    name = endpoint.name
    if error.kind == "unreachable" and endpoint.base_url:
        name += f" at {urlsplit(endpoint.base_url).netloc.rpartition('@')[2] or endpoint.base_url}"
    detail = str(error).replace(endpoint.api_key, "[key]") if endpoint.api_key else str(error)
    detail = " ".join(detail.split())[:LONGEST_DETAIL].rstrip(".")
    message = cause.format(name=name, model=model) + (f" ({detail}). " if detail else ". ")
    message += remedy.format(model=model)
    if offered:
        message += f" It offers {', '.join(_nearest(model, offered))}."
    return ProviderError(error.kind, printable(message), retry_after=error.retry_after)


def _nearest(model: str, offered: Sequence[str]) -> list[str]:
    """Puts the same family first, and within it the highest version."""
    family = model.partition("-")[0]
    ranked = sorted(offered, key=lambda name: (name.startswith(family), name), reverse=True)
    return ranked[:MODELS_OFFERED]
