"""Asking for JSON and reading it back."""

import json
from typing import Any

from councillib.text import printable

TEXT = {"type": "string"}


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
    """The JSON object in an answer, or nothing. Some servers ignore the schema and add prose."""
    try:
        value, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        return {}
    return dict(value)


def text_in(value: object) -> str:
    """A field as one printable line. JSON escapes can carry controls that the stream could not."""
    if not isinstance(value, str):
        return ""
    return printable(" ".join(value.split()))
