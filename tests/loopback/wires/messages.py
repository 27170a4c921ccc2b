"""Anthropic Messages."""

import json

from tests.loopback.caching import as_blocks
from tests.loopback.schemas import is_closed, subschemas
from tests.loopback.script import RefusedError, Said, require
from tests.loopback.wires import WEB_QUERY, event

REFUSALS = {
    "bad_key": (401, "authentication_error", "invalid x-api-key"),
    "no_credit": (400, "invalid_request_error", "Your credit balance is too low to access the API"),
    "rate_limited": (429, "rate_limit_error", "This request would exceed your rate limit"),
    "server": (529, "overloaded_error", "Overloaded"),
    "unknown_model": (404, "not_found_error", "model: not found"),
    "too_long": (400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000"),
    "rejected": (400, "invalid_request_error", "Invalid request"),
}
ENDINGS = {"stop": "end_turn", "tools": "tool_use", "length": "max_tokens", "blocked": "refusal"}
ENDINGS["paused"] = "pause_turn"
GREETING = ""
LARGEST_REQUEST = 32_000_000
UNSUPPORTED_KEYWORDS = {"minimum", "maximum", "minLength", "maxLength", "maxItems"}


def refusal(kind, reason):
    status, name, message = REFUSALS[kind]
    return status, {"type": "error", "error": {"type": name, "message": reason or message}}


def read(call):
    body = call.body
    call.system = _text(as_blocks(body.get("system", [])))
    call.messages = [_said(m["role"], as_blocks(m["content"])) for m in body["messages"]]
    call.tools = [tool["name"] for tool in body.get("tools", ()) if "input_schema" in tool]
    call.web_search = len(body.get("tools", ())) > len(call.tools)
    call.may_call_tools = body.get("tool_choice", {}).get("type") != "none"
    call.schema = body.get("output_config", {}).get("format", {}).get("schema")
    call.effort = body.get("output_config", {}).get("effort")
    call.max_tokens = body.get("max_tokens")
    if int(call.headers.get("Content-Length", 0)) > LARGEST_REQUEST:
        raise RefusedError("too_long", "Request exceeds the maximum size")
    refused = call.effort and "haiku-4" in call.model
    require(not refused, "This model does not support the effort parameter.")
    require("max_tokens" in body, "max_tokens: Field required")
    require("temperature" not in body, "temperature: Extra inputs are not permitted")
    require(json.dumps(body).count('"cache_control":') <= 4, "at most 4 cache_control blocks")
    require(call.tools or not call.tool_results, "tool_use blocks need `tools`")
    if call.schema:
        require(is_closed(call.schema), "'additionalProperties' must be explicitly set to false")
        for part in subschemas(call.schema):
            supported = not UNSUPPORTED_KEYWORDS & set(part) and part.get("minItems", 0) <= 1
            require(supported, "output_config.format.schema: a constraint is not supported")


def is_resumed(call):
    """Whether the last message is a paused turn, sent back as it came."""
    blocks = as_blocks(call.body["messages"][-1]["content"])
    return any(block["type"] == "server_tool_use" for block in blocks)


def _text(blocks):
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    require(all(text.strip() for text in texts), "text content blocks must be non-empty")
    return "".join(texts)


def _said(role, blocks):
    def of(kind):
        return [block for block in blocks if block["type"] == kind]

    require(all(b.get("signature") == "signed" for b in of("thinking")), "Invalid `signature`")
    results = of("tool_result")
    return Said(
        role,
        _text(blocks),
        len(of("image")),
        [block["id"] for block in of("tool_use")],
        [block["content"] for block in results],
        [block["tool_use_id"] for block in results],
    )


def _block(index, block, *deltas):
    frames = [event("content_block_delta", index=index, delta=delta) for delta in deltas]
    start = event("content_block_start", index=index, content_block=block)
    return start + "".join(frames) + event("content_block_stop", index=index)


def _tool_block(index, block, arguments):
    text = json.dumps(arguments)
    halves = [{"type": "input_json_delta", "partial_json": t} for t in (text[:3], text[3:])]
    return _block(index, {**block, "input": {}}, *halves)


def opening(call, answer):
    bill = call.bill
    usage = {
        "input_tokens": bill.input - bill.cache_read - bill.cache_write,
        "cache_read_input_tokens": bill.cache_read,
        "cache_creation_input_tokens": bill.cache_write,
        "output_tokens": 1,
    }
    message = {"id": "msg_1", "role": "assistant", "model": call.model, "content": []}
    frames = event("message_start", message={**message, "type": "message", "usage": usage})
    return frames + _block(
        0,
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": answer.thinking},
        {"type": "signature_delta", "signature": "signed"},
    )


def delta(text, first):
    start = {"type": "text", "text": ""}
    frame = event("content_block_start", index=1, content_block=start) if first else ""
    return frame + event("content_block_delta", index=1, delta={"type": "text_delta", "text": text})


def _citations(answer):
    cited = [{"url": u, "title": t, "cited_text": text} for u, t, text in answer.pages if text]
    deltas = [{"type": "citations_delta", "citation": citation} for citation in cited]
    return "".join(event("content_block_delta", index=1, delta=delta) for delta in deltas)


def closing(call, answer):
    frames = [_citations(answer) + event("content_block_stop", index=1)] if call.answer else []
    if answer.web_results:
        use = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search"}
        frames.append(_tool_block(len(frames) + 1, use, {"query": WEB_QUERY}))
        found = [{"type": "web_search_result", "url": u, "title": t} for u, t, _ in answer.pages]
        result = {"type": "web_search_tool_result", "tool_use_id": use["id"], "content": found}
        frames.append(_block(len(frames) + 1, result))
    for index, (name, arguments) in enumerate(answer.tool_calls, len(frames) + 1):
        use = {"type": "tool_use", "id": f"toolu_{call.number}_{index}", "name": name}
        frames.append(_tool_block(index, use, arguments))
    searches = {"web_search_requests": int(bool(answer.web_results))}
    usage = {"output_tokens": call.bill.output, "server_tool_use": searches}
    frames.append(
        event("message_delta", delta={"stop_reason": ENDINGS[answer.ending]}, usage=usage)
    )
    return "".join(frames) + event("message_stop")


def error(kind="server", reason=""):
    return event("error", error=refusal(kind, reason)[1]["error"])
