"""Asking for JSON and reading it back."""

import json
import re
from typing import Any

from councillib.text import printable

TEXT = {"type": "string"}
# Each failed parse may read to the end of the answer, so the tries are counted.
MOST_OBJECTS = 50
_OPENING = re.compile(r'\{(?=\s*")')


def record(**properties: Any) -> dict[str, Any]:
    """An object schema in the strict form that every provider accepts."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def list_of(items: Any) -> dict[str, Any]:
    return {"type": "array", "items": items}


def one_of(values: list[str]) -> dict[str, Any]:
    return {"type": "string", "enum": values}


def read_object(text: str) -> dict[str, Any]:
    """Returns the longest JSON object in an answer, or an empty one.

    Some servers ignore the schema and add prose, which may have braces of its own.
    """
    found: dict[str, Any] = {}
    longest = position = 0
    for _ in range(MOST_OBJECTS):
        if not (opening := _OPENING.search(text, position)):
            break
        try:
            value, position = json.JSONDecoder().raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position = opening.end()
            continue
        if position - opening.start() >= longest:
            found, longest = value, position - opening.start()
    return found


def text_in(value: object) -> str:
    """A field as one printable line. JSON escapes can carry controls that the stream could not."""
    if not isinstance(value, str):
        return ""
    return printable(" ".join(value.split()))


def items_in(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
