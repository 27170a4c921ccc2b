"""What the Scholar can do: look through the sources, and open links that it was given."""

import asyncio
import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from councillib.documents.links import link_name, read_link
from councillib.documents.source import Source, one_line
from councillib.errors import CouncilError
from councillib.providers.contract import Tool, ToolCall
from councillib.text import printable
from discussions.evidence.passages import numbered_line
from discussions.evidence.selection import Evidence

# For one turn. The caller counts, as it must also tell the model to stop.
MAX_TOOL_CALLS = 16
MAX_OUTPUT_CHARS = 12_000

_SEARCH_RESULTS = 6
_LISTED_ENTRIES = 150
_SUMMARY_CHARS = 200
_FOOTER_CHARS = 100


def _tool(name: str, description: str, required: list[str], **parameters: str) -> Tool:
    properties = {
        key: {"type": "integer" if key.endswith("_line") else "string", "description": about}
        for key, about in parameters.items()
    }
    schema = {"type": "object", "properties": properties, "required": required}
    return Tool(name, description, schema)


_SHELF_TOOLS = (
    _tool("list_files", "List the attached files.", [], folder="Only this folder. Optional."),
    _tool(
        "search",
        "Find the passages of the attached files that best match some words, with line numbers.",
        ["query"],
        query="A few words, or a name used in the code. Not a regular expression.",
    ),
    _tool(
        "read_file",
        "Read an attached file, with line numbers. Cite what you read as path:line.",
        ["path"],
        path="The file's name as it is listed.",
        start_line="The first line to read. Optional.",
        end_line="The last line to read. Optional.",
    ),
)
_READ_LINK = _tool(
    "read_link",
    "Read a web page that the person linked to or that a web search returned.",
    ["url"],
    url="The address, exactly as it was given.",
    start_line="The first line to read. Optional.",
)


@dataclass(frozen=True)
class ToolOutcome:
    """`text` is for the model and `summary` for people. `fetched` is a newly read page."""

    text: str
    summary: str
    fetched: Source | None = None


class Toolbox:
    def __init__(
        self,
        evidence: Evidence,
        *,
        links: Iterable[str],
        allow_private: bool,
        max_chars: int = MAX_OUTPUT_CHARS,
        searches: bool = False,
        read_before: Iterable[Source] = (),
    ) -> None:
        self._evidence, self._searches = evidence, searches
        self._max_chars = max_chars
        self._readable = {each.name: each for each in read_before if each.text} | evidence.texts
        # Exact addresses only: one that a model could vary would carry the sources out in it.
        self._links = {link_name(url): (url, allow_private) for url in links}

    @property
    def tools(self) -> tuple[Tool, ...]:
        # A provider searches within the call, so the tool must be there before any link is.
        has_links = self._links or self._searches
        return (_SHELF_TOOLS if self._evidence.texts else ()) + ((_READ_LINK,) if has_links else ())

    def allow_links(self, urls: Iterable[str]) -> None:
        for url in urls:
            self._links.setdefault(link_name(url), (url, False))

    async def run(self, call: ToolCall) -> ToolOutcome:
        try:
            outcome = await self._dispatch(call)
        except CouncilError as error:
            outcome = ToolOutcome(str(error), f"{call.name} failed: {error}")
        summary = one_line(outcome.summary)
        if len(summary) > _SUMMARY_CHARS:
            summary = summary[: _SUMMARY_CHARS - 1] + "…"
        return ToolOutcome(printable(outcome.text[: self._max_chars]), summary, outcome.fetched)

    async def _dispatch(self, call: ToolCall) -> ToolOutcome:
        names = [tool.name for tool in self.tools]
        if call.name not in names:
            raise CouncilError(f"There is no such tool. Tools: {', '.join(names) or 'none'}.")
        if call.name == "read_link":
            return await self._read_link(call.arguments)
        work = {"list_files": self._list, "search": self._search, "read_file": self._read_file}
        return await asyncio.to_thread(work[call.name], call.arguments)

    def _list(self, arguments: Mapping[str, Any]) -> ToolOutcome:
        folder = str(arguments.get("folder") or "").removeprefix("./").strip("/")
        prefix = "" if folder in ("", ".") else f"{folder}/"
        if listing := self._evidence.overview(prefix, _LISTED_ENTRIES):
            return ToolOutcome(listing, f"Listed {prefix or 'the sources'}")
        raise CouncilError(f"There is no folder {folder}. Leave the folder out to see them all.")

    def _search(self, arguments: Mapping[str, Any]) -> ToolOutcome:
        query = _text(arguments, "query")
        blocks: list[str] = []
        for passage in self._evidence.search(query, _SEARCH_RESULTS):
            block = f"{passage.source.name}:{passage.line}-{passage.end_line}\n{passage.numbered}"
            if blocks and len("\n\n".join([*blocks, block])) > self._max_chars:
                break
            blocks.append(block)
        return ToolOutcome(
            "\n\n".join(blocks) or "Nothing matches. Try other words, or list the files.",
            f"Searched for “{query}”: {len(blocks)} passage{'' if len(blocks) == 1 else 's'}",
        )

    def _read_file(self, arguments: Mapping[str, Any]) -> ToolOutcome:
        path = _text(arguments, "path").removeprefix("./")
        if path in self._readable:
            return self._page(self._readable[path], arguments)
        names = list(self._readable)
        ends = [name for name in names if f"/{name}".endswith(f"/{path.lstrip('/')}")]
        if len(ends) == 1:
            return self._page(self._readable[ends[0]], arguments)
        near = ends[:10] or difflib.get_close_matches(path, names, cutoff=0.85)
        advice = f"Did you mean {' or '.join(near)}?" if near else "Use list_files or search."
        raise CouncilError(f"No attached file is called {path}. {advice}")

    async def _read_link(self, arguments: Mapping[str, Any]) -> ToolOutcome:
        name = link_name(_text(arguments, "url"))
        if name in self._readable:
            return self._page(self._readable[name], arguments)
        if name not in self._links:
            raise CouncilError(
                "Only links that the person gave or a web search returned can be read, "
                f"and {name} is not one."
            )
        url, allow_private = self._links[name]
        source = await read_link(url, allow_private=allow_private)
        if not source.text:
            raise CouncilError(f"{name} is an image, and has no text to read.")
        page = self._page(source, arguments)
        self._readable[name] = source
        return ToolOutcome(page.text, page.summary, source)

    def _page(self, source: Source, arguments: Mapping[str, Any]) -> ToolOutcome:
        lines = source.lines
        first = _line(arguments, "start_line") or 1
        last = min(_line(arguments, "end_line") or len(lines), len(lines))
        if first > last:
            raise CouncilError(f"{source.name} has lines 1 to {len(lines)}. Ask for some of those.")
        shown: list[str] = []
        room = self._max_chars - len(source.name) - 2 * _FOOTER_CHARS
        for number in range(first, last + 1):
            line = numbered_line(number, lines[number - 1])
            if len(line) > room:
                shown = shown or [f"{line[:room]} [The line is cut here; search finds the rest.]"]
                break
            shown.append(line)
            room -= len(line) + 1
        end = first + len(shown) - 1
        span = f"{source.name}:{first}-{end}"
        more = [f"[To read on, use start_line {end + 1}.]"] if end < last else []
        return ToolOutcome(
            "\n".join([f"{span} of {len(lines)} lines", *shown, *more]), f"Read {span}"
        )


def _text(arguments: Mapping[str, Any], key: str) -> str:
    value = arguments.get(key)
    if not isinstance(value, str | int) or not str(value).strip():
        raise CouncilError(f'Give "{key}" as text.')
    return str(value).strip()[:4_000]


def _line(arguments: Mapping[str, Any], key: str) -> int:
    """Zero if it was left out. Models also send numbers as text and as decimals."""
    try:
        return max(int(float(arguments.get(key) or 0)), 0)
    except (TypeError, ValueError, OverflowError):
        raise CouncilError(f'Give "{key}" as a whole number, or leave it out.') from None
