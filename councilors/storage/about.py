"""Reads and edits the text of an ABOUT.md. Pure: no files, no Django.

The frontmatter is kept as YAML nodes, never as Python values. So `name: No` and `model: 4.10`
stay as typed, every message can name its line, and an edit touches only the value it changes.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, Literal, get_args

import frontmatter
import yaml

from councillib.errors import CouncilError
from councillib.text import printable

MAX_FRONTMATTER = 64_000
MAX_LENGTHS = {"name": 200, "description": 4000, "backend": 100, "model": 200, "avatar": 2000}
REQUIRED = ("name", "description", "backend")
LISTS = ("interests", "skills", "tool_servers")
NOT_A_NAME = "(not a name)"
Effort = Literal["low", "medium", "high"]
EFFORTS = get_args(Effort)

_OPENING = re.compile(r"\A[\s\ufeff]*-{3,}[^\S\r\n]*(\r\n|\n|\r)")
_CLOSING = re.compile(r"(?<=[\r\n])-{3,}[^\S\r\n]*(\r\n|\n|\r|\Z)")
_LINE = re.compile(r"^(\w+):(.*)", re.MULTILINE)
_NEWLINE = re.compile(r"\r\n?|\n")
# libyaml is ten times faster, but deep nesting overflows its stack. Short text cannot nest deeply.
_FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_FAST_BELOW = 2000

Entries = dict[str, tuple[yaml.Node, yaml.Node]]


@dataclass(frozen=True)
class About:
    name: str
    description: str
    backend: str
    model: str = ""
    temperature: float | None = None
    # As typed. Other programs write this field too, so an unknown value breaks nothing.
    effort: str = ""
    interests: tuple[str, ...] = ()
    avatar: str = ""
    skills: tuple[str, ...] = ()
    # Names, as typed. Anything else matches no server.
    tool_servers: tuple[str, ...] = ()
    prompt: str = ""


FIELDS = tuple(field.name for field in fields(About))
_KEYS = FIELDS[:-1]


@dataclass(frozen=True)
class _Document:
    """The four parts of the file, which join up to exactly its text."""

    label: str
    opening: str
    head: str
    closing: str
    body: str

    def error(self, line: int, message: str) -> CouncilError:
        """Makes an error at `line`, which counts from 0 within the frontmatter, as YAML does."""
        number = len(_NEWLINE.findall(self.opening)) + line + 1
        return CouncilError(f"{self.label}, line {number}: {message}")


def parse(text: str, label: str = "ABOUT.md") -> About:
    document = _split(text, label)
    entries = _entries(document, _FAST_LOADER if len(document.head) < _FAST_BELOW else None)
    values = {key: _value(document, key, node) for key, (_, node) in entries.items()}
    for key in REQUIRED:
        if not values.get(key):
            line = entries[key][0].start_mark.line if key in entries else -1
            raise document.error(line, f"`{key}` is required. Add a line such as `{key}: …`.")
    return About(**values, prompt=unix_lines(document.body).strip())


def loose_fields(text: str, label: str) -> dict[str, str]:
    """Reads the known fields of another program's file as text. Lists have commas."""
    document = _split(text, label)
    try:
        nodes = {key: node for key, (_, node) in _entries(document).items()}
    except CouncilError:
        # Such programs read line by line, so their files have `: ` in values without quotes.
        lines = _LINE.findall(unix_lines(document.head))
        return {key.lower(): printable(value).strip().strip("\"'") for key, value in lines}
    return {key: _loose(node) for key, node in nodes.items()}


def _loose(node: yaml.Node) -> str:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    plain = (each for each in items if isinstance(each, yaml.ScalarNode))
    return printable(", ".join(e.value for e in plain if not e.tag.endswith(":null"))).strip()


def compose(values: Mapping[str, Any]) -> str:
    """The text of a new ABOUT.md."""
    _check_names(values)
    post = frontmatter.Post(unix_lines(values.get("prompt", "")).strip())
    post.metadata = {key: comparable(values[key]) for key in _KEYS if _is_set(values.get(key))}
    text: str = frontmatter.dumps(post, Dumper=yaml.SafeDumper, sort_keys=False, width=math.inf)
    return f"{text}\n"


def revise(text: str, changes: Mapping[str, Any], label: str = "ABOUT.md") -> str:
    """The text with these fields changed, and every other character as it was."""
    _check_names(changes)
    before = parse(text, label)
    for key, value in changes.items():
        if comparable(value) != comparable(getattr(before, key)):
            text = _set(_split(text, label), key, value)
    return text


def pieces(text: str) -> list[tuple[str, str]]:
    """Cuts all before the body into named pieces: each field, and each line between fields."""
    document = _split(text, "ABOUT.md")
    head, found, done = document.head, [("opening", document.opening)], 0
    for key, value in _mapping(document, yaml.SafeLoader):
        start = max(done, head.rfind("\n", 0, key.start_mark.index) + 1)
        found += [(line, line) for line in head[done:start].splitlines(keepends=True)]
        while isinstance(value, yaml.SequenceNode) and not value.flow_style:
            value = value.value[-1]
        last = len(head[: max(value.end_mark.index, key.end_mark.index)].rstrip())
        done = head.index("\n", last) + 1
        found.append((f"field {key.value}".lower(), head[start:done]))
    found += [(line, line) for line in head[done:].splitlines(keepends=True)]
    return [*found, ("closing", document.closing.rstrip("\n") + "\n")]


def body_of(text: str) -> str:
    """What follows the frontmatter, if there is any."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    return text[closing.end() :] if closing else text


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def with_line_endings_of(original: str, text: str) -> str:
    """Gives the text the original's line endings, since browsers always send CRLF."""
    if unix_lines(text) == unix_lines(original):
        return original
    first = _NEWLINE.search(original)
    return unix_lines(text).replace("\n", first[0] if first else "\n")


def _split(text: str, label: str) -> _Document:
    opening = _OPENING.match(text)
    if not opening:
        raise CouncilError(
            f"{label}, line 1: the file must start with a line of `---`, then `name`, "
            "`description` and `backend`, then another line of `---`."
        )
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise CouncilError(f"{label}, line 1: no second line of `---` ends the frontmatter.")
    head = text[opening.end() : closing.start()]
    if len(head) > MAX_FRONTMATTER:
        raise CouncilError(
            f"{label}, line 1: the frontmatter is longer than {MAX_FRONTMATTER:,} characters. "
            "Put long text below the second `---`."
        )
    return _Document(label, opening[0], head, closing[0], text[closing.end() :])


def _entries(document: _Document, loader: Any = None) -> Entries:
    """The known fields, whatever their letter case."""
    entries: Entries = {}
    for key, value in _mapping(document, loader or yaml.SafeLoader):
        name = str(key.value).strip().lower() if isinstance(key, yaml.ScalarNode) else ""
        if name in entries:
            raise document.error(key.start_mark.line, f"`{name}` is set twice. Remove one.")
        if name in _KEYS:
            entries[name] = (key, value)
    return entries


def _mapping(document: _Document, loader: Any) -> list[tuple[yaml.Node, yaml.Node]]:
    try:
        # Text copied from a web page has no-break spaces, which YAML does not count as spaces.
        root = yaml.compose(re.sub("(?<=:)\xa0", " ", document.head), Loader=loader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning" in (error.context or "") else error.problem_mark
        raise document.error(
            mark.line if mark else 0,
            f"this is not valid YAML ({error.problem}). Write `field: value`, indent with "
            "spaces, and put quotes around a value that has `: ` in it or starts with a symbol.",
        ) from error
    except (yaml.YAMLError, RecursionError, UnicodeError) as error:
        message = "the frontmatter has control characters or nests too deeply. Simplify it."
        raise document.error(0, message) from error
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise document.error(0, "the frontmatter must be lines of `field: value`.")
    return root.value if root else []


def _value(document: _Document, key: str, node: yaml.Node) -> Any:
    if key == "tool_servers" and not _is_plain(node):
        return (NOT_A_NAME,)
    if key in LISTS:
        if isinstance(node, yaml.SequenceNode):
            items = [_text(document, key, item) for item in node.value]
        else:
            items = [item.strip() for item in _text(document, key, node).split(",")]
        return tuple(dict.fromkeys(filter(None, items)))
    if key == "effort" and not isinstance(node, yaml.ScalarNode):
        return ""
    text = _text(document, key, node)
    if key == "temperature":
        return _temperature(document, node, text) if text else None
    return text.lower() if key in ("backend", "effort") else text


def _is_plain(node: yaml.Node) -> bool:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return all(isinstance(each, yaml.ScalarNode) for each in items)


def _text(document: _Document, key: str, node: yaml.Node) -> str:
    line = node.start_mark.line
    if not isinstance(node, yaml.ScalarNode):
        raise document.error(line, f"`{key}` must be plain text. Put quotes around the value.")
    text = "" if node.tag.endswith(":null") else printable(node.value).strip()
    limit = MAX_LENGTHS.get(key, 200 if key == "temperature" else 2000)
    if len(text) > limit:
        raise document.error(line, f"`{key}` is longer than {limit:,} characters. Shorten it.")
    return text


def _temperature(document: _Document, node: yaml.Node, text: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= number <= 2:
        message = f"`temperature` is {text!r}. Use a number from 0 to 2, such as 0.7."
        raise document.error(node.start_mark.line, message)
    return number


def _set(document: _Document, key: str, value: Any) -> str:
    head, closing, body = document.head, document.closing, document.body
    newline = _NEWLINE.findall(document.opening)[-1]
    if key == "prompt":
        gap = body[: len(body) - len(body.lstrip())] if body.strip() else newline
        end = body[len(body.rstrip()) :] if body.strip() else newline
        body = gap + unix_lines(value).strip().replace("\n", newline) + end
        closing += "" if closing.endswith(("\n", "\r")) else newline
    elif key in (entries := _entries(document)):
        head = _replace(document, *entries[key], value, newline)
    else:
        indent = " " * entries["name"][0].start_mark.column if "name" in entries else ""
        head += f"{indent}{key}: {_yaml(value)}{newline}"
    return document.opening + head + closing + body


def _replace(document: _Document, key: yaml.Node, old: yaml.Node, value: Any, newline: str) -> str:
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
    line_break = _NEWLINE.search(head, node.end_mark.index - 1)
    return line_break.start() if line_break else len(head)


def _yaml(value: Any) -> str:
    """The value on one line."""
    if isinstance(value, list | tuple):
        return yaml.safe_dump(
            list(value), default_flow_style=True, allow_unicode=True, width=math.inf
        ).strip()
    value = comparable(value)
    style = '"' if isinstance(value, str) and len(value.splitlines()) > 1 else None
    text: str = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=math.inf)
    return text.removesuffix("\n...\n").strip()


def comparable(value: Any) -> Any:
    """The value without what a form adds to it. Every kind of empty is None."""
    if isinstance(value, str):
        return unix_lines(value).strip() or None
    return tuple(value) or None if isinstance(value, list | tuple) else value


def _is_set(value: Any) -> bool:
    return comparable(value) is not None


def _check_names(values: Mapping[str, Any]) -> None:
    if unknown := sorted(set(values) - set(FIELDS)):
        raise CouncilError(f"A councilor has no field {unknown[0]!r}. Use: {', '.join(FIELDS)}.")
