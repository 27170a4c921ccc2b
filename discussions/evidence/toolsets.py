"""The interface that every tool is offered through."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from councillib.documents.source import one_line
from councillib.errors import CouncilError
from councillib.providers.contract import Tool, ToolCall
from councillib.text import printable

MAX_OUTPUT_CHARS = 12_000
_SUMMARY_CHARS = 200
_ARGUMENT_CHARS = 4_000
_CUT = "\n[The rest was cut.]"


@dataclass(frozen=True)
class ToolOutcome:
    """`text` is for the model, and `summary` is one line for people.

    A `query` is stored and shown with that text. `sources` names those that the text quotes.
    """

    text: str
    summary: str
    query: str = ""
    failed: bool = False
    sources: tuple[str, ...] = ()


class Toolset(Protocol):
    @property
    def tools(self) -> tuple[Tool, ...]: ...

    async def run(self, call: ToolCall) -> ToolOutcome:
        """Calls one of `tools`. A CouncilError tells the model what to do differently."""


class CombinedToolset:
    """Several toolsets as one, whose outcomes are bounded, printable, and never an exception."""

    def __init__(self, toolsets: Sequence[Toolset], max_chars: int = MAX_OUTPUT_CHARS) -> None:
        self._toolsets, self._max_chars = toolsets, max_chars

    @property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(tool for toolset in self._toolsets for tool in toolset.tools)

    async def run(self, call: ToolCall) -> ToolOutcome:
        try:
            outcome = await self._owner(call.name).run(call)
        except CouncilError as error:
            outcome = ToolOutcome(str(error), f"{call.name} failed: {error}", failed=True)
        text, summary = printable(outcome.text), one_line(outcome.summary)
        if len(text) > self._max_chars:
            text = text[: self._max_chars - len(_CUT)] + _CUT
        if len(summary) > _SUMMARY_CHARS:
            summary = summary[: _SUMMARY_CHARS - 1] + "…"
        return replace(outcome, text=text, summary=summary)

    def _owner(self, name: str) -> Toolset:
        for toolset in self._toolsets:
            if any(tool.name == name for tool in toolset.tools):
                return toolset
        names = ", ".join(tool.name for tool in self.tools)
        raise CouncilError(f"There is no such tool. Tools: {names or 'none'}.")


def define(name: str, description: str, required: list[str], **parameters: str) -> Tool:
    """A tool whose parameters are text, or whole numbers if their names end in `_line`."""
    properties = {
        key: {"type": "integer" if key.endswith("_line") else "string", "description": about}
        for key, about in parameters.items()
    }
    schema = {"type": "object", "properties": properties, "required": required}
    return Tool(name, description, schema)


def text_argument(arguments: Mapping[str, Any], key: str, longest: int = _ARGUMENT_CHARS) -> str:
    value = arguments.get(key)
    if not isinstance(value, str | int) or not (text := printable(str(value)).strip()):
        raise CouncilError(f'Give "{key}" as text.')
    if len(text) > longest:
        raise CouncilError(f'Keep "{key}" under {longest:,} characters.')
    return text
