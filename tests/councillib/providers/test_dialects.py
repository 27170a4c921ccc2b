"""The ways in which servers differ from one another."""

import json
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import pytest

from councillib.providers import gateway, hosting
from councillib.providers.adapters import transport
from councillib.providers.contract import Message, Tool, ToolResult
from councillib.providers.failures import refusal
from tests.councillib.providers.asking import protocols
from tests.loopback import Answer
from tests.loopback.wires import data, event

READ = (Tool("read", "Read a file", {"type": "object"}),)
COUNTS = {"prompt_tokens": 21, "completion_tokens": 7}
DONE = "data: [DONE]\n\n"


def chunk(ending=None, **delta):
    return data({"choices": [{"delta": delta, "finish_reason": ending}]})


def use_tool(backend, **options):
    asked = backend.ask(tools=READ, **options).message
    results = Message("user", tool_results=(ToolResult(asked.tool_calls[0], "Text."),))
    messages = (Message("user", ("Why?",)), asked, results)
    return backend.ask(messages=messages, tools=READ, **options)


@protocols("compatible")
@pytest.mark.parametrize(
    "body",
    [
        chunk(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}])
        + chunk("stop", content=[{"type": "text", "text": "Yes."}])
        + data({"usage": COUNTS}),
        chunk(content="Yes.") + data({"choices": [], "usage": COUNTS}) + DONE,
        chunk("stop", content="Yes.") + data({"x_groq": {"usage": COUNTS}}),
    ],
    ids=["content in parts", "no finish reason", "usage in Groq's own field"],
)
def test_an_unusual_stream_gives_its_answer_and_counts(backend, loopback, body):
    loopback.queue(Answer(body=body))
    reply = backend.ask()
    assert (reply.message.text, reply.usage.input, reply.usage.output) == ("Yes.", 21, 7)


@protocols("compatible")
@pytest.mark.parametrize("end", [chunk("insufficient_system_resource"), chunk("aborted"), DONE])
def test_an_interrupted_answer_is_asked_for_again(backend, loopback, end):
    loopback.queue(Answer(body=chunk(content="Half of") + end), "Whole.")
    assert backend.ask().message.text == "Whole."


@protocols("anthropic")
def test_an_answer_that_missed_its_schema_is_discarded(backend, loopback):
    ending = event("message_delta", delta={"stop_reason": "schema_enforcement_failed"})
    loopback.queue(Answer(body=ending + event("message_stop")), "Whole.")
    assert backend.ask().message.text == "Whole."


@protocols("compatible")
def test_a_comment_is_a_sign_of_life(backend, loopback, monkeypatch):
    monkeypatch.setenv("COUNCIL_IDLE_TIMEOUT", "0.4")
    frames = [chunk(content="Ye"), *[": keep-alive\n\n"] * 12, chunk("stop", content="s.")]
    loopback.queue(Answer(body=frames, pace=0.05))
    assert backend.ask().message.text == "Yes."


@protocols("google", "compatible")
def test_an_error_that_is_no_event_is_read(backend, loopback):
    loopback.queue(Answer(body=json.dumps({"error": {"code": 402, "message": "Pay."}}, indent=1)))
    assert backend.fail().kind == "no_credit"


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (400, {"code": "tool_use_failed", "message": "Tool call validation failed"}, "server"),
        (200, {"code": "bio_policy", "message": "No."}, "blocked"),
        (200, {"code": "image_too_large", "message": "No."}, "rejected"),
        (429, {"code": "rate_limit_exceeded", "message": "tokens per day (TPD)"}, "no_credit"),
    ],
)
def test_errors_are_sorted_by_their_codes(status, error, kind):
    assert refusal(status, {"error": error}).kind == kind


def test_a_gateways_error_gives_the_cause_behind_it():
    cause = json.dumps({"error": {"message": "The model is busy."}})
    error = {"message": "Provider returned error", "metadata": {"raw": cause}}
    assert str(refusal(429, {"error": error})) == "The model is busy."


@protocols("compatible")
def test_deepseek_gets_its_reasoning_back_with_a_tools_result(backend, loopback):
    loopback.queue(Answer(tool_calls=[("read", {})]), "Read.")
    assert use_tool(backend, model="deepseek-v4").message.text == "Read."


@protocols("compatible")
def test_signatures_go_back_with_a_tools_result(backend, loopback):
    def detail(**fields):
        return [{"type": "reasoning.text", "index": 0, **fields}]

    call = {"id": "c", "function": {"name": "read", "arguments": "{}"}, "extra_content": {"s": 1}}
    body = chunk(reasoning="H", reasoning_details=detail(text="H", signature=""))
    body += chunk(reasoning="m", reasoning_details=detail(text="m"))
    body += chunk("tool_calls", reasoning_details=detail(signature="sig"), tool_calls=[call])
    loopback.queue(Answer(body=body))
    use_tool(backend)
    sent = loopback.calls[1].body["messages"][2]
    assert sent["reasoning_details"] == detail(text="Hm", signature="sig")
    assert sent["tool_calls"][0]["extra_content"] == {"s": 1}


@protocols("compatible")
def test_a_gpt_model_that_refuses_tools_is_asked_through_responses(backend, loopback):
    loopback.translates_tools = False
    loopback.queue(Answer(tool_calls=[("read", {})]), "Read.")
    assert use_tool(backend, model="gpt-6.2-sol").message.text == "Read."
    assert [call.protocol for call in loopback.calls] == ["compatible", "openai", "openai"]


@protocols("compatible")
def test_without_responses_such_a_model_has_no_tools(backend, loopback):
    loopback.translates_tools = False
    loopback.queue(Answer(refuse="unknown_model"))
    assert backend.fail(model="gpt-6.2-sol", tools=READ).kind == "no_tools"


def test_effort_reaches_the_provider(backend, loopback):
    model = {"model": "gpt-oss:20b"} if backend.protocol == "ollama" else {}
    for effort in (None, "low", "high"):
        backend.ask(effort=effort, **model)
    assert [call.effort for call in loopback.calls] == [None, "low", "high"]


@protocols("anthropic")
def test_a_refused_effort_is_left_out(backend, loopback):
    for _ in range(2):
        backend.ask(model="claude-haiku-4-5", effort="low")
    assert [call.effort for call in loopback.calls] == ["low", None, None]


@protocols("openai", "compatible")
@pytest.mark.parametrize("kind", ["no_credit", "rate_limited"])
def test_a_refusal_inside_a_stream_is_not_charged(backend, loopback, kind):
    loopback.queue(Answer(refuse=kind, in_stream=True), Answer(refuse="no_credit", in_stream=True))
    assert backend.fail().kind == "no_credit"
    assert set(backend.meter.settled) == {None}


def test_hidden_output_counts_towards_the_cut(backend, loopback):
    loopback.queue(Answer("Yes.", thinking="Hmm. " * 1000))
    assert backend.fail(max_tokens=1000).kind == "empty"
    assert backend.meter.settled[0].output == 1000


def test_hidden_output_counts_in_an_answer_that_broke_off(backend, loopback):
    loopback.queue(Answer("Yes.", thinking="Hmm. " * 3000, cut_after=0))
    backend.ask()
    assert backend.meter.settled[0].output >= 5000


@protocols("compatible")
@pytest.mark.parametrize(("own_key", "cost"), [(True, "0.51"), (False, "0.01")])
def test_openrouters_cost_includes_what_the_users_own_key_paid(backend, loopback, own_key, cost):
    paid = {"cost": 0.01, "is_byok": own_key, "cost_details": {"upstream_inference_cost": 0.5}}
    loopback.queue(Answer(body=chunk("stop", content="Yes.") + data({"usage": COUNTS | paid})))
    assert backend.ask().usage.cost == Decimal(cost)


@protocols("ollama")
@pytest.mark.parametrize(
    ("model", "cost"), [("gpt-oss:120b-cloud", None), ("glm-5:cloud", None), ("cloud:7b", 0)]
)
def test_ollamas_cloud_models_are_not_free(backend, model, cost):
    assert backend.ask(model=model).usage.cost == cost


@protocols("ollama")
def test_a_renamed_cloud_model_is_not_free(backend, loopback, monkeypatch):
    monkeypatch.setattr(hosting, "forwarded", set())
    loopback.ollama_model["remote_host"] = "https://cloud.example"
    backend.run(backend.gateway.traits(backend.endpoint, "mine"))
    assert backend.ask(model="mine").usage.cost is None


def test_another_machine_is_reached_through_the_proxy(backend, loopback, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", loopback.url)
    address = backend.endpoint.base_url.replace(loopback.url, "http://models.invalid")
    backend.endpoint = replace(backend.endpoint, base_url=address)
    backend.ask()
    assert loopback.calls[0].headers["Host"] == "models.invalid"


@protocols("anthropic")
def test_a_client_that_could_not_be_made_is_tried_again(backend, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(gateway, "connect", lambda endpoint: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            backend.ask()
    assert backend.ask().message.text


def test_httpx_is_whole_before_openai_can_look_into_it():
    code = f"import sys, {transport.__name__}; sys.modules['httpx'].Timeout"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@protocols("anthropic", "openai", "compatible", "google")
def test_the_sdks_want_no_header_that_the_transport_drops(backend, loopback, monkeypatch):
    wanted, send = {}, transport.Transport.handle_async_request

    def note(self, request):
        wanted.update(request.headers)
        return send(self, request)

    monkeypatch.setattr(transport.Transport, "handle_async_request", note)
    backend.ask()
    dropped = {name for name in wanted if name not in loopback.calls[0].headers}
    assert {name for name in dropped if not name.startswith("x-stainless")} <= {"connection"}
