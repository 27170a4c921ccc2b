"""How large a request is, and what smaller output limit a refusal of it calls for."""

import re
from dataclasses import dataclass

from councillib.providers.contract import ProviderError, Request
from councillib.providers.defaults import BYTES_PER_TOKEN, SHORT_ANSWER

CLAUDE_BYTES_PER_TOKEN = 2.5
# Few texts pack more into a token, so this gives the least that a prompt can be.
MOST_BYTES_PER_TOKEN = 5
IMAGE_TOKENS = 2_000
# What one search adds to the prompt, on the high side.
SEARCH_TOKENS = 15_000
# Kept back from a limit, since servers count a prompt's wrapping in their own ways.
MARGIN = 32
# An answer may take this share of a minute's tokens, so that several fit in the minute.
ANSWERS_A_MINUTE = 4

_PER_MINUTE = re.compile(r"Limit:? (\d+), Requested:? (\d+)")
_OUTPUT = re.compile(r"max_?(completion_|output_?|new_)?tokens|(completion|output) tokens", re.I)
_TOO_LARGE = re.compile(r"too large|at most|less than|range|maximum|exceed|<=", re.IGNORECASE)
_CONTEXT = re.compile(r"context (?:length|window|size) (?:is|of) (?:only )?(\d+)|\+ \d+ > (\d+)")
_PROMPT = re.compile(r"(\d+) (?:input tokens|in the messages|of text input|\+ \d+ >)")


@dataclass(frozen=True)
class Fit:
    # The output limit to try with this prompt, and the one that holds for every prompt.
    room: int
    always: int | None = None


def input_tokens(request: Request, searches: int = 0) -> int:
    """Estimates the input that a call is billed for, erring high."""
    sent_back = "".join(str(message.native or "") for message in request.messages)
    text = f"{request.whole_text}{request.tools or ''}{request.json_schema or ''}{sent_back}"
    size = CLAUDE_BYTES_PER_TOKEN if "claude" in request.model else BYTES_PER_TOKEN
    images = sum(len(message.images) for message in request.messages)
    prompt = int(len(text.encode()) / size) + 1 + images * IMAGE_TOKENS
    # After each search the model reads the prompt again, with all the results so far.
    return sum(prompt + done * SEARCH_TOKENS for done in range(searches + 1))


def least_input_tokens(request: Request) -> int:
    return len(request.whole_text) // MOST_BYTES_PER_TOKEN


def smaller_output(asked: int, error: ProviderError) -> Fit | None:
    """Returns a lower output limit that may be accepted, unless the prompt is what must shrink."""
    words = re.sub(r"(?<=\d),(?=\d{3}\b)", "", str(error))
    context, prompt = _CONTEXT.search(words), _PROMPT.search(words)
    if minute := _PER_MINUTE.search(words):
        limit, requested = int(minute[1]), int(minute[2])
        always = max(limit // ANSWERS_A_MINUTE, SHORT_ANSWER)
        fit = Fit(min(always, asked - (requested - limit) - MARGIN), always)
    elif context and prompt:
        fit = Fit(int(context[1] or context[2]) - int(prompt[1]) - MARGIN)
        # vLLM may say "at least", with the number that makes the sum just too large.
        fit = Fit(min(fit.room, asked // 2)) if "at least" in words else fit
    elif not (_OUTPUT.search(words) and _TOO_LARGE.search(words)):
        return None
    elif not context and (named := [n for n in _numbers(words) if SHORT_ANSWER / 4 < n < asked]):
        most = max(named) - ("(exclusive)" in words)
        return Fit(most, most)
    else:
        fit = Fit(asked // 2)
    return fit if SHORT_ANSWER <= fit.room < asked else None


def _numbers(words: str) -> list[int]:
    """Returns the numbers that stand alone, and so are no part of a model's name."""
    return [int(number) for number in re.findall(r"(?<![\w-])\d{1,9}(?![\w-])", words)]
