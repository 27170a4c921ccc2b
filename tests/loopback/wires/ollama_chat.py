"""Ollama's /api/chat."""

import json

from tests.loopback.script import RefusedError, Said, tokens
from tests.loopback.wires import add_message, add_tool_result

REFUSALS = {
    "bad_key": (401, "unauthorized"),
    "no_credit": (402, "payment required"),
    "rate_limited": (429, "too many requests"),
    "server": (503, "server busy, please try again. maximum pending requests exceeded"),
    "unknown_model": (404, "model not found"),
    "too_long": (400, "the input length exceeds the context length"),
    "rejected": (400, "invalid request"),
}
DEFAULT_CONTEXT = 4096
GREETING = ""
THINKING_TOKENS = 600


def refusal(kind, reason):
    status, message = REFUSALS[kind]
    return status, {"error": reason or message}


def read(call):
    body, options = call.body, call.body.get("options", {})
    for message in body["messages"]:
        text = message.get("content", "")
        if message["role"] == "tool":
            add_tool_result(call, message["tool_name"], text)
        else:
            uses = [use["function"]["name"] for use in message.get("tool_calls", ())]
            add_message(call, Said(message["role"], text, len(message.get("images", ())), uses))
    call.tools = [tool["function"]["name"] for tool in body.get("tools") or ()]
    call.schema = body.get("format")
    call.temperature = options.get("temperature")
    call.effort, call.max_tokens = body.get("think"), options.get("num_predict")
    context = options.get("num_ctx", DEFAULT_CONTEXT)
    if tokens(call.system + call.prompt) > context:
        if body.get("truncate") is not False:
            # As the real one does: the start is lost, and nobody is told.
            call.system, call.messages = "", [Said("user", call.prompt[-context * 4 :])]
            return
        raise RefusedError("too_long")


def _line(message, **more):
    line = {"message": {"role": "assistant", "content": "", **message}, "done": False, **more}
    return json.dumps(line) + "\n"


def think(call, answer):
    """Spends the output limit on thinking, as these models do. Some cannot be told not to."""
    thinks = "deepseek-r1" in call.model or ("qwen3" in call.model and call.effort is not False)
    if thinks and call.max_tokens < THINKING_TOKENS:
        answer.text, answer.chunks, answer.thinking_only = None, None, True


def opening(call, answer):
    think(call, answer)
    return _line({"thinking": answer.thinking})


def delta(text, first):
    return _line({"content": text})


def closing(call, answer):
    uses = [{"function": {"name": name, "arguments": args}} for name, args in answer.tool_calls]
    counts = {"prompt_eval_count": call.bill.input, "eval_count": call.bill.output}
    reason = "length" if answer.ending == "length" else "stop"
    frames = _line({"tool_calls": uses}) if uses else ""
    return frames + _line({}, done=True, done_reason=reason, **counts)


def error(kind="server", reason="model runner has unexpectedly stopped"):
    return json.dumps(refusal(kind, reason)[1]) + "\n"
