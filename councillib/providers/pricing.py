"""What a call cost, from the price list that genai-prices ships. Nothing is fetched."""

from decimal import Decimal
from functools import cache
from importlib import import_module
from types import ModuleType

from councillib.providers import caching
from councillib.providers.contract import Endpoint, Usage, WireProtocol
from councillib.providers.hosting import is_own_hardware
from councillib.providers.registry import importing

LISTED: tuple[WireProtocol, ...] = ("anthropic", "openai", "google")


@cache
def price_list() -> ModuleType:
    """Loads the prices. That is slow the first time, so the gateway does it on a thread."""
    with importing:
        prices = import_module("genai_prices")
        import_module("genai_prices.data_snapshot").get_snapshot()
    return prices


def cached(endpoint: Endpoint, tokens: int, calls: int) -> Usage:
    """Returns the cache's share of `calls` calls that all begin with the same `tokens`.

    For estimates: add it to a usage whose `input` counts every call's whole prompt. Ask once for
    what the seats on a model share, and once for each seat's own system prompt.
    """
    google = endpoint.protocol == "google"
    shortest = caching.SHORTEST_ON_GOOGLE if google else caching.SHORTEST
    if endpoint.protocol not in LISTED or tokens < shortest or not calls:
        return Usage()
    return Usage(cache_read=tokens * (calls - 1), cache_write=0 if google else tokens)


def price(endpoint: Endpoint, model: str, usage: Usage, *, picture: bool = False) -> Decimal | None:
    """Returns US dollars, or None if unknown. A compatible server sets its own prices."""
    if is_own_hardware(endpoint, model):
        return Decimal(0)
    if endpoint.protocol not in LISTED:
        return None
    prices = price_list()
    counts = prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        output_image_tokens=usage.output if picture else None,
        cache_read_tokens=usage.cache_read or None,
        cache_write_tokens=usage.cache_write or None,
        web_searches=usage.web_searches or None,
    )
    try:
        found = prices.calc_price(
            counts, model.removeprefix("models/"), provider_id=endpoint.protocol
        )
    except (LookupError, ValueError):  # an unlisted model, or counts that do not add up
        return None
    return Decimal(found.total_price)
