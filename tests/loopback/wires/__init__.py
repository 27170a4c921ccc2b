"""One module per protocol: `read` a request, `opening`, `delta`, `closing` and `error` frames.

`GREETING` is what a server sends before its model has read the prompt.
"""

import json

from tests.loopback.script import Said

# A 1x1 PNG.
PICTURE = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
WEB_QUERY = "a search"


def data(payload):
    return f"data: {json.dumps(payload, ensure_ascii=False)}\n\n"


def event(name, /, **payload):
    return f"event: {name}\n" + data({"type": name, **payload})


def add_tool_result(call, answered, text):
    """For protocols in which each result is a message of its own."""
    if not call.messages or not call.messages[-1].answered:
        call.messages.append(Said("user"))
    call.messages[-1].answered.append(answered)
    call.messages[-1].tool_results.append(text)


def add_message(call, said):
    last = call.messages[-1] if call.messages else None
    if said.role in ("system", "developer"):
        call.system += said.text
    elif said.role == "user" and last and last.answered and not last.text:
        last.text, last.images = said.text, said.images
    else:
        call.messages.append(said)
