import asyncio

import pytest

from councillib.providers.adapters import common
from councillib.providers.contract import TextDelta, Usage
from tests.councillib.providers.asking import protocols
from tests.loopback import Answer


async def collect(pieces, *chunks):
    async def body():
        for chunk in chunks:
            yield chunk

    def read(event):
        return [Usage(event["count"]) if "count" in event else event["text"]]

    async for piece in common.read_events(body(), read):
        pieces.append(piece)


def test_text_that_came_together_is_one_piece_and_keeps_its_place():
    pieces = []
    first = b'data: {"text": "a"}\n\ndata: {"text": "b"}\n\ndata: {"count": 2}\n\ndata: {"te'
    asyncio.run(collect(pieces, first, b'xt": "c"}\n\n'))
    assert pieces == [TextDelta("ab"), Usage(2), TextDelta("c")]


def test_text_before_an_unreadable_event_still_arrives():
    pieces = []
    with pytest.raises(ValueError, match="Expecting"):
        asyncio.run(collect(pieces, b'data: {"text": "a"}\n\ndata: {\n\n'))
    assert pieces == [TextDelta("a")]


@protocols("anthropic", "openai", "compatible")
def test_a_crowded_process_gets_every_word_and_notices_a_cut(backend, loopback, monkeypatch):
    monkeypatch.setattr(common, "MANY_STREAMS", 1)
    words = [f"word{number} " for number in range(8)]
    loopback.queue(Answer(chunks=words, cut_after=3), Answer(chunks=words, steady=True))
    assert backend.ask().message.text == "".join(words).strip()
    assert len(backend.heard.restarts) == 1
