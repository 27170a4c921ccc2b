"""Names and schemas as servers write them, against the strictest of the providers' rules."""

import re
from typing import Literal

import ollama
import pytest
from google.genai import types as gemini
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from councillib.errors import CouncilError
from tests.loopback.schemas import subschemas
from tool_servers.client.contract import Address
from tool_servers.client.portable import as_tool, own_arguments, portable_schema, tool_name

KEYWORDS = {"type", "description", "enum", "items", "properties", "required"}


def portable(schema):
    return portable_schema(schema, Address().cleaned)


def field(schema):
    return portable({"properties": {"x": schema}})["properties"]["x"]


class Filter(BaseModel):
    field: Literal["title", "body"]
    within: list["Filter"] = []


class Search(BaseModel):
    query: str = Field(description="Words.")
    limit: int | None = Field(10, ge=1)
    filter: Filter | None = None
    page: int | str = 1
    level: Literal[1, 2] = 1


def test_references_and_optional_fields_are_written_out():
    schema = portable(Search.model_json_schema())
    assert schema["required"] == ["query"]
    assert schema["properties"]["limit"] == {
        "type": "integer",
        "description": "(default: 10) (minimum: 1)",
    }
    assert schema["properties"]["filter"]["properties"]["field"]["enum"] == ["title", "body"]
    assert "may also be: string" in schema["properties"]["page"]["description"]
    assert "one of: [1, 2]" in schema["properties"]["level"]["description"]


def test_the_strictest_sdks_keep_every_type():
    tool = as_tool("wiki", "search", "", portable(Search.model_json_schema()))
    for_ollama = ollama.Tool.Function.model_validate(vars(tool)).parameters.properties
    assert all(each.type for each in for_ollama.values())
    assert all(each.type for each in gemini.Schema(**tool.parameters).properties.values())


def test_alternatives_at_the_top_become_one_object():
    by_id = {"properties": {"by": {"const": "id"}, "id": {}}, "required": ["by", "id"]}
    by_name = {"properties": {"by": {"const": "name"}, "name": {}}, "required": ["by", "name"]}
    assert portable({"type": "object", "oneOf": [by_id, by_name]}) == {
        "type": "object",
        "properties": {"by": {"type": "string", "enum": ["id", "name"]}, "id": {}, "name": {}},
        "required": ["by"],
    }


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"type": ["null", "boolean"]}, {"type": "boolean"}),
        ({"$ref": "https://example.com/schema.json"}, {}),
        ({"$ref": "#/missing"}, {}),
        (True, {}),
    ],
)
def test_odd_fields(schema, expected):
    assert field(schema) == expected


def test_references_that_multiply_are_refused():
    levels = {
        str(n): {"properties": {k: {"$ref": f"#/$defs/{n + 1}"} for k in "abcd"}} for n in range(12)
    }
    with pytest.raises(CouncilError, match="too large"):
        portable({"$defs": levels, "$ref": "#/$defs/0"})


WORDS = st.sampled_from(
    [
        *sorted(KEYWORDS),
        "anyOf",
        "oneOf",
        "allOf",
        "$ref",
        "const",
        "#",
        "object",
        "array",
        "string",
    ]
)
JSON = st.recursive(
    st.none() | st.integers(0, 2) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=60)
@given(JSON)
def test_any_schema_leaves_only_plain_keywords(schema):
    assert all(set(each) <= KEYWORDS for each in subschemas(field(schema)))


def test_names_fit_and_stay_apart():
    names = ["a.b", "a_b", "a/b", "a b", "検索", "取得", "x" * 100, "x" * 101, "read_file"]
    fitted = [tool_name("wiki", name) for name in names]
    assert all(re.fullmatch(r"wiki__[A-Za-z0-9_-]{1,58}", name) for name in fitted)
    assert len(set(fitted)) == len(names)


def test_arguments_get_their_own_names_back():
    names = ["$filter", "page[size]", "2fa", "-i", "plain"]
    schema = portable({"properties": {name: {} for name in names}, "required": ["$filter"]})
    told = as_tool("wiki", "search", "", schema).parameters
    assert all(re.fullmatch(r"[A-Za-z_]\w{0,63}", name) for name in told["properties"])
    assert told["required"] == list(told["properties"])[:1]
    assert list(own_arguments(told["properties"], schema)) == names
