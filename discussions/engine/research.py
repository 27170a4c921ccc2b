"""A turn's use of tools and of the web, and the record of it."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from html.parser import HTMLParser
from typing import Any

from councillib.db import persistently
from councillib.documents.source import one_line
from councillib.providers.contract import Message, Reply, ToolCall, ToolResult
from councillib.text import printable
from discussions.engine.open_turn import OpenTurn
from discussions.engine.store import Store
from discussions.evidence.tools import MAX_TOOL_CALLS, Toolbox

NO_MORE_TOOLS = "You have used all of your tool calls. Answer now from what you have."
_DEEPEST = 20


class Research:
    """Runs each tool call once, also across a stop or a crash.

    A query's result is stored on the turn, a fetched page as a source, and a server's result as
    both. Passages of the sources are read from them again, so that no copy outlives them.
    """

    def __init__(self, open_turn: OpenTurn, store: Store) -> None:
        self._open, self._store = open_turn, store
        self._calls = 0
        self.searched = False
        # What a provider's search quoted from its pages.
        self.passages: list[str] = []
        # The names of the sources that its tools have quoted to the model.
        self.sources_read: set[str] = set()

    @property
    def may_go_on(self) -> bool:
        return self._calls < MAX_TOOL_CALLS

    async def recalled(self, toolbox: Toolbox) -> list[str]:
        """Returns what the turn had already looked up, as paragraphs for its prompt."""
        made = [each for each in self._open.turn.tool_calls if "arguments" in each]
        self._calls = len(made)
        return [
            f"You have already called {each['name']} with {_written(each['arguments'])}, "
            "which gave:\n"
            + await self._result(toolbox, ToolCall("", each["name"], each["arguments"]))
            for each in made
        ]

    async def answer(self, toolbox: Toolbox, reply: Reply) -> Message:
        results = []
        for call in reply.message.tool_calls:
            text = await self._result(toolbox, call) if self.may_go_on else NO_MORE_TOOLS
            self._calls += 1
            results.append(ToolResult(call, text))
        await persistently(self._store.save, self._open)
        return Message("user", tool_results=tuple(results))

    def note_searches(self, reply: Reply, toolbox: Toolbox | None) -> None:
        self.searched |= bool(reply.web_queries or reply.web_results)
        for query in reply.web_queries:
            self._open.used_tool("web_search", f"Searched the web for “{query}”")
        for result in reply.web_results:
            self._open.used_tool("web_result", f"Found {result.title} {result.url}")
        self.passages += [result.text for result in reply.web_results if result.text]
        if links := _Links(reply.search_suggestions).found:
            self._open.turn.data = {"search_suggestions": links}
        if toolbox:
            toolbox.allow_links(result.url for result in reply.web_results if result.may_fetch)

    async def _result(self, toolbox: Toolbox, call: ToolCall) -> str:
        arguments = _storable(call.arguments)
        written = _written(arguments)
        earlier = next(
            (
                each
                for each in self._open.turn.tool_calls
                if each["name"] == call.name and _written(each.get("arguments")) == written
            ),
            None,
        )
        if earlier and "result" in earlier:
            self.sources_read.update(earlier.get("sources", ()))
            return str(earlier["result"])
        outcome = await toolbox.run(replace(call, arguments=arguments))
        self.sources_read.update(outcome.sources)
        if not earlier:
            kept: dict[str, Any] = {}
            if outcome.query or outcome.failed:
                kept = {
                    "result": outcome.text,
                    "query": outcome.query,
                    "sources": [*outcome.sources],
                }
                kept = {key: value for key, value in kept.items() if value}
            self._open.used_tool(
                one_line(call.name)[:100], outcome.summary, arguments=arguments, **kept
            )
        return outcome.text


def _storable(value: Any, depth: int = 0) -> Any:
    """Returns a model's arguments with their types, as JSON that any database takes."""
    if depth > _DEEPEST:
        return None
    if isinstance(value, Mapping):
        return {printable(str(key)): _storable(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(each, depth + 1) for each in value]
    if value is None or isinstance(value, int) or (type(value) is float and math.isfinite(value)):
        return value
    return printable(str(value))


def _written(arguments: Any) -> str:
    """Tells 1 from true, as `==` does not, and ignores the order of keys."""
    return json.dumps(arguments, ensure_ascii=False, sort_keys=True)


class _Links(HTMLParser):
    """The links in Google's Search Suggestions, which must be shown beside a grounded answer."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.found: list[dict[str, str]] = []
        self._url = ""
        self.feed(printable(html))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._url = (dict(attrs).get("href") or "") if tag == "a" else ""

    def handle_data(self, data: str) -> None:
        if self._url.startswith("https://") and data.strip():
            self.found.append({"text": data.strip(), "url": self._url})
            self._url = ""
