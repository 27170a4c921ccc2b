import pytest

from councillib.providers.adapters import events, gathering
from councillib.providers.contract import ProviderError, TextDelta, Usage
from tests.councillib.providers.asking import protocols
from tests.loopback import Answer


class Words(events.Answer):
    def take(self, event):
        self.said.append(event.get("text", ""))
        self.counted |= "count" in event

    def usage(self):
        return Usage(2)

    def reply(self):
        return None


def test_text_that_came_together_is_one_piece():
    answer = Words()
    first = b'data: {"text": "a"}\r\n\r\ndata:{"text": "b"}\n\ndata: {"count": 2}\n\ndata: {"te'
    assert list(answer.feed(first)) == [TextDelta("ab"), Usage(2)]
    assert list(answer.feed(b'xt": "c"}\n\n')) == [TextDelta("c")]


def test_a_stream_may_be_split_at_any_byte():
    answer, stream = Words(), 'event: x\ndata: {"text": "né 🙂\\ndata: x"}\n\n'.encode()
    pieces = [piece for byte in stream for piece in answer.feed(bytes([byte]))]
    assert pieces == [TextDelta("né 🙂\ndata: x")]


def test_text_before_an_unreadable_event_still_arrives():
    pieces = Words().feed(b'data: {"text": "a"}\n\ndata: {\n\n')
    assert next(pieces) == TextDelta("a")
    with pytest.raises(ValueError, match="Expecting"):
        next(pieces)


def test_an_event_with_no_end_is_not_kept(monkeypatch):
    monkeypatch.setattr(events, "LONGEST_EVENT", 10)
    with pytest.raises(ProviderError, match="no end"):
        list(Words().feed(b"data: " + b"x" * 10))


@protocols("anthropic", "openai", "compatible", "google")
def test_a_crowded_process_gets_every_word_and_notices_a_cut(backend, loopback, monkeypatch):
    monkeypatch.setattr(gathering, "MANY_STREAMS", 1)
    words = [f"word{number} " for number in range(8)]
    loopback.queue(Answer(chunks=words, cut_after=3), Answer(chunks=words, steady=True))
    assert backend.ask().message.text == "".join(words).strip()
    assert len(backend.heard.restarts) == 1
