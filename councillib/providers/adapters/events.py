"""Reads a stream of server-sent events into text, usage and a reply."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator

from councillib.providers.adapters.common import Json
from councillib.providers.contract import ProviderError, Reply, TextDelta, Usage
from councillib.providers.failures import refusal

Piece = TextDelta | Usage | Reply
LONGEST_EVENT = 32_000_000

_parse = json.JSONDecoder().raw_decode
# Google and some gateways end a stream with an error that is no event.
_BARE_ERROR = re.compile(rb'^\{\s*"error".*', re.MULTILINE | re.DOTALL)


class Answer(ABC):
    """One answer as it arrives. Each protocol's subclass knows what its events mean."""

    def __init__(self) -> None:
        # What has come since the last read: text, the size of hidden output, and new counts.
        self.said: list[str] = []
        self.hidden = 0
        self.counted = False
        # The stream ended with `[DONE]`.
        self.done = False
        self._rest = self._latest = b""

    @abstractmethod
    def take(self, event: Json) -> None: ...

    @abstractmethod
    def usage(self) -> Usage: ...

    @abstractmethod
    def reply(self) -> Reply | None:
        """Returns the reply, if the provider said that it had finished."""

    def feed(self, chunk: bytes) -> Iterator[Piece]:
        """Yields the text that came together as one piece, also when an error follows it."""
        self._latest = self._rest + chunk
        lines, _, self._rest = self._latest.rpartition(b"\n")
        if len(self._rest) > LONGEST_EVENT:
            raise ProviderError("server", "it sent an event that has no end")
        before, *events = f"\n{lines.decode()}".split("\ndata:")
        try:
            for event in events:
                if (data := event.lstrip(" ")).startswith("{"):
                    self.take(_parse(data)[0])
                elif data.startswith("[DONE]"):
                    self.done = True
        except Exception:
            yield from self._news()
            raise
        # A comment is a sign of life.
        if events or "\n:" in before:
            yield from self._news()

    def finish(self) -> Iterator[Piece]:
        if error := _BARE_ERROR.search(self._latest):
            raise refusal(200, error[0].decode(errors="replace"))
        if reply := self.reply():
            yield from self._news()
            yield reply

    def _news(self) -> list[Piece]:
        news: list[Piece] = [TextDelta("".join(self.said), self.hidden)]
        if self.counted:
            news.append(self.usage())
        self.said, self.hidden, self.counted = [], 0, False
        return news
