"""Rules that hold for every provider."""

import json
from itertools import pairwise

from tests.loopback.script import RefusedError, require

RETIRED = {"claude-sonnet-4-5", "claude-3-5-sonnet-latest", "gpt-4", "gpt-5", "gemini-2.0-flash"}


def check_key(protocol, key):
    if "bad" in key or (not key and protocol not in ("compatible", "ollama")):
        raise RefusedError("bad_key", f"Incorrect API key provided: {key}")


def check_model(model):
    if model in RETIRED or "unknown" in model or "retired" in model:
        raise RefusedError("unknown_model", f"model '{model}' not found")


def read_schema_in_prompt(call):
    """A model also obeys a schema that ends its prompt."""
    call.schema_enforced = call.schema is not None
    _, asked, schema = call.messages[-1].text.rpartition("JSON that fits this schema: ")
    if asked and not call.schema:
        call.schema = json.JSONDecoder().raw_decode(schema)[0]


def check_messages(messages, *, resumed=False):
    roles = [said.role for said in messages]
    require(roles and roles[0] == "user", "the first message must be the user's")
    require(resumed or roles[-1] == "user", "the conversation must end with a user message")
    for said in messages:
        filled = said.text.strip() or said.images or said.tool_calls or said.tool_results
        require(filled, "messages must have non-empty content")
    require(not messages[0].answered, "a tool result must follow its tool call")
    for before, after in pairwise(messages):
        require(before.role != after.role, "roles must alternate between user and assistant")
        paired = sorted(before.tool_calls) == sorted(after.answered)
        require(paired, "each tool call must have its result in the next message")
