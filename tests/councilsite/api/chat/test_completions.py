"""The official SDK against the site's application, with a simulated provider."""

import asyncio
import base64
import io
import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import openai
import pytest
from asgiref.sync import async_to_sync, sync_to_async
from openai._constants import INITIAL_RETRY_DELAY, MAX_RETRY_DELAY
from PIL import Image

from billing.models import Allowance
from councilsite.accounts.models import ApiToken
from councilsite.api import listeners
from councilsite.api.chat import completion, replies
from councilsite.api.chat.models import ChatRequest
from councilsite.asgi import application
from discussions import grants, saved_panels
from discussions.engine import runner
from discussions.models import Discussion
from tests.benchmarks.harness import obedient
from tests.councilsite.serving import URL, serving, until
from tests.loopback import Answer

QUESTION = [{"role": "user", "content": "Should we ship on Friday?"}]
SMALL = {"council": {"councilors": ["critic"], "rounds": 1}}
ASKED = {"model": "council/debate", "messages": QUESTION}


@pytest.fixture
def chat(transactional_db, api, monkeypatch):
    """A decorator that runs an async function at once, giving it the SDK's client."""
    monkeypatch.setattr(completion, "GRACE_SECONDS", [0])
    monkeypatch.setattr(listeners, "CHECK_SECONDS", 0.05)
    monkeypatch.setattr(runner, "BEAT_SECONDS", 0.05)

    @async_to_sync
    async def run(scenario):
        async with serving(api.token) as http:
            base_url = f"{URL}/openai/v1"
            return await scenario(
                openai.AsyncOpenAI(base_url=base_url, api_key=api.token, http_client=http)
            )

    return run


def ask(sdk, **given):
    return sdk.chat.completions.create(**{**ASKED, "extra_body": SMALL, **given})


class Connection:
    """One request, which can be dropped."""

    def __init__(self, token, **given):
        self.sent, self._received = [], asyncio.Queue()
        body = json.dumps(ASKED | SMALL | given).encode()
        self._received.put_nowait({"type": "http.request", "body": body})
        headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {token}".encode())]
        path = "/openai/v1/chat/completions"
        scope = {"type": "http", "method": "POST", "path": path, "headers": headers}
        self.served = asyncio.create_task(application(scope, self._received.get, self._send))

    async def _send(self, message):
        self.sent.append(message)

    @property
    def text(self):
        return b"".join(message.get("body", b"") for message in self.sent).decode()

    async def drop(self):
        self._received.put_nowait({"type": "http.disconnect"})
        await self.served


def test_a_decision_ends_with_its_answer_and_has_true_usage(chat, loopback):
    loopback.script = obedient(0, lambda call: "Wait" if "the Critic" in call.system else "Go")
    options = {"council": {"councilors": ["critic", "creative", "strategist"], "rounds": 1}}
    always_sent = {"temperature": 0.7, "max_tokens": 5, "n": 1, "stop": ["w"], "user": "someone"}
    reply = chat(lambda sdk: ask(sdk, model="council/decide", extra_body=options, **always_sent))
    message = reply.choices[0].message
    assert message.content.endswith("\n\nAnswer: Go")
    assert message.content.count("Answer:") == 1
    assert "1 for “Wait”" in message.content
    assert "Answer: Wait (80%)" in message.reasoning_content
    assert reply.usage.prompt_tokens == sum(call.bill.input for call in loopback.calls)
    assert reply.usage.completion_tokens == sum(call.bill.output for call in loopback.calls)
    discussion = Discussion.objects.get(pk=reply.id.removeprefix("chatcmpl-"))
    assert not discussion.trusted


def test_a_stream_has_the_reasoning_then_the_content_then_the_usage(chat, loopback):
    loopback.script = lambda call: Answer("Look: ![x](https://example.com/x.png) <img src=x>")

    @chat
    async def chunks(sdk):
        stream = await ask(sdk, stream=True, stream_options={"include_usage": True})
        return [chunk async for chunk in stream]

    *deltas, content, end = (chunk.choices[0] for chunk in chunks[:-1])
    reasoning = "".join(each.delta.reasoning_content for each in deltas[1:])
    assert deltas[0].delta.role == "assistant"
    assert "**The Critic**\n\nLook:" in reasoning
    assert "Look:" in content.delta.content
    for live in (" ![x]", "<img"):
        assert live not in reasoning + content.delta.content
    assert end.finish_reason == "stop"
    assert chunks[-1].usage.total_tokens > 0


def test_earlier_messages_are_context_and_images_and_files_are_attached(chat, loopback):
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "WEBP")
    image = f"data:image/webp;base64,{base64.b64encode(picture.getvalue()).decode()}"
    parts = [
        {"type": "text", "text": "And this one?"},
        {"type": "image_url", "image_url": {"url": image}},
        {"type": "file", "file": {"filename": "plan.md", "file_data": "data:,Two%20weeks"}},
    ]
    messages = [
        {"role": "system", "content": "We are a café."},
        *QUESTION,
        {"role": "assistant", "content": "Not before the audit."},
        {"role": "user", "content": parts},
    ]
    chat(lambda sdk: ask(sdk, messages=messages))
    assert Discussion.objects.get().topic == "And this one?"
    call = next(call for call in loopback.calls if "You are the Critic" in call.system)
    for words in ("We are a café.", "ship on Friday", "Not before the audit.", "Two weeks"):
        assert words in call.system + call.prompt
    assert call.messages[0].images == 1


def test_the_models_are_the_modes_and_the_panels_that_one_may_use(chat, api, stranger):
    saved_panels.save(api.user, "My pair", ["critic", "creative"])
    saved_panels.save(stranger, "Theirs", ["critic"])

    @chat
    async def names(sdk):
        assert (await sdk.models.retrieve("council/debate/my-pair")).owned_by == "council"
        with pytest.raises(openai.NotFoundError, match="no panel called"):
            await ask(sdk, model="council/decide/theirs")
        await ask(sdk, model="council/debate/my-pair", extra_body={"council": {"rounds": 1}})
        return {model.id async for model in sdk.models.list()}

    assert {"council/verdict", "council/decide/my-pair", "council/decide/code-change"} < names
    assert "council/decide/theirs" not in names
    assert Discussion.objects.get().seats.councilors().count() == 2


def test_what_cannot_be_honoured_is_refused_before_anything_starts(chat, loopback, settings):
    def said(*parts, role="user"):
        return {"messages": [{"role": role, "content": list(parts)}]}

    def image(url):
        return said({"type": "image_url", "image_url": {"url": url}})

    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 5_000
    title = "### Task:\nGenerate a title.\n<chat_history>\nUSER: Hi\n</chat_history>"
    cases = [
        ({"n": 2}, 400, "one answer"),
        ({"tool_choice": "required"}, 400, "`tool_choice`"),
        ({"response_format": {"type": "json_schema"}}, 400, "Markdown"),
        ({"logprobs": True}, 400, "`logprobs`"),
        ({"council": {"cost_capp": 1}}, 400, "no field called `council.cost_capp`"),
        ({"council": {"councilors": ["../elsewhere"]}}, 400, "elsewhere"),
        ({"model": "gpt-5"}, 404, "council/decide"),
        ({"model": "council/verdict/hire"}, 404, "fixed roles"),
        ({"messages": []}, 400, "`messages`"),
        (said({"type": "text", "text": "Well,"}, role="assistant"), 400, "role `user`"),
        (said({"type": "text", "text": title}), 400, "task model"),
        (said({"type": "text", "text": "x" * 5_000}), 413, "Attach less"),
        (said({"type": "input_audio"}), 400, "input_audio"),
        (said({"type": "file", "file": {"file_id": "f"}}), 400, "file_data"),
        (image("data:image/png;base64,???"), 400, "base64"),
        (image("file:///picture.png"), 400, "data URL"),
        (image(f"{loopback.url}/picture.png"), 400, "private or local"),
    ]

    @chat
    async def _(sdk):
        for given, status, words in cases:
            with pytest.raises(openai.APIStatusError) as caught:
                await ask(sdk, extra_body=given)
            assert words in caught.value.body["message"]
            assert caught.value.status_code == status
            assert caught.value.response.headers["x-should-retry"] == "false"
        with pytest.raises(openai.NotFoundError, match="Chat Completions"):
            await sdk.responses.create(model="council/decide", input="Well?")
        with pytest.raises(openai.AuthenticationError, match="wrong or revoked"):
            await sdk.with_options(api_key="wrong").models.list()

    assert not Discussion.objects.exists()


def test_a_spent_budget_is_an_error_that_is_not_retried(chat, api, loopback):
    Allowance.objects.create(user=api.user, monthly_budget=Decimal(0))

    @chat
    async def _(sdk):
        for stream in (False, True):
            with pytest.raises(openai.APIStatusError, match="monthly budget") as caught:
                await ask(sdk, stream=stream)
            assert (caught.value.status_code, caught.value.code) == (424, "discussion_stopped")

    assert ChatRequest.objects.count() == 2
    assert not loopback.calls


def test_after_an_answer_a_retry_gets_it_free_and_asking_again_is_new(chat, loopback):
    async def streamed(sdk, **given):
        chunks = [chunk async for chunk in await ask(sdk, stream=True, **given)]
        return chunks[0].id, chunks[-2].choices[0].delta.content, len(loopback.calls)

    @chat
    async def _(sdk):
        first = await streamed(sdk)
        assert await streamed(sdk, extra_headers={"X-Stainless-Retry-Count": "1"}) == first
        assert (await ask(sdk)).id != first[0]


def test_a_local_only_answer_keeps_the_rest_of_its_chat_from_vendors(chat, loopback):
    loopback.use("anthropic", "ollama")

    @chat
    async def _(sdk):
        reply = await ask(sdk, extra_body={"council": SMALL["council"] | {"local_only": True}})
        said = {"role": "assistant", "content": reply.choices[0].message.content}
        with pytest.raises(openai.BadRequestError, match="comes from a local-only discussion"):
            await ask(sdk, messages=[*QUESTION, said, {"role": "user", "content": "Why?"}])


def test_the_run_outlasts_each_of_the_sdks_pauses():
    for attempt, grace in enumerate(completion.GRACE_SECONDS):
        assert grace >= min(INITIAL_RETRY_DELAY * 2**attempt, MAX_RETRY_DELAY) + 1
    assert completion.GRACE_SECONDS[-1] > MAX_RETRY_DELAY


@pytest.mark.parametrize("stream", [False, True])
def test_a_disconnect_stops_the_run_and_a_retry_resumes_it(chat, api, loopback, stream):
    def concluding():
        return [call for call in loopback.calls if "[The Critic, round 1]" in call.prompt]

    loopback.script = lambda call: Answer(hold=call in concluding())

    @chat
    async def reply(sdk):
        first = Connection(api.token, stream=stream)
        await until(concluding)
        await first.drop()
        await until(lambda: all(call.hung_up for call in concluding()))
        loopback.script = lambda call: Answer()
        return await ask(sdk)

    assert reply.id == f"chatcmpl-{Discussion.objects.get(status='complete').pk}"
    assert Discussion.objects.count() == 1
    assert sum("You are the Critic" in call.system for call in loopback.calls) == 1


def test_requests_wait_with_no_thread_and_a_server_that_ends_stops_what_they_left(
    chat, api, loopback, monkeypatch
):
    monkeypatch.setattr(completion, "RENEW_SECONDS", 0.05)
    monkeypatch.setattr(completion, "GRACE_SECONDS", [600])
    loopback.script = lambda call: Answer(hold=True)

    @chat
    async def _(sdk):
        async def there_are(count, **such):
            while await ChatRequest.objects.filter(**such).acount() != count:  # noqa: ASYNC110
                await asyncio.sleep(0.02)

        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        connections = [Connection(api.token) for _ in range(3)]
        await until(lambda: loopback.calls)
        await there_are(3)
        await there_are(3, seen_at__gt=(await ChatRequest.objects.alatest("seen_at")).seen_at)
        drops = [asyncio.create_task(each.drop()) for each in connections]
        await there_are(3, state="left")
        for each in drops:
            each.cancel()
        await asyncio.wait(drops)

    assert Discussion.objects.get().status == "stopped"


@pytest.mark.parametrize("code", ["invalid_api_key", "blind"])
def test_a_stream_is_kept_alive_until_access_is_lost(chat, api, loopback, monkeypatch, code):
    monkeypatch.setattr(replies, "KEEP_ALIVE_SECONDS", 0)
    loopback.script = lambda call: Answer(hold=True)
    lose = {
        "invalid_api_key": ApiToken.objects.all().delete,
        "blind": lambda: grants.blindfold(Discussion.objects.get(), [api.user]),
    }[code]

    @chat
    async def text(sdk):
        connection = Connection(api.token, stream=True)
        await until(lambda: ": still here" in connection.text)
        await sync_to_async(lose)()
        await connection.served
        return connection.text

    assert json.loads(text.rpartition("data: ")[2])["error"]["code"] == code
    assert Discussion.objects.get().status == "stopped"
