import asyncio
import subprocess
import sys
import traceback
from dataclasses import replace
from pathlib import Path

import pytest

import settings_app
from councillib.errors import CouncilError
from councillib.providers.contract import Endpoint, Message, ProviderError, Tool, ToolCall
from councillib.providers.failures import refusal
from councillib.providers.policy import ATTEMPTS, Policy
from tests.councillib.providers.asking import protocols, until
from tests.loopback import Answer

WORDS = "one two three four five six seven"


def test_each_passing_failure_is_retried_from_the_start(backend, loopback):
    for breaks in ("cut_after", "drop_after", "error_after"):
        loopback.queue(Answer(WORDS, **{breaks: 5}))
    loopback.queue("Whole.")
    assert backend.ask().message.text == backend.heard.so_far == "Whole."
    assert len(backend.heard.restarts) == 3
    assert [bill.input > 0 and bill.output > 0 for bill in backend.heard.bills] == [True] * 4


def test_a_stream_that_keeps_breaking_leaves_its_partial_text(backend, loopback):
    loopback.script = lambda call: Answer(WORDS, cut_after=2)
    assert backend.fail().kind == "cut"
    assert backend.heard.so_far == "one two"
    assert len(loopback.calls) == ATTEMPTS


def test_refusals_that_pass_are_retried_and_not_billed(backend, loopback):
    loopback.queue(Answer(refuse="rate_limited", retry_after=0.01), Answer(refuse="server"))
    backend.ask()
    assert (len(loopback.calls), len(backend.heard.bills)) == (3, 1)
    assert "limiting the rate" in backend.heard.restarts[0]


def test_permanent_refusals_are_told_apart_and_not_retried(backend, loopback):
    for kind in ("bad_key", "no_credit", "too_long", "rejected"):
        loopback.queue(Answer(refuse=kind))
        assert backend.fail().kind == kind
    assert len(loopback.calls) == 4 and not backend.heard.bills


def test_a_key_that_the_server_echoes_is_in_no_traceback(backend):
    key = "sk-bad-0123456789"
    backend.endpoint = replace(backend.endpoint, api_key=key)
    error = backend.fail()
    assert "[key]" in str(error)
    assert key not in "".join(traceback.format_exception(error))


@protocols("anthropic")
@pytest.mark.parametrize("key", ["sk-one\ntwo", "sk-“quoted”"])
def test_a_badly_pasted_key_is_named_as_the_cause(backend, key):
    backend.endpoint = replace(backend.endpoint, api_key=key)
    assert "stray characters" in str(backend.fail())


def test_a_retired_model_is_named_with_current_ones(backend, loopback):
    error = backend.fail(model="old-retired")
    assert error.kind == "unknown_model" and "old-retired" in str(error)
    assert loopback.models.get(backend.protocol, loopback.models["openai"])[-1] in str(error)


def test_a_server_that_is_not_running_is_named(backend, dead_url):
    backend.endpoint = replace(backend.endpoint, base_url=dead_url)
    error = backend.fail()
    assert error.kind == "unreachable" and dead_url.removeprefix("http://") in str(error)
    assert ("ollama serve" in str(error)) == (backend.protocol == "ollama")
    assert not backend.heard.bills


def test_an_answer_of_only_thinking_fails_and_is_billed(backend, loopback):
    loopback.queue(Answer(thinking_only=True), Answer("<think>Hmm, so", truncated=True))
    for _ in range(2):
        error = backend.fail()
        assert error.kind == "empty" and "thinking" in str(error)
    assert len(backend.heard.bills) == 2 and not backend.heard.so_far


@protocols("anthropic", "openai", "compatible", "google")
def test_a_safety_block_fails_even_after_some_text(backend, loopback):
    loopback.queue(Answer("Well,", blocked=True))
    assert backend.fail().kind == "blocked"
    assert backend.heard.bills[0].input == loopback.calls[0].bill.input


@protocols("openai", "compatible", "google", "ollama")
def test_a_refused_temperature_is_dropped_and_remembered(backend, loopback):
    loopback.queue(Answer(refuse="rejected", reason="Unsupported value: 'temperature'"))
    for _ in range(2):
        backend.ask(model="novel-9", temperature=0.0)
    assert [call.temperature for call in loopback.calls] == [0.0, None, None]
    assert not backend.heard.restarts


def test_a_stalled_stream_is_dropped_and_retried(backend, loopback, monkeypatch):
    monkeypatch.setenv("COUNCIL_IDLE_TIMEOUT", "0.25")
    loopback.queue(Answer(WORDS, stall_after=1))
    backend.ask()
    assert "went silent" in backend.heard.restarts[0]
    loopback.wait_for(lambda: loopback.calls[0].hung_up)


@protocols("ollama")
def test_waiting_for_a_slot_or_in_ollamas_queue_is_no_stall(backend, loopback, monkeypatch):
    monkeypatch.setenv("COUNCIL_IDLE_TIMEOUT", "0.3")
    monkeypatch.setenv("COUNCIL_MAX_CALLS", "1")
    loopback.queue(Answer(queued=0.4))

    async def both():
        await asyncio.gather(backend.asking(), backend.asking())

    backend.run(both())
    first, second = loopback.calls
    assert first.ended <= second.started and not backend.heard.restarts


def test_cancelling_hangs_up_and_reports_the_cost(backend, loopback):
    loopback.queue(Answer(WORDS, stall_after=4))

    async def cancel():
        task = asyncio.create_task(backend.asking())
        await until(lambda: "four" in backend.heard.so_far)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    backend.run(cancel())
    loopback.wait_for(lambda: loopback.calls[0].hung_up, timeout=5)
    [bill] = backend.heard.bills
    assert bill.input > 0 and bill.output > 0


@protocols("anthropic", "openai", "google")
def test_no_connection_pool_holds_calls_back(backend, loopback):
    loopback.script = lambda call: Answer("Yes.", hold=True)

    async def crowd():
        tasks = asyncio.gather(*(backend.asking() for _ in range(110)))
        await until(lambda: len(loopback.calls) == 110)
        loopback.release()
        return await tasks

    assert {reply.message.text for reply in backend.run(crowd())} == {"Yes."}


def test_a_redirect_is_not_followed(backend, loopback):
    loopback.queue(Answer(redirect=loopback.url))
    assert "redirects" in str(backend.fail())
    assert len(loopback.calls) == 1


def test_settings_meant_for_other_programs_are_ignored(backend, loopback, monkeypatch):
    for name in (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "OLLAMA_API_KEY"),
        *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
    ):
        monkeypatch.setenv(name, "ambient")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "Authorization: ambient")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    monkeypatch.setenv("GOOGLE_GENAI_API_VERSION", "v1")
    backend.ask()
    assert "ambient" not in str(loopback.calls[0].headers)


def test_retry_after_is_obeyed_up_to_a_minute():
    policy = Policy.from_environment()
    assert 7 <= policy.pause(1, refusal(429, {}, {"retry-after": "7"})) < 8
    assert 9 <= policy.pause(1, refusal(429, {"details": [{"retryDelay": "9s"}]})) < 10
    assert 60 <= policy.pause(1, refusal(429, {}, {"retry-after": "300"})) < 61
    assert 4 <= policy.pause(3, ProviderError("server", "")) <= 6
    assert policy.calls_at_once(Endpoint("anthropic", "anthropic")) >= 1000


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan", "inf"])
def test_a_bad_setting_is_named(monkeypatch, value):
    monkeypatch.setenv("COUNCIL_MAX_CALLS", value)
    with pytest.raises(CouncilError, match="COUNCIL_MAX_CALLS"):
        Policy.from_environment()


def test_importing_the_gateway_imports_no_sdk():
    code = "import sys, councillib.providers.gateway; print(*sys.modules)"
    root = Path(settings_app.__file__).parent.parent
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert not {"pydantic", "aiohttp", "httpx", "httpx2", "django"} & set(loaded)


def test_a_login_in_the_address_is_sent_and_never_shown(backend, loopback, dead_url):
    def behind_proxy(url):
        return replace(backend.endpoint, base_url=url.replace("//", "//owner:p%40ss@"))

    backend.endpoint = behind_proxy(backend.endpoint.base_url)
    backend.ask()
    assert loopback.calls[0].headers.getall("Authorization") == ["Basic b3duZXI6cEBzcw=="]
    backend.endpoint = behind_proxy(dead_url)
    assert "p%40ss" not in str(backend.fail())


@protocols("compatible")
def test_a_model_that_refuses_tools_is_known_to_have_none(backend, loopback):
    loopback.queue(Answer(refuse="rejected", reason="smol:latest does not support tools"))
    tools = (Tool("read", "Read a file", {"type": "object"}),)
    assert backend.fail(model="smol", tools=tools).kind == "no_tools"
    assert not backend.run(backend.gateway.traits(backend.endpoint, "smol")).tools


def test_the_stand_in_refuses_what_providers_refuse(backend):
    user, assistant = Message("user", ("Why?",)), Message("assistant", ("Because.",))
    unanswered = Message("assistant", tool_calls=(ToolCall("call_1", "read", {}),))
    for messages in [(user, assistant), (user, user), (user, unanswered, user)]:
        assert backend.fail(messages=messages).kind == "rejected"


def test_a_mistyped_address_is_named_as_the_cause(backend, loopback):
    for url, cause in [("http://127.0.0.1:abc", "valid URL"), (f"{loopback.url}/x", "no such API")]:
        backend.endpoint = replace(backend.endpoint, base_url=url)
        assert cause in str(backend.fail())
