"""OpenAI Chat Completions."""

import json

from tests.loopback.caching import as_blocks, needs_breakpoints
from tests.loopback.schemas import is_closed, requires_everything
from tests.loopback.script import Said, require
from tests.loopback.wires import add_message, add_tool_result, data

REFUSALS = {
    "bad_key": (401, "invalid_api_key", "Incorrect API key provided"),
    "no_credit": (429, "credit_balance_exhausted", "You have run out of credits."),
    "rate_limited": (429, "rate_limit_exceeded", "Rate limit reached. See your billing page."),
    "server": (503, "server_error", "The server is overloaded."),
    "unknown_model": (404, "model_not_found", "The model does not exist."),
    "too_long": (400, "context_length_exceeded", "Your input exceeds the context window."),
    "rejected": (400, None, "Invalid request"),
}
ENDINGS = {"stop": "stop", "tools": "tool_calls", "length": "length", "blocked": "content_filter"}
GREETING = ": waiting\n\n"
TOOLS_NEED_RESPONSES = (
    "Function tools with reasoning_effort are not supported for this model in "
    "/v1/chat/completions. Please use /v1/responses instead."
)


def refusal(kind, reason):
    status, code, message = REFUSALS[kind]
    name = "insufficient_quota" if kind == "no_credit" else "invalid_request_error"
    return status, {"error": {"message": reason or message, "type": name, "code": code}}


def read(call):
    body = call.body
    for message in body["messages"]:
        if message["role"] == "tool":
            add_tool_result(call, message["tool_call_id"], message["content"])
        else:
            heard = said(message)
            heard.tool_calls = [use["id"] for use in message.get("tool_calls", ())]
            add_message(call, heard)
            kept = not heard.tool_calls or message.get(_reasoning_field(call))
            require(kept, f"The `{_reasoning_field(call)}` must be passed back to the API.")
    call.tools = [tool["function"]["name"] for tool in body.get("tools", ())]
    read_options(call, body.get("response_format", {}).get("json_schema", {}))
    call.effort = body.get("reasoning_effort")
    call.max_tokens = body.get("max_tokens") or body.get("max_completion_tokens")
    refused = "max_tokens" in body and call.model.startswith("gpt-6")
    require(not refused, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")


def check_tools(call):
    require(not (call.tools and needs_breakpoints(call.model)), TOOLS_NEED_RESPONSES)


def _reasoning_field(call):
    return "reasoning_content" if "deepseek" in call.model else "reasoning"


def said(message):
    blocks = as_blocks(message.get("content") or [])
    texts = [block["text"] for block in blocks if "text" in block]
    return Said(message["role"], "".join(texts), len(blocks) - len(texts))


def read_options(call, output_format):
    call.may_call_tools = call.body.get("tool_choice") != "none"
    call.temperature = call.body.get("temperature")
    call.schema = output_format.get("schema")
    refused = call.temperature is not None and call.model.startswith("gpt-6")
    require(not refused, "Unsupported parameter: 'temperature' is not supported with this model.")
    if output_format.get("strict"):
        strict = is_closed(call.schema) and requires_everything(call.schema)
        require(strict, "Invalid schema: objects must be closed and require every property")


def _chunk(change, finish_reason=None):
    choice = {"index": 0, "delta": change, "finish_reason": finish_reason}
    return data({"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [choice]})


def opening(call, answer):
    return _chunk({"role": "assistant", _reasoning_field(call): answer.thinking})


def delta(text, first):
    return _chunk({"content": text})


def closing(call, answer):
    frames = ""
    for index, (name, arguments) in enumerate(answer.tool_calls):
        text = json.dumps(arguments)
        function = {"name": name, "arguments": text[:3]}
        start = {"index": index, "id": f"call_{call.number}_{index}", "function": function}
        frames += _chunk({"tool_calls": [start]})
        frames += _chunk({"tool_calls": [{"index": index, "function": {"arguments": text[3:]}}]})
    frames += _chunk({}, ENDINGS[answer.ending])
    if call.body.get("stream_options", {}).get("include_usage"):
        bill = call.bill
        cached = {"cached_tokens": bill.cache_read, "cache_write_tokens": bill.cache_write}
        usage = {"prompt_tokens": bill.input, "completion_tokens": bill.output}
        usage |= {"prompt_tokens_details": cached} | ({"cost": answer.cost} if answer.cost else {})
        frames += data({"choices": [], "usage": usage})
    return frames + "data: [DONE]\n\n"


def error(kind="server", reason=""):
    return data(refusal(kind, reason)[1])
