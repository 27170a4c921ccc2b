import json
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from councillib.providers.contract import (
    Image,
    Message,
    ProviderError,
    Tool,
    ToolResult,
    Usage,
)
from councillib.providers.defaults import IMAGE_MODELS
from councillib.providers.pricing import price
from tests.councillib.providers.asking import MODELS, protocols
from tests.loopback import Answer

READ = Tool("read", "Read a file", {"type": "object", "properties": {"path": {"type": "string"}}})


class Place(BaseModel):
    label: str = Field(min_length=1)
    rank: int = Field(1, ge=1)


class Ballot(BaseModel):
    places: list[Place] = Field(min_length=2)


def test_an_answer_streams_whole_and_is_counted(backend, loopback):
    text = "我们应该\u2028用微服务吗？ $740 for $5 million 🙂"
    loopback.queue(text)
    reply = backend.ask("First.", "Second.", temperature=0.7)
    [call] = loopback.calls
    assert (call.system, call.prompt) == ("You are the Critic.", "First.\n\nSecond.")
    assert reply.message.text == backend.heard.so_far == text
    assert (reply.usage.input, reply.usage.output) == (call.bill.input, call.bill.output)
    assert backend.heard.bills == [reply.usage]
    assert not reply.truncated and not loopback.lookups


def test_reasoning_and_terminal_codes_never_reach_the_listener(backend, loopback):
    loopback.queue(Answer(chunks=["<th", "ink>secret</thi", "nk>\n\nYes\x1b", "[2J\x00."]))
    assert backend.ask().message.text == backend.heard.so_far == "Yes[2J."


def test_an_answer_that_reaches_the_output_limit_says_so(backend, loopback):
    loopback.queue(Answer("It goes on and", truncated=True))
    assert backend.ask().truncated


def test_tool_calls_and_their_results_make_the_round_trip(backend, loopback):
    loopback.queue(Answer(tool_calls=[("read", {"path": "a.py"}), ("read", {"path": "b.py"})]))
    asked = backend.ask(tools=(READ,)).message
    assert [call.arguments["path"] for call in asked.tool_calls] == ["a.py", "b.py"]
    results = tuple(ToolResult(call, call.arguments["path"] + "!") for call in asked.tool_calls)
    messages = (
        Message("user", ("Why?",)),
        asked,
        Message("user", ("Go on.",), tool_results=results),
    )
    assert backend.ask(messages=messages, tools=(READ,), may_call_tools=False).message.text
    first, second = loopback.calls
    assert first.tools == ["read"] and first.may_call_tools
    assert second.tool_results == ["a.py!", "b.py!"] and second.messages[-1].text == "Go on."
    assert not (second.tools and second.may_call_tools)


def test_images_are_sent(backend, loopback):
    backend.ask(messages=(Message("user", ("What is it?",), (Image("image/png", b"\x89PNG"),)),))
    assert loopback.calls[0].messages[0].images == 1


def test_a_pydantic_schema_is_accepted_at_the_first_try(backend, loopback):
    loopback.queue({"places": [{"label": "A"}, {"label": "B"}]})
    reply = backend.ask(json_schema=Ballot.model_json_schema())
    assert Ballot.model_validate_json(reply.message.text).places[1].label == "B"
    [call] = loopback.calls
    assert "places" in call.schema["properties"]


@protocols("openai", "google")
def test_providers_are_told_not_to_store(backend, loopback):
    backend.ask()
    assert loopback.calls[0].body["store"] is False


@protocols("anthropic")
def test_a_price_follows_the_published_rates(backend):
    usage = Usage(input=100_000, output=10_000, cache_read=50_000, cache_write=20_000)
    # 30,000 at $2, 50,000 at $0.10, 20,000 at $2.50 and 10,000 at $10 a million.
    assert price(backend.endpoint, "claude-sonnet-5-6", usage) == Decimal("0.215")


def test_an_unlisted_model_costs_unknown_unless_it_runs_here(backend):
    assert backend.ask(model="novel-9").usage.cost == (0 if backend.protocol == "ollama" else None)


@protocols("compatible")
def test_a_compatible_server_is_priced_only_by_its_own_report(backend, loopback):
    assert backend.ask(model="gpt-6.2-sol").usage.cost is None
    loopback.queue(Answer(cost=0.0125))
    assert backend.ask().usage.cost == Decimal("0.0125")


def test_listings_are_followed_to_their_last_page(backend, loopback):
    names = loopback.models.get(backend.protocol, loopback.models["openai"])
    assert backend.run(backend.gateway.list_models(backend.endpoint)) == names


def test_only_ollama_is_asked_for_traits_and_only_once(backend, loopback):
    for _ in range(2):
        traits = backend.run(backend.gateway.traits(backend.endpoint, MODELS[backend.protocol]))
    assert traits.tools and traits.context_tokens >= 32_768
    assert loopback.lookups == (["/api/show"] if backend.protocol == "ollama" else [])


@protocols("ollama")
def test_ollama_gets_a_context_that_fits_or_says_that_it_cannot(backend, loopback):
    prompt = "The code is 7421. " + "Filler words. " * 3000
    backend.ask(prompt)
    assert loopback.calls[0].prompt == prompt
    assert backend.fail(prompt, context_tokens=4096).kind == "too_long"


@protocols("openai", "google")
def test_drawing_retries_and_gives_a_picture(backend, loopback):
    loopback.queue(Answer(refuse="server"))
    image, usage = backend.run(backend.gateway.draw(backend.endpoint, "A chart", backend.meter))
    assert image.media_type == "image/png" and image.data.startswith(b"\x89PNG")
    assert usage.output == 1000 and usage.cost != 0
    assert loopback.calls[-1].model == IMAGE_MODELS[backend.protocol]


def test_no_picture_is_an_error(backend, loopback):
    loopback.queue(Answer(blocked=True))
    with pytest.raises(ProviderError, match=r"no picture|cannot draw"):
        backend.run(backend.gateway.draw(backend.endpoint, "A chart", backend.meter))


@protocols("compatible")
def test_a_refused_schema_moves_into_the_prompt(backend, loopback):
    loopback.queue(Answer(refuse="rejected", reason="response_format is not supported"))
    backend.ask(json_schema=Place.model_json_schema())
    assert not loopback.calls[1].schema_enforced
    assert json.dumps(Place.model_json_schema()) in loopback.calls[1].prompt
