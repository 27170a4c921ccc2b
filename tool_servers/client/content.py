"""Turns what a server sent into text that may be stored and shown."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence

from mcp import types

from councillib.errors import CouncilError
from tool_servers.client.contract import Address, Listed
from tool_servers.client.portable import portable_schema

NOT_READ_ONLY = "Its server does not mark it as read-only."
NOTHING = "[The tool returned nothing.]"
LONGEST_RESULT = 200_000
# Some OpenAI-compatible servers refuse more.
LONGEST_DESCRIPTION = 1_024
LONGEST_NAME = 128
# A result is read by the line, and one line of JSON may be all of it.
_LONG_LINE = re.compile(r"(?=.{601})(?:(.{300,600}) |(.{300,599},|.{600}))")
_CUT = f"\n[The result was cut at {LONGEST_RESULT:,} characters.]"


def listed(tools: Sequence[types.Tool], address: Address) -> list[Listed]:
    """Leaves out any whose name could not be shown as it is."""
    counts = Counter(tool.name for tool in tools)
    return [
        _listed(tool, address, is_repeated=counts[name] > 1)
        for name, tool in {tool.name: tool for tool in tools}.items()
        if name.strip() and name.isprintable() and len(name) <= LONGEST_NAME
    ]


def _listed(tool: types.Tool, address: Address, *, is_repeated: bool) -> Listed:
    said = tool.model_dump(
        mode="json",
        by_alias=True,
        exclude_none=True,
        include={"name", "title", "description", "input_schema", "output_schema", "annotations"},
    )
    digest = hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()
    try:
        parameters, problem = portable_schema(tool.input_schema, address.cleaned), ""
    except CouncilError as error:
        parameters, problem = {}, str(error)
    if is_repeated:
        problem = "Its server lists several tools of this name."
    if not (tool.annotations and tool.annotations.read_only_hint):
        problem = NOT_READ_ONLY
    description = address.cleaned(tool.description or tool.title or "", LONGEST_DESCRIPTION)
    return Listed(tool.name, description.strip(), parameters, digest, problem)


def text_of(result: types.CallToolResult) -> str:
    parts = [_part(each) for each in result.content]
    has_text = any(isinstance(each, types.TextContent) and each.text for each in result.content)
    # By the protocol, a text repeats the structured content.
    if result.structured_content is not None and not has_text:
        parts.insert(0, json.dumps(result.structured_content, ensure_ascii=False, indent=1))
    return "\n".join(parts)


def readable(text: str, address: Address) -> str:
    """Masks secrets, cuts what is too long, and breaks long lines."""
    text = address.cleaned(text.replace("\r\n", "\n"), LONGEST_RESULT + 1)
    text = text[:LONGEST_RESULT] + _CUT * (len(text) > LONGEST_RESULT)
    lines = (_LONG_LINE.sub("\\1\\2\n", line) if line[600:] else line for line in text.split("\n"))
    return "\n".join(lines) if text.strip() else NOTHING


def _part(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[Resource {resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            return _unread(f"The file {blob.uri}", blob.mime_type, blob.blob)
        case types.ImageContent():
            return _unread("An image", block.mime_type, block.data)
        case types.AudioContent():
            return _unread("A recording", block.mime_type, block.data)
        case types.ResourceLink():
            return f"[A link, which was not opened: {block.name}, {block.uri}]"
    return "[Content of an unknown kind was left out.]"


def _unread(what: str, media_type: str | None, encoded: str) -> str:
    size = len(encoded.rstrip("=")) * 3 // 4
    return f"[{what} was left out: {media_type or 'unknown type'}, {size:,} bytes.]"
