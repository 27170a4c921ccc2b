"""What a seat can do: look through the sources, open its links, run SQL, and ask tool servers."""

import asyncio
import difflib
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Protocol

from councillib.documents.links import link_name, read_link
from councillib.documents.source import Source
from councillib.errors import CouncilError
from councillib.providers.contract import Tool, ToolCall
from discussions.evidence.passages import numbered_line
from discussions.evidence.selection import Evidence
from discussions.evidence.tables.toolset import TableToolset
from discussions.evidence.toolsets import (
    MAX_OUTPUT_CHARS,
    CombinedToolset,
    ToolOutcome,
    define,
    text_argument,
)

__all__ = ["MAX_OUTPUT_CHARS", "MAX_TOOL_CALLS", "LinkToolset", "SourceToolset", "Toolbox"]

# Stores a page that was fetched, or raises CouncilError if there is no room for it.
Keep = Callable[[Source], Awaitable[None]]
Read = Callable[..., Awaitable[Source]]

# For one turn. The caller counts, as it must also tell the model to stop.
MAX_TOOL_CALLS = 16

_SEARCH_RESULTS = 6
_LISTED_ENTRIES = 150
_FOOTER_CHARS = 100
_OPENING_CHARS = 80

_READ_FILE = define(
    "read_file",
    "Read an attached file, with line numbers. Cite what you read as path:line.",
    ["path"],
    path="The file's name as it is listed.",
    start_line="The first line to read. Optional.",
    end_line="The last line to read. Optional.",
)
_SOURCE_TOOLS = (
    define("list_files", "List the attached files.", [], folder="Only this folder. Optional."),
    define(
        "search",
        "Find the passages of the attached files that best match some words, with line numbers.",
        ["query"],
        query="A few words, or a name used in the code. Not a regular expression.",
    ),
    _READ_FILE,
)
_READ_LINK = define(
    "read_link",
    "Read a web page that the person linked to or that a web search returned.",
    ["url"],
    url="The address, exactly as it was given.",
    start_line="The first line to read. Optional.",
)


class Servers(Protocol):
    """The connected servers, as one seat may use them."""

    @property
    def tools(self) -> tuple[Tool, ...]: ...

    async def fetch(self, call: ToolCall) -> Source:
        """Returns the call's result as a stored source, or raises CouncilError."""


class Toolbox(CombinedToolset):
    """One turn's tools: those for sources, links, tables and servers."""

    def __init__(
        self,
        evidence: Evidence,
        *,
        links: Iterable[str],
        allow_private: bool,
        max_chars: int = MAX_OUTPUT_CHARS,
        searches: bool = False,
        read_before: Iterable[Source] = (),
        keep: Keep | None = None,
        read: Read | None = None,
        servers: Servers | None = None,
    ) -> None:
        # Shared, so that a page that was opened can be read on like a file.
        readable = {each.name: each for each in read_before if each.text} | evidence.texts
        self._links = LinkToolset(
            links,
            readable,
            max_chars,
            allow_private=allow_private,
            searches=searches,
            keep=keep,
            read=read,
        )
        sources = SourceToolset(evidence, readable, max_chars, grows=servers is not None)
        served = [ServerToolset(servers, readable, max_chars)] if servers else []
        tables = TableToolset(evidence.database, max_chars)
        super().__init__([sources, self._links, tables, *served], max_chars)

    def allow_links(self, urls: Iterable[str]) -> None:
        self._links.allow(urls)


class SourceToolset:
    def __init__(
        self,
        evidence: Evidence,
        readable: Mapping[str, Source],
        max_chars: int,
        *,
        grows: bool = False,
    ) -> None:
        self._evidence, self._readable, self._max_chars = evidence, readable, max_chars
        self._grows = grows

    @property
    def tools(self) -> tuple[Tool, ...]:
        if self._evidence.texts:
            return _SOURCE_TOOLS
        return (_READ_FILE,) if self._grows else ()

    async def run(self, call: ToolCall) -> ToolOutcome:
        work = {"list_files": self._list, "search": self._search, "read_file": self._read_file}
        return await asyncio.to_thread(work[call.name], call.arguments)

    def _list(self, arguments: Mapping[str, Any]) -> ToolOutcome:
        folder = str(arguments.get("folder") or "").removeprefix("./").strip("/")
        prefix = "" if folder in ("", ".") else f"{folder}/"
        if listing := self._evidence.overview(prefix, _LISTED_ENTRIES):
            return ToolOutcome(listing, f"Listed {prefix or 'the sources'}")
        raise CouncilError(f"There is no folder {folder}. Leave the folder out to see them all.")

    def _search(self, arguments: Mapping[str, Any]) -> ToolOutcome:
        query = text_argument(arguments, "query")
        blocks: list[str] = []
        names: list[str] = []
        for passage in self._evidence.search(query, _SEARCH_RESULTS):
            block = f"{passage.source.name}:{passage.line}-{passage.end_line}\n{passage.numbered}"
            if blocks and len("\n\n".join([*blocks, block])) > self._max_chars:
                break
            blocks.append(block)
            names.append(passage.source.name)
        return ToolOutcome(
            "\n\n".join(blocks) or "Nothing matches. Try other words, or list the files.",
            f"Searched for “{query}”: {len(blocks)} passage{'' if len(blocks) == 1 else 's'}",
            sources=tuple(dict.fromkeys(names)),
        )

    def _read_file(self, arguments: Mapping[str, Any]) -> ToolOutcome:
        path = text_argument(arguments, "path").removeprefix("./")
        if path in self._readable:
            return _page(self._readable[path], arguments, self._max_chars)
        names = list(self._readable)
        ends = [name for name in names if f"/{name}".endswith(f"/{path.lstrip('/')}")]
        if len(ends) == 1:
            return _page(self._readable[ends[0]], arguments, self._max_chars)
        near = ends[:10] or difflib.get_close_matches(path, names, cutoff=0.85)
        advice = f"Did you mean {' or '.join(near)}?" if near else "Use list_files or search."
        raise CouncilError(f"No attached file is called {path}. {advice}")


class LinkToolset:
    def __init__(
        self,
        links: Iterable[str],
        readable: dict[str, Source],
        max_chars: int,
        *,
        allow_private: bool,
        searches: bool,
        keep: Keep | None,
        read: Read | None = None,
    ) -> None:
        self._keep, self._read = keep, read or read_link
        self._readable, self._max_chars, self._searches = readable, max_chars, searches
        # Exact addresses only: one that a model could vary would carry the sources out in it.
        self._links = {link_name(url): (url, allow_private) for url in links}

    @property
    def tools(self) -> tuple[Tool, ...]:
        # A provider searches within the call, so the tool must be there before any link is.
        return (_READ_LINK,) if self._links or self._searches else ()

    def allow(self, urls: Iterable[str]) -> None:
        """Adds a web search's results, which may be read only at public addresses."""
        for url in urls:
            self._links.setdefault(link_name(url), (url, False))

    async def run(self, call: ToolCall) -> ToolOutcome:
        name = link_name(text_argument(call.arguments, "url"))
        if name in self._readable:
            return _page(self._readable[name], call.arguments, self._max_chars)
        if name not in self._links:
            raise CouncilError(
                "Only links that the person gave or a web search returned can be read, "
                f"and {name} is not one."
            )
        url, allow_private = self._links[name]
        source = await self._read(url, allow_private=allow_private)
        if not source.text:
            raise CouncilError(f"{name} is an image, and has no text to read.")
        if self._keep:
            await self._keep(source)
        self._readable[name] = source
        return _page(source, call.arguments, self._max_chars)


class ServerToolset:
    def __init__(self, servers: Servers, readable: dict[str, Source], max_chars: int) -> None:
        self._servers, self._readable, self._max_chars = servers, readable, max_chars

    @property
    def tools(self) -> tuple[Tool, ...]:
        return self._servers.tools

    async def run(self, call: ToolCall) -> ToolOutcome:
        asked = json.dumps(call.arguments, ensure_ascii=False)[:MAX_OUTPUT_CHARS]
        try:
            source = await self._servers.fetch(call)
        except CouncilError as error:
            return ToolOutcome(str(error), f"{call.name} failed: {error}", asked, failed=True)
        self._readable[source.name] = source
        words = " ".join(source.text[: 10 * _OPENING_CHARS].split())
        opening = words[:_OPENING_CHARS] + "…" * (len(words) > _OPENING_CHARS)
        summary = f"Called {call.name}, saved as {source.name}: “{opening}”"
        return replace(_page(source, {}, self._max_chars), summary=summary, query=asked)


def _page(source: Source, arguments: Mapping[str, Any], max_chars: int) -> ToolOutcome:
    count = source.line_count
    first = _line(arguments, "start_line") or 1
    last = min(_line(arguments, "end_line") or count, count)
    if first > last:
        raise CouncilError(f"{source.name} has lines 1 to {count}. Ask for some of those.")
    shown: list[str] = []
    room = max_chars - len(source.name) - 2 * _FOOTER_CHARS
    for number, text in zip(range(first, last + 1), source.lines_from(first), strict=False):
        line = numbered_line(number, text[:max_chars])
        if len(line) > room:
            shown = shown or [f"{line[:room]} [The line is cut here; search finds the rest.]"]
            break
        shown.append(line)
        room -= len(line) + 1
    end = first + len(shown) - 1
    span = f"{source.name}:{first}-{end}"
    more = [f"[To read on, use start_line {end + 1}.]"] if end < last else []
    text = "\n".join([f"{span} of {count} lines", *shown, *more])
    return ToolOutcome(text, f"Read {span}", sources=(source.name,))


def _line(arguments: Mapping[str, Any], key: str) -> int:
    """Zero if it was left out. Models also send numbers as text and as decimals."""
    try:
        return max(int(float(arguments.get(key) or 0)), 0)
    except (TypeError, ValueError, OverflowError):
        raise CouncilError(f'Give "{key}" as a whole number, or leave it out.') from None
