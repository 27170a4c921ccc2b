"""Rate limits, and limits on the size of a request."""

import asyncio
import io
import json
import random
import time

import PIL.Image
import pytest

from councillib.providers import images, negotiation
from councillib.providers.contract import Image, Message
from councillib.providers.failures import refusal
from tests.councillib.providers.asking import protocols, until
from tests.loopback import Answer
from tests.loopback.script import tokens


@protocols("google")
def test_googles_wait_is_read_and_shown(backend, loopback):
    loopback.queue(Answer(refuse="rate_limited", retry_after=0.2))
    backend.ask()
    assert backend.heard.waits[0] == ("waiting for Google", pytest.approx(0.2, abs=0.1))
    assert loopback.calls[1].started - loopback.calls[0].started >= 0.2
    assert "{" not in backend.heard.restarts[0]


@pytest.mark.parametrize(
    ("words", "seconds"),
    [("Try again in 4.5s.", 4.5), ("try again in 1m3s", 63), ("Please retry in 250ms", 0.25)],
)
def test_a_wait_in_words_is_read(words, seconds):
    assert refusal(429, {"error": {"message": words}}).retry_after == seconds


@protocols("google")
def test_rate_limits_use_up_time_and_not_attempts(backend, loopback):
    loopback.queue(*[Answer(refuse="rate_limited")] * 5, "At last.")
    assert backend.ask().message.text == "At last."


@protocols("google")
def test_other_seats_keep_to_a_pause(backend, loopback):
    loopback.queue(Answer(refuse="rate_limited", retry_after=0.25))

    async def one_after_another():
        first = asyncio.create_task(backend.asking())
        await until(lambda: backend.heard.waits)
        await asyncio.gather(first, backend.asking())

    backend.run(one_after_another())
    assert loopback.calls[1].started - loopback.calls[0].started >= 0.25


@protocols("google")
def test_the_allowance_of_time_ends(backend, loopback, monkeypatch):
    monkeypatch.setenv("COUNCIL_RETRY_WAIT", "0.001")
    loopback.script = lambda call: Answer(refuse="rate_limited", retry_after=60)
    assert backend.fail().kind == "rate_limited"
    assert len(loopback.calls) <= 7


@protocols("google")
def test_a_later_retry_has_a_whole_allowance(backend, loopback, monkeypatch):
    monkeypatch.setenv("COUNCIL_RETRY_WAIT", "0.001")
    loopback.script = lambda call: Answer(refuse="rate_limited", retry_after=60)
    backend.fail()
    time.sleep(0.1)
    loopback.queue(Answer(refuse="rate_limited"), "Yes.")
    assert backend.ask().message.text == "Yes."


def a_minutes_tokens(call):
    size = tokens(call.system + call.prompt) + call.max_tokens
    reason = f"Request too large on tokens per minute (TPM): Limit 8000, Requested {size}"
    return Answer(refuse="rate_limited", reason=reason) if size > 8000 else None


@protocols("compatible", "openai")
def test_a_small_allowance_gets_a_smaller_output_limit(backend, loopback):
    loopback.script = a_minutes_tokens
    backend.ask()
    backend.ask("word " * 5200)
    backend.ask()
    assert [call.max_tokens for call in loopback.calls] == [16_000, 2_000, 2_000, 1_463, 2_000]


@protocols("compatible")
def test_a_prompt_above_the_allowance_is_too_long_and_not_resent(backend, loopback):
    loopback.script = a_minutes_tokens
    error = backend.fail("word " * 8000)
    assert error.kind == "too_long"
    assert "more tokens a minute" in str(error)
    assert len(loopback.calls) == 1


@protocols("anthropic")
def test_only_a_prompt_above_the_input_allowance_is_too_long(backend, loopback):
    reason = "This would exceed your rate limit of 10,000 input tokens per minute."
    loopback.queue(Answer(refuse="rate_limited", reason=reason), "Yes.")
    assert backend.ask().message.text == "Yes."
    loopback.queue(Answer(refuse="rate_limited", reason=reason))
    assert backend.fail("word " * 20_000).kind == "too_long"


def test_googles_input_allowance_is_read():
    quota = {"quotaId": "GenerateContentInputTokensPerModelPerMinute", "quotaValue": "250000"}
    assert refusal(429, json.dumps({"details": [{"violations": [quota]}]})).allowance == 250_000


@protocols("compatible")
@pytest.mark.parametrize(
    ("reason", "limit", "next_limit"),
    [
        ("max_tokens is too large: 16000. It supports at most 4096 completion tokens", 4096, 4096),
        ("max_tokens: 16000 > 8192, the maximum for model-3-20240307", 8192, 8192),
        ("maxOutputTokens: the supported range is from 1 to 8193 (exclusive)", 8192, 8192),
        ("max_tokens is too large", 8000, 16_000),
        (
            "'max_tokens' is too large: 16000. This model's maximum context length is 8192 "
            "tokens and your request has 3000 input tokens",
            5160,
            16_000,
        ),
        ("input and `max_tokens` exceed context limit: 190000 + 16000 > 200000", 9968, 16_000),
    ],
)
def test_an_output_limit_is_lowered_and_never_removed(backend, loopback, reason, limit, next_limit):
    loopback.queue(Answer(refuse="rejected", reason=reason))
    backend.ask()
    backend.ask()
    assert [call.max_tokens for call in loopback.calls] == [16_000, limit, next_limit]


@protocols("compatible")
@pytest.mark.parametrize(
    "reason",
    [
        "The number of tokens to keep (n_keep: 9000 >= n_ctx: 4096) is too high",
        "The maximum context length is 4096 tokens (9000 in the messages, 16000 in the completion)",
    ],
)
def test_a_prompt_that_leaves_no_room_is_too_long(backend, loopback, reason):
    loopback.queue(Answer(refuse="rejected", reason=reason))
    assert backend.fail().kind == "too_long"


@protocols("compatible")
def test_a_change_that_did_not_help_is_not_remembered(backend, loopback):
    loopback.queue(*[Answer(refuse="rejected", reason="Unknown field max_tokens")] * 2)
    backend.fail()
    backend.ask()
    assert ["max_tokens" in call.body for call in loopback.calls] == [True, False, True]


@protocols("compatible")
def test_a_lowered_limit_is_forgotten_in_time(backend, loopback, monkeypatch):
    loopback.queue(Answer(refuse="rejected", reason="max_tokens must be at most 4096"))
    backend.ask()
    monkeypatch.setattr(negotiation, "MEMORY_SECONDS", 0)
    backend.ask()
    assert loopback.calls[-1].max_tokens == 16_000


@protocols("ollama")
@pytest.mark.parametrize(
    ("model", "limits"), [("qwen3:0.6b", [110, 110]), ("deepseek-r1:1.5b", [110, 4110, 4110])]
)
def test_a_thinking_model_answers_within_a_short_limit(backend, loopback, model, limits):
    for _ in range(2):
        backend.ask(model=model, max_tokens=110)
    assert [call.max_tokens for call in loopback.calls] == limits


@protocols("anthropic")
def test_large_images_are_shrunk_to_fit_one_request(backend, loopback, monkeypatch):
    monkeypatch.setattr(images, "MOST_BYTES", 240_000)
    monkeypatch.setattr("tests.loopback.wires.messages.LARGEST_REQUEST", 330_000)
    noise = PIL.Image.frombytes("RGBA", (200, 200), random.Random(1).randbytes(160_000))
    noise.save(file := io.BytesIO(), "PNG")
    twelve = (Image("image/png", file.getvalue()),) * 12
    backend.ask(messages=(Message("user", ("What are they?",), twelve),))
    assert loopback.calls[0].messages[0].images == 12
