"""Reads the text of an ABOUT.md. Pure: no files, no Django.

The frontmatter is kept as YAML nodes, never as Python values. So `name: No` and `model: 4.10`
stay as typed, and every message can name its line.
"""

import math
import re
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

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
NEWLINE = re.compile(r"\r\n?|\n")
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
KEYS = FIELDS[:-1]


@dataclass(frozen=True)
class Document:
    """The four parts of the file, which join up to exactly its text."""

    label: str
    opening: str
    head: str
    closing: str
    body: str

    def error(self, line: int, message: str) -> CouncilError:
        """Makes an error at `line`, which counts from 0 within the frontmatter, as YAML does."""
        number = len(NEWLINE.findall(self.opening)) + line + 1
        return CouncilError(f"{self.label}, line {number}: {message}")


def parse(text: str, label: str = "ABOUT.md") -> About:
    document = split(text, label)
    entries = entries_of(document, _FAST_LOADER if len(document.head) < _FAST_BELOW else None)
    values = {key: _value(document, key, node) for key, (_, node) in entries.items()}
    for key in REQUIRED:
        if not values.get(key):
            line = entries[key][0].start_mark.line if key in entries else -1
            raise document.error(line, f"`{key}` is required. Add a line such as `{key}: …`.")
    return About(**values, prompt=unix_lines(document.body).strip())


def loose_fields(text: str, label: str) -> dict[str, str]:
    """Reads the known fields of another program's file as text. Lists have commas."""
    document = split(text, label)
    try:
        nodes = {key: node for key, (_, node) in entries_of(document).items()}
    except CouncilError:
        # Such programs read line by line, so their files have `: ` in values without quotes.
        lines = _LINE.findall(unix_lines(document.head))
        return {key.lower(): printable(value).strip().strip("\"'") for key, value in lines}
    return {key: _loose(node) for key, node in nodes.items()}


def _loose(node: yaml.Node) -> str:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    plain = (each for each in items if isinstance(each, yaml.ScalarNode))
    return printable(", ".join(e.value for e in plain if not e.tag.endswith(":null"))).strip()


def pieces(text: str) -> list[tuple[str, str]]:
    """Cuts all before the body into named pieces: each field, and each line between fields."""
    document = split(text, "ABOUT.md")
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
    first = NEWLINE.search(original)
    return unix_lines(text).replace("\n", first[0] if first else "\n")


def split(text: str, label: str) -> Document:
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
    return Document(label, opening[0], head, closing[0], text[closing.end() :])


def entries_of(document: Document, loader: Any = None) -> Entries:
    """The known fields, whatever their letter case."""
    entries: Entries = {}
    for key, value in _mapping(document, loader or yaml.SafeLoader):
        name = str(key.value).strip().lower() if isinstance(key, yaml.ScalarNode) else ""
        if name in entries:
            raise document.error(key.start_mark.line, f"`{name}` is set twice. Remove one.")
        if name in KEYS:
            entries[name] = (key, value)
    return entries


def _mapping(document: Document, loader: Any) -> list[tuple[yaml.Node, yaml.Node]]:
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


def _value(document: Document, key: str, node: yaml.Node) -> Any:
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


def _text(document: Document, key: str, node: yaml.Node) -> str:
    line = node.start_mark.line
    if not isinstance(node, yaml.ScalarNode):
        raise document.error(line, f"`{key}` must be plain text. Put quotes around the value.")
    text = "" if node.tag.endswith(":null") else printable(node.value).strip()
    limit = MAX_LENGTHS.get(key, 200 if key == "temperature" else 2000)
    if len(text) > limit:
        raise document.error(line, f"`{key}` is longer than {limit:,} characters. Shorten it.")
    return text


def _temperature(document: Document, node: yaml.Node, text: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= number <= 2:
        message = f"`temperature` is {text!r}. Use a number from 0 to 2, such as 0.7."
        raise document.error(node.start_mark.line, message)
    return number
