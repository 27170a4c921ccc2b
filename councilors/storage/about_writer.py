"""Writes the text of an ABOUT.md, touching only the values that change. No files, no Django."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import frontmatter
import yaml

from councillib.errors import CouncilError
from councilors.storage.about import (
    FIELDS,
    KEYS,
    NEWLINE,
    Document,
    entries_of,
    parse,
    split,
    unix_lines,
)


def compose(values: Mapping[str, Any]) -> str:
    """The text of a new ABOUT.md."""
    _check_names(values)
    post = frontmatter.Post(unix_lines(values.get("prompt", "")).strip())
    post.metadata = {key: _comparable(values[key]) for key in KEYS if _is_set(values.get(key))}
    text: str = frontmatter.dumps(post, Dumper=yaml.SafeDumper, sort_keys=False, width=math.inf)
    return f"{text}\n"


def revise(text: str, changes: Mapping[str, Any], label: str = "ABOUT.md") -> str:
    """The text with these fields changed, and every other character as it was."""
    _check_names(changes)
    before = parse(text, label)
    for key, value in changes.items():
        if _comparable(value) != _comparable(getattr(before, key)):
            text = _set(split(text, label), key, value)
    return text


def _set(document: Document, key: str, value: Any) -> str:
    head, closing, body = document.head, document.closing, document.body
    newline = NEWLINE.findall(document.opening)[-1]
    if key == "prompt":
        gap = body[: len(body) - len(body.lstrip())] if body.strip() else newline
        end = body[len(body.rstrip()) :] if body.strip() else newline
        body = gap + unix_lines(value).strip().replace("\n", newline) + end
        closing += "" if closing.endswith(("\n", "\r")) else newline
    elif key in (entries := entries_of(document)):
        head = _replace(document, *entries[key], value, newline)
    else:
        indent = " " * entries["name"][0].start_mark.column if "name" in entries else ""
        head += f"{indent}{key}: {_yaml(value)}{newline}"
    return document.opening + head + closing + body


def _replace(document: Document, key: yaml.Node, old: yaml.Node, value: Any, newline: str) -> str:
    head = document.head
    start = head.index(":", key.end_mark.index) + 1
    items = old.value if isinstance(old, yaml.SequenceNode) and not old.flow_style else []
    # An alias has the position of its anchor, which belongs to another field.
    if any(node.start_mark.index < start for node in [old, *items]):
        message = f"`{key.value}` refers to another field with `*`. Edit ABOUT.md as text."
        raise document.error(key.start_mark.line, message)
    # A block of text ends after its line breaks, and a list item after its comment.
    end = _line_end(head, items[-1]) if items else old.end_mark.index
    end = start + len(head[start:end].rstrip())
    if items and value:
        lines = _list_lines(head[:end], items, value)
        indent = newline + " " * (_dash(head, items[0]) - _line_start(head, items[0]))
        return head[: _dash(head, items[0])] + indent.join(lines) + head[end:]
    return head[:start] + (f" {_yaml(value)}" if _is_set(value) else "") + head[end:]


def _list_lines(head: str, old: list[yaml.Node], new: Any) -> list[str]:
    """One item a line, as before. An item that stays keeps its quotes and its comment."""
    starts = [_dash(head, node) for node in old]
    texts = (head[start:end].rstrip() for start, end in pairwise([*starts, len(head)]))
    kept = dict(zip((node.value for node in old), texts, strict=True))
    return [kept.get(item) or f"- {_yaml(item)}" for item in new]


def _dash(head: str, item: yaml.Node) -> int:
    return head.rindex("-", 0, item.start_mark.index)


def _line_start(head: str, item: yaml.Node) -> int:
    return max(head.rfind(mark, 0, _dash(head, item)) for mark in "\r\n") + 1


def _line_end(head: str, node: yaml.Node) -> int:
    line_break = NEWLINE.search(head, node.end_mark.index - 1)
    return line_break.start() if line_break else len(head)


def _yaml(value: Any) -> str:
    """The value on one line."""
    if isinstance(value, list | tuple):
        return yaml.safe_dump(
            list(value), default_flow_style=True, allow_unicode=True, width=math.inf
        ).strip()
    value = _comparable(value)
    style = '"' if isinstance(value, str) and len(value.splitlines()) > 1 else None
    text: str = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=math.inf)
    return text.removesuffix("\n...\n").strip()


def _comparable(value: Any) -> Any:
    """The value without what a form adds to it. Every kind of empty is None."""
    if isinstance(value, str):
        return unix_lines(value).strip() or None
    return tuple(value) or None if isinstance(value, list | tuple) else value


def _is_set(value: Any) -> bool:
    return _comparable(value) is not None


def _check_names(values: Mapping[str, Any]) -> None:
    if unknown := sorted(set(values) - set(FIELDS)):
        raise CouncilError(f"A councilor has no field {unknown[0]!r}. Use: {', '.join(FIELDS)}.")
