"""What is known of hosted models by their names, so that nobody waits for a round trip."""

import re

from councillib.providers.contract import ModelTraits

# Input tokens; the first match wins.
_CONTEXT = (
    (r"claude-(3|haiku-4|(opus|sonnet)-4-[015])", 200_000),
    (r"claude-", 1_000_000),
    (r"gpt-4o", 128_000),
    (r"gpt-5", 272_000),
    (r"gpt-([6-9]|4\.1)", 922_000),
    (r"gemini-", 1_000_000),
)
UNKNOWN_CONTEXT = 128_000


def hosted_traits(model: str, *, first_party: bool = True) -> ModelTraits:
    name = model.rpartition("/")[2]
    context = next((size for pattern, size in _CONTEXT if re.match(pattern, name)), None)
    return ModelTraits(
        context or UNKNOWN_CONTEXT,
        tools=True,
        vision=first_party or context is not None,
        web_search=first_party,
    )


def is_openai_reasoner(model: str) -> bool:
    """Says whether it refuses `temperature` and `max_tokens`. Others are found out by a 400."""
    return re.match(r"gpt-[5-9]|o\d", model) is not None


def takes_breakpoints(model: str) -> bool:
    """Says whether OpenAI needs telling where to cache. An Azure deployment may have any name."""
    return re.match(r"gpt-([34]|5(?!\.[6-9])|oss)|o\d", model.rpartition("/")[2]) is None
