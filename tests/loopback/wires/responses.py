"""OpenAI Responses."""

import json

from tests.loopback.script import Said, require
from tests.loopback.wires import WEB_QUERY, add_message, add_tool_result, chat, event

refusal = chat.refusal
INCOMPLETE = {"length": "max_output_tokens", "blocked": "content_filter"}
GREETING = event("response.created", response={"id": "resp_1", "status": "in_progress"})


def read(call):
    body = call.body
    call.system = body.get("instructions") or ""
    for item in body["input"]:
        _read_item(call, item)
    call.tools = [tool["name"] for tool in body.get("tools", ()) if tool["type"] == "function"]
    call.web_search = len(body.get("tools", ())) > len(call.tools)
    chat.read_options(call, body.get("text", {}).get("format", {}))
    call.effort = body.get("reasoning", {}).get("effort")
    call.max_tokens = body.get("max_output_tokens")


def _read_item(call, item):
    kind = item.get("type", "message")
    if kind == "message":
        add_message(call, chat.said(item))
    elif kind == "function_call_output":
        add_tool_result(call, item["call_id"], item["output"])
    elif kind == "function_call":
        if call.messages[-1].role != "assistant":
            call.messages.append(Said("assistant"))
        call.messages[-1].tool_calls.append(item["call_id"])
    elif kind == "reasoning":
        require(item.get("encrypted_content"), "Items are not persisted when `store` is false.")


def opening(call, answer):
    started = event("response.output_item.added", item={"type": "reasoning", "id": "rs_1"})
    return started + event("response.reasoning_summary_text.delta", delta=answer.thinking)


def delta(text, first):
    return event("response.output_text.delta", item_id="msg_1", output_index=1, delta=text)


def _searches(included, pages):
    search = {"type": "web_search_call", "action": {"type": "search", "query": WEB_QUERY}}
    if "web_search_call.action.sources" in included:
        search["action"]["sources"] = [{"type": "url", "url": url} for url, _, _ in pages]
    if "web_search_call.results" in included:
        search["results"] = [{"url": u, "title": t, "snippet": text} for u, t, text in pages]
    opened = {"type": "open_page", "url": pages[0][0]}
    return [search, {"type": "web_search_call", "action": opened}]


def closing(call, answer):
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}]
    if "reasoning.encrypted_content" in call.body.get("include", ()):
        output[0]["encrypted_content"] = "signed"
    if answer.web_results:
        output += _searches(call.body.get("include", ()), answer.pages)
    if call.answer:
        notes = [{"type": "url_citation", "url": u, "title": t} for u, t, _ in answer.pages[:1]]
        content = [{"type": "output_text", "text": call.answer, "annotations": notes}]
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    for index, (name, arguments) in enumerate(answer.tool_calls):
        use = {"call_id": f"call_{call.number}_{index}", "arguments": json.dumps(arguments)}
        output.append({"type": "function_call", "name": name, **use})
    bill = call.bill
    cached = {"cached_tokens": bill.cache_read, "cache_write_tokens": bill.cache_write}
    usage = {"input_tokens": bill.input, "output_tokens": bill.output}
    response = {"id": "resp_1", "output": output, "usage": usage | {"input_tokens_details": cached}}
    if reason := INCOMPLETE.get(answer.ending):
        details = {"incomplete_details": {"reason": reason}}
        return event("response.incomplete", response=response | details)
    return event("response.completed", response=response)


def error(kind="server", reason=""):
    failure = refusal(kind, reason)[1]["error"]
    return event("response.failed", response={"id": "resp_1", "error": failure})
