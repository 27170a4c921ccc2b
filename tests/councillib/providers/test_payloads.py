import asyncio

import pytest

from councillib.providers import payloads
from councillib.providers.contract import Request


@pytest.mark.parametrize(
    ("people", "size", "at_once"),
    [([1] * 4, 4, 2), ([1] * 4, 99, 1), ([1, 2, 3], 9, 3), ([None] * 4, 9, 4)],
)
def test_one_persons_large_calls_take_turns(monkeypatch, people, size, at_once):
    monkeypatch.setattr(payloads, "MOST_BYTES", 10_000)
    running, counts = [], []

    async def call(limit, person):
        request = Request(
            model="m",
            system="",
            messages=(),
            max_tokens=1,
            shared="a" * size * 1_000,
            person=person,
        )
        async with limit.hold(request):
            running.append(person)
            await asyncio.sleep(0)
            counts.append(len(running))
            running.remove(person)

    async def calls(limit):
        await asyncio.gather(*(call(limit, person) for person in people))

    asyncio.run(calls(payloads.Payloads()))
    assert max(counts) == at_once
