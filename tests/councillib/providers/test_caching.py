import asyncio
from dataclasses import replace

import pytest

from councillib.providers import caching, pricing
from councillib.providers.contract import Tool, Usage
from councillib.providers.defaults import DEFAULT_MODELS
from councillib.structured import TEXT, record
from tests.councillib.providers.asking import protocols, until
from tests.loopback import Answer

SOURCES = "Some attached text. " * 12_000  # 60,000 tokens
SEATS = [f"You are councilor {name}. " * 100 for name in "ABCD"]
SPEECH = "A point that was made. " * 90
HOSTED = protocols("anthropic", "openai", "google")


def everyone(backend, *parts, **options):
    """One step: all seats at once."""
    options = {"model": DEFAULT_MODELS.get(backend.protocol), "shared": SOURCES} | options

    async def step():
        await asyncio.gather(*(backend.asking(*parts, system=s, **options) for s in SEATS))

    return step()


def share_billed(backend):
    def cost(usage):
        return pricing.price(backend.endpoint, DEFAULT_MODELS[backend.protocol], usage)

    bills = [replace(bill, output=0) for bill in backend.heard.bills]
    return sum(map(cost, bills)) / sum(cost(Usage(bill.input)) for bill in bills)


@HOSTED
def test_a_debate_bills_a_quarter_of_its_input(backend):
    for number in range(3):
        backend.run(everyone(backend, "The question.", *[SPEECH] * 4 * number, "Speak."))
    assert share_billed(backend) <= 0.25


@HOSTED
def test_a_review_and_its_ballots_bill_under_a_third(backend, loopback):
    backend.run(everyone(backend, "The question.", "Review it."))
    schema = record(best=TEXT)
    backend.run(everyone(backend, "The question.", *[SPEECH] * 3, "Rank.", json_schema=schema))
    assert share_billed(backend) <= 0.30
    assert [call.schema for call in loopback.calls[4:]] == [schema] * 4


@HOSTED
def test_every_seat_gets_the_whole_source_before_its_own_text(backend, loopback):
    backend.run(everyone(backend, "Speak."))
    assert sorted(call.system for call in loopback.calls) == [f"{SOURCES}\n\n{s}" for s in SEATS]


@HOSTED
@pytest.mark.parametrize("shared", ["", SOURCES[:40_000]], ids=["alone", "after sources"])
def test_a_seats_own_material_over_three_rounds_costs_under_half(backend, shared):
    model, system = DEFAULT_MODELS[backend.protocol], "Some source material. " * 3700
    for number in range(3):
        backend.ask("The question.", f"Round {number}.", shared=shared, system=system, model=model)
    assert share_billed(backend) <= 0.5


@protocols("compatible")
@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-5.6", "gpt-6.2-sol"])
def test_a_gateway_is_told_where_to_cache(backend, loopback, model):
    backend.run(everyone(backend, "Speak.", model=model))
    assert [call.bill.cache_read >= 60_000 for call in loopback.calls] == [False, True, True, True]


@protocols("anthropic", "openai")
def test_tools_that_are_declared_to_all_and_open_to_one_keep_the_prefix(backend):
    tools = (Tool("read", "Read a file", {"type": "object"}),)
    backend.ask(shared=SOURCES, tools=tools)
    reply = backend.ask(shared=SOURCES, system="Another.", tools=tools, may_call_tools=False)
    assert reply.usage.cache_read >= 60_000


@protocols("anthropic")
def test_the_first_part_stays_cached_however_many_turns_follow(backend):
    question = "A long question. " * 1000
    backend.ask(question, "Speak.", shared="Sources.")
    turns = (f"Turn {number}." for number in range(30))
    reply = backend.ask(question, *turns, "Speak.", shared="Sources.")
    assert reply.usage.cache_read > len(question) // 4


@protocols("anthropic")
@pytest.mark.parametrize("shared", ["", "A short note. " * 500], ids=["none", "little"])
def test_nothing_waits_for_a_small_saving(backend, shared):
    backend.run(everyone(backend, "Speak.", shared=shared))
    assert backend.heard.waits == []


@protocols("anthropic")
def test_the_others_wait_only_for_a_beginning_and_only_once(backend, loopback):
    loopback.script = lambda call: Answer(hold=True)

    async def all_under_way():
        step = asyncio.create_task(everyone(backend, "Speak."))
        await until(lambda: len(loopback.calls) == 4)
        loopback.release()
        await step

    backend.run(all_under_way())
    backend.run(everyone(backend, "Speak again."))
    assert [reason for reason, _ in backend.heard.waits] == [caching.WAITING] * 3


@protocols("anthropic")
def test_when_the_first_fails_another_fills_the_cache(backend, loopback):
    loopback.queue(Answer(refuse="server", queued=0.02))
    backend.run(everyone(backend, "Speak."))
    assert sum(bill.cache_write >= 60_000 for bill in backend.heard.bills) == 1


@protocols("anthropic")
def test_a_first_call_that_hangs_holds_nobody_for_long(backend, loopback, monkeypatch):
    monkeypatch.setattr(caching, "LONGEST_WAIT", 0.05)
    loopback.queue(Answer(queued=60))

    async def three_answer():
        step = asyncio.create_task(everyone(backend, "Speak."))
        await until(lambda: len(backend.heard.bills) == 3)
        await backend.asking(shared=SOURCES)
        step.cancel()
        await asyncio.wait([step])

    backend.run(three_answer())
    assert [bool(call.answer) for call in loopback.calls] == [False, *[True] * 4]
    assert len(backend.heard.waits) == 3


@HOSTED
def test_an_estimate_counts_the_saving_as_it_is_billed(backend):
    backend.run(everyone(backend, "Speak."))
    billed = sum(backend.heard.bills, Usage())
    expected = pricing.cached(backend.endpoint, 60_000, calls=4)
    assert expected.cache_read == pytest.approx(billed.cache_read, rel=0.01)
    assert expected.cache_write == pytest.approx(billed.cache_write, rel=0.05)
