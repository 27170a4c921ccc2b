"""Gemini's generateContent."""

from tests.loopback.script import RefusedError, Said, require
from tests.loopback.wires import WEB_QUERY, data

REFUSALS = {
    "bad_key": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
    "no_credit": (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota; check billing."),
    "rate_limited": (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota; check billing."),
    "server": (503, "UNAVAILABLE", "The model is overloaded."),
    "unknown_model": (404, "NOT_FOUND", "The model is not found for this API version."),
    "too_long": (400, "INVALID_ARGUMENT", "The input token count exceeds the maximum allowed."),
    "rejected": (400, "INVALID_ARGUMENT", "Invalid request"),
}
DETAILS = {
    "bad_key": [{"reason": "API_KEY_INVALID"}],
    "no_credit": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}],
    "rate_limited": [{"violations": [{"quotaId": "GenerateRequestsPerMinutePerProjectPerModel"}]}],
}
ENDINGS = {"stop": "STOP", "tools": "STOP", "length": "MAX_TOKENS", "blocked": "SAFETY"}
SIGNATURE = "c2lnbmVk"
GREETING = ""
SUGGESTIONS = '<a class="chip" href="https://www.google.com/search?q=a+search">a search</a>'


def refusal(kind, reason):
    code, status, message = REFUSALS[kind]
    details = list(DETAILS.get(kind, []))
    return code, {
        "error": {"code": code, "status": status, "message": reason or message, "details": details}
    }


def retry_info(seconds):
    """Google gives the wait in the error's body, and in no header."""
    kind = "type.googleapis.com/google.rpc.RetryInfo"
    return [{"@type": kind, "retryDelay": f"{seconds}s"}] if seconds else []


def read(call):
    body, config = call.body, call.body.get("generationConfig", {})
    call.system = _text(body.get("systemInstruction", {}).get("parts", ()))
    call.messages = [_said(content["role"], content["parts"]) for content in body["contents"]]
    tools = body.get("tools", ())
    call.tools = [f["name"] for tool in tools for f in tool.get("functionDeclarations", ())]
    call.web_search = any("googleSearch" in tool for tool in tools)
    calling = body.get("toolConfig", {}).get("functionCallingConfig", {})
    call.may_call_tools = calling.get("mode") != "NONE"
    call.schema = config.get("responseJsonSchema")
    call.temperature = config.get("temperature")
    thinking = config.get("thinkingConfig", {})
    call.effort = thinking.get("thinkingLevel", thinking.get("thinking_level", "")).lower() or None
    call.max_tokens = config.get("maxOutputTokens")
    if call.model.endswith("-latest") and not call.path.startswith("/v1beta/"):
        raise RefusedError("unknown_model")


def _text(parts):
    return "\n\n".join(part["text"] for part in parts if part.get("text"))


def _said(role, parts):
    require(all(any(part.values()) for part in parts), "parts must not be empty")
    uses = [part for part in parts if "functionCall" in part]
    signed = not uses or uses[0].get("thoughtSignature") == SIGNATURE
    require(signed, "Function call is missing a thought_signature")
    results = [part["functionResponse"] for part in parts if "functionResponse" in part]
    return Said(
        "assistant" if role == "model" else role,
        _text(parts),
        sum("inlineData" in part for part in parts),
        [part["functionCall"]["name"] for part in uses],
        [result["response"]["output"] for result in results],
        [result["name"] for result in results],
    )


def candidate(parts, **more):
    return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}]}


def opening(call, answer):
    return data(candidate([{"text": answer.thinking, "thought": True}]))


def delta(text, first):
    return data(candidate([{"text": text}]))


def closing(call, answer):
    parts = [{"functionCall": {"name": name, "args": args}} for name, args in answer.tool_calls]
    parts = parts or [{"text": ""}]
    parts[0]["thoughtSignature"] = SIGNATURE
    more = {"finishReason": ENDINGS[answer.ending]}
    if answer.web_results:
        found = [{"web": {"uri": url, "title": title}} for url, title, _ in answer.pages]
        more["groundingMetadata"] = {
            "webSearchQueries": [WEB_QUERY],
            "groundingChunks": found,
            "searchEntryPoint": {"renderedContent": SUGGESTIONS},
        }
    usage = {
        "promptTokenCount": call.bill.input,
        "cachedContentTokenCount": call.bill.cache_read,
        "candidatesTokenCount": call.bill.output - 1,
        "thoughtsTokenCount": 1,
    }
    return data(candidate(parts, **more) | {"usageMetadata": usage})


def error(kind="server", reason=""):
    return data(refusal(kind, reason)[1])
