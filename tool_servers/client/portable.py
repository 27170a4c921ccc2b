"""Names and schemas that every provider takes.

A schema keeps only `type`, `description`, `enum`, `items`, `properties` and `required`. References
are written out, alternatives are merged, and other rules become words in the description. The
server still checks the arguments against its own schema.
"""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

from councillib.errors import CouncilError
from councillib.providers.contract import Tool

Schema = dict[str, Any]
# Makes a server's text safe to keep, at no more than this length.
Clean = Callable[[str, int], str]

LONGEST_NAME = 64
_MOST_NODES, _DEEPEST, _MOST_CHARS, _DESCRIPTION_CHARS = 2_000, 30, 20_000, 1_000
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_IN_WORDS = (
    *("default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum"),
    *("exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"),
)
_TOO_LARGE = "Its arguments are too large or too deeply nested to describe to a model."


def as_tool(server: str, name: str, description: str, parameters: Mapping[str, Any]) -> Tool:
    """Returns the tool as models know it. No server's or built-in tool's name has `__` in it."""
    named = {
        **parameters,
        "properties": {_key(key): each for key, each in parameters["properties"].items()},
        "required": [_key(key) for key in parameters.get("required", ())],
    }
    return Tool(tool_name(server, name), description or f"A tool of {server}.", named)


def tool_name(server: str, name: str) -> str:
    return _fitted(f"{server}__{name}", "[^A-Za-z0-9_-]")


def own_arguments(arguments: Mapping[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Gives a model's arguments the names that the server knows."""
    names = {_key(key): key for key in parameters["properties"]}
    return {names.get(key, key): value for key, value in arguments.items()}


def portable_schema(schema: Schema, clean: Clean) -> Schema:
    plain = _Simplifier(schema, clean).simplified(schema, ("#",))
    plain = {key: plain[key] for key in ("properties", "required") if key in plain}
    if len(json.dumps(plain)) > _MOST_CHARS:
        raise CouncilError(_TOO_LARGE)
    return {"type": "object", "properties": {}, **plain}


def _key(name: str) -> str:
    return _fitted(name, r"\A(?![A-Za-z_]).?|[^A-Za-z0-9_]")


def _fitted(name: str, forbidden: str) -> str:
    """A name that must change gets a digest, so that two never become one."""
    plain = re.sub(forbidden, "_", name)
    if plain == name and len(name) <= LONGEST_NAME:
        return name
    return f"{plain[: LONGEST_NAME - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class _Simplifier:
    def __init__(self, root: Schema, clean: Clean) -> None:
        self._root, self._clean, self._nodes = root, clean, 0

    def simplified(self, node: object, path: tuple[str, ...]) -> Schema:
        """`path` has an entry for each level above, which is its reference if it had one."""
        self._nodes += 1
        if self._nodes > _MOST_NODES or len(path) > _DEEPEST:
            raise CouncilError(_TOO_LARGE)
        if not isinstance(node, dict):
            return {}
        below = (*path, "")
        parts = [self._own(node, below)]
        if isinstance(reference := node.get("$ref"), str):
            parts.append(self._referred(reference, path))
        parts += [self.simplified(each, below) for each in _list(node.get("allOf"))]
        choices = [*_list(node.get("anyOf")), *_list(node.get("oneOf"))]
        choices = [e for e in choices if not (isinstance(e, dict) and e.get("type") == "null")]
        if choices:
            parts.append(_any_of([self.simplified(each, below) for each in choices]))
        return _completed(_all_of(parts))

    def _referred(self, reference: str, path: tuple[str, ...]) -> Schema:
        """One that leads outside the schema is never fetched, and allows anything."""
        if reference in path:
            return {"type": "object", "description": "Nested, with the same fields."}
        start, *steps = reference.split("/")
        found: Any = self._root if start == "#" else None
        for step in steps:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            within = {str(n): e for n, e in enumerate(found)} if isinstance(found, list) else found
            found = within.get(key) if isinstance(within, dict) else None
        return self.simplified(found, (*path, reference))

    def _own(self, node: Schema, below: tuple[str, ...]) -> Schema:
        kinds = [kind for kind in _list(node.get("type")) if kind in _TYPES]
        own: Schema = {"type": kinds[0]} if kinds else {}
        words = [str(node.get("description") or "")[:_DESCRIPTION_CHARS], _also(kinds[1:])]
        words += [f"({key}: {_json(node[key])})" for key in _IN_WORDS if node.get(key) is not None]
        values = [node["const"]] if "const" in node else _list(node.get("enum"))
        values = [value for value in values if value is not None]
        if values and all(isinstance(value, str) and value for value in values):
            own |= {"type": "string", "enum": [self._clean(v, _MOST_CHARS) for v in values]}
        elif values:
            # Gemini takes only text in an enum, and no empty text.
            words.append(f"(one of: {_json(values)})")
        if description := self._clean(" ".join(filter(None, words)), _MOST_CHARS):
            own["description"] = description
        if isinstance(fields := node.get("properties"), dict):
            named = (name for name in fields if name.isprintable())
            own["properties"] = {name: self.simplified(fields[name], below) for name in named}
        if items := _list(node.get("items")) + _list(node.get("prefixItems")):
            own["items"] = _any_of([self.simplified(each, below) for each in items])
        return own | {"required": [n for n in _list(node.get("required")) if isinstance(n, str)]}


def _all_of(parts: list[Schema]) -> Schema:
    """The first to give a keyword wins, but fields and descriptions add up."""
    merged = {key: value for part in reversed(parts) for key, value in part.items()}
    if "properties" in merged:
        merged["properties"] = {n: e for p in parts for n, e in p.get("properties", {}).items()}
    if "description" in merged:
        merged["description"] = " ".join(_once(p.get("description") for p in parts))
    return merged | {"required": _once(name for p in parts for name in p.get("required", ()))}


def _any_of(choices: list[Schema]) -> Schema:
    """Merges those of the first one's type, and names the other types."""
    kind = choices[0].get("type")
    alike = [each for each in choices if each.get("type") == kind]
    others = _once(each.get("type") for each in choices if each.get("type") != kind)
    merged = _all_of([*alike, *([{"description": _also(others)}] if others else [])])
    merged["required"] = [
        name for name in merged["required"] if all(name in e.get("required", ()) for e in alike)
    ]
    merged.pop("enum", None)
    if all("enum" in each for each in alike):
        merged["enum"] = _once(value for each in alike for value in each["enum"])
    for name in merged.get("properties", ()):
        fields = (each.get("properties", {}) for each in alike)
        merged["properties"][name] = _any_of([each[name] for each in fields if name in each])
    return _completed(merged)


def _completed(schema: Schema) -> Schema:
    """Gives it the keywords that its type needs, and none of another type's."""
    implied = "object" if "properties" in schema else "array" if "items" in schema else None
    kind = schema.get("type", implied)
    fields = schema.get("properties", {}) if kind == "object" else {}
    kept = {
        "type": kind,
        "description": schema.get("description"),
        "enum": schema.get("enum") if kind == "string" else None,
        "properties": fields,
        "required": [name for name in schema.get("required", ()) if name in fields],
    }
    items = {"items": schema.get("items", {})} if kind == "array" else {}
    return {key: value for key, value in kept.items() if value} | items


def _also(kinds: list[str]) -> str:
    return f"(may also be: {', '.join(kinds)})" if kinds else ""


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _once(items: Any) -> list[Any]:
    return list(dict.fromkeys(filter(None, items)))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:_DESCRIPTION_CHARS]
