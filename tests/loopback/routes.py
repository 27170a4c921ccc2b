"""The server's HTTP side."""

import asyncio
import json
import time

from aiohttp import web

from tests.loopback import rules
from tests.loopback.listings import listing
from tests.loopback.metronome import Metronome
from tests.loopback.script import Call, RefusedError, Said, tokens
from tests.loopback.wires import PICTURE, chat, gemini, messages, ollama_chat, responses

WIRES = {
    "anthropic": messages,
    "openai": responses,
    "compatible": chat,
    "google": gemini,
    "ollama": ollama_chat,
}
GEMINI = "/{version:v1|v1beta}/models/{model}"
# A long prompt that is not cached takes this long to read, and the cache has it only afterwards.
READING_SECONDS = 0.05
LONG_PROMPT = 4_000
CALL_PATHS = {
    "/v1/messages": "anthropic",
    "/v1/responses": "openai",
    "/v1/images/generations": "openai",
    "/v1/chat/completions": "compatible",
    "/api/chat": "ollama",
    GEMINI + ":streamGenerateContent": "google",
    GEMINI + ":generateContent": "google",
}


class Routes:
    def __init__(self, loopback):
        self.loopback = loopback
        self._metronome = Metronome()

    def application(self):
        app = web.Application(client_max_size=2**28)
        for path, protocol in CALL_PATHS.items():
            app.router.add_post(path, self._handler(protocol))
        for path in ("/v1/models", "/v1beta/models", "/api/tags"):
            app.router.add_get(path, self.models)
        app.router.add_post("/api/show", self.show)
        app.router.add_get("/calls", self.times)
        return app

    def _handler(self, protocol):
        async def handle(request):
            body = await request.json()
            model = request.match_info.get("model") or body["model"]
            call = Call(protocol, model, _key(request), body, request.path, request.headers)
            try:
                return await self._respond(request, call)
            except RefusedError as refused:
                call.refused = refused.kind
                return _refusal(protocol, refused)
            except (asyncio.CancelledError, ConnectionError):
                call.hung_up = call.ended is None
                raise asyncio.CancelledError from None
            finally:
                call.ended = call.ended or time.time()

        return handle

    async def _respond(self, request, call):
        try:
            _read(call)
            if call.protocol == "compatible" and not self.loopback.translates_tools:
                chat.check_tools(call)
        finally:
            self.loopback.record(call)
        answer = self.loopback.answer(call)
        await asyncio.sleep(answer.queued)
        if answer.refuse and answer.in_stream:
            call.refused, wire = answer.refuse, WIRES[call.protocol]
            answer.body = wire.GREETING + wire.error(answer.refuse, answer.reason)
        elif answer.refuse:
            raise RefusedError(answer.refuse, answer.reason, answer.retry_after)
        if answer.redirect:
            return web.Response(status=307, headers={"Location": answer.redirect + call.path})
        if call.picture:
            await self._pause(answer, 0)
            await asyncio.sleep(answer.delay)
            return web.json_response(_picture(call, answer))
        return await self._stream(request, call, answer)

    async def _stream(self, request, call, answer):
        wire = WIRES[call.protocol]
        kind = "application/x-ndjson" if wire is ollama_chat else "text/event-stream"
        response = web.StreamResponse(headers={"Content-Type": kind})
        await response.prepare(request)
        if answer.body is not None:
            for frames in [answer.body] if isinstance(answer.body, str) else answer.body:
                await response.write(frames.encode())
                await asyncio.sleep(answer.pace)
            return response
        await self._begin(response, call, answer)
        deltas, due = answer.deltas(call), time.monotonic() + answer.delay
        if answer.steady:
            await self._metronome.play(request.transport, _frames(wire, call, deltas))
            deltas = []
        for sent in range(len(deltas) + 1):
            await self._pause(answer, sent)
            if sent == answer.error_after:
                await response.write(wire.error().encode())
            if sent == answer.drop_after:
                request.transport.close()
            if sent in (answer.cut_after, answer.error_after, answer.drop_after):
                return response
            # Against the clock, so that a busy server catches up.
            if (wait := due + sent * answer.pace - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            if sent < len(deltas):
                await response.write(wire.delta(call.say(deltas[sent]), sent == 0).encode())
        call.bill.output = tokens(call.answer) + 1
        call.ended = time.time()
        await response.write_eof(wire.closing(call, answer).encode())
        return response

    async def _begin(self, response, call, answer):
        wire, cache = WIRES[call.protocol], self.loopback.cache
        call.bill, entries = cache.bill(call)
        greeting = wire.GREETING
        if entries and call.bill.input - call.bill.cache_read > LONG_PROMPT:
            await response.write(greeting.encode())
            await asyncio.sleep(READING_SECONDS)
            greeting = ""
        cache.known.update(entries)
        await response.write((greeting + wire.opening(call, answer)).encode())

    async def _pause(self, answer, sent):
        if sent == answer.stall_after:
            await asyncio.Future()
        if sent == (0 if answer.hold else answer.hold_after):
            await self.loopback.released.wait()

    async def models(self, request):
        protocol = "ollama" if request.path == "/api/tags" else "compatible"
        protocol = "anthropic" if "anthropic-version" in request.headers else protocol
        protocol = "google" if "x-goog-api-key" in request.headers else protocol
        self.loopback.lookups.append(request.path)
        try:
            rules.check_key(protocol, _key(request))
        except RefusedError as refused:
            return _refusal(protocol, refused)
        names = self.loopback.models["openai" if protocol == "compatible" else protocol]
        return web.json_response(listing(protocol, names, request.query))

    async def show(self, request):
        self.loopback.lookups.append(request.path)
        try:
            rules.check_model((await request.json())["model"])
        except RefusedError as refused:
            return _refusal("ollama", refused)
        return web.json_response(self.loopback.ollama_model)

    async def times(self, request):
        fields = ("protocol", "model", "started", "ended", "hung_up", "refused", "answer")
        calls = self.loopback.calls
        return web.json_response([{f: getattr(call, f) for f in fields} for call in calls])


def _frames(wire, call, deltas):
    yield wire.delta(call.say(deltas[0]), True).encode()
    before, after = wire.delta("@", False).split('"@"')
    for delta in deltas[1:]:
        yield f"{before}{json.dumps(call.say(delta))}{after}".encode()


def _key(request):
    headers = request.headers
    bearer = headers.get("Authorization", "").removeprefix("Bearer ")
    return headers.get("x-api-key") or headers.get("x-goog-api-key") or bearer


def _read(call):
    call.picture = call.path.endswith(("/generations", ":generateContent"))
    if call.path.endswith("/generations"):
        call.messages = [Said("user", call.body["prompt"])]
    else:
        WIRES[call.protocol].read(call)
    rules.check_key(call.protocol, call.key)
    rules.check_model(call.model)
    resumed = call.protocol == "anthropic" and messages.is_resumed(call)
    rules.check_messages(call.messages, resumed=resumed)
    rules.read_schema_in_prompt(call)


def _refusal(protocol, refused):
    status, body = WIRES[protocol].refusal(refused.kind, refused.reason)
    headers = {"Retry-After": str(refused.retry_after)} if refused.retry_after else {}
    if protocol == "google":
        body["error"]["details"] += gemini.retry_info(refused.retry_after)
        return web.json_response(body, status=status, content_type="text/event-stream")
    return web.json_response(body, status=status, headers=headers)


def _picture(call, answer):
    size = tokens(call.prompt)
    if call.protocol == "openai":
        pictures = [] if answer.blocked else [{"b64_json": PICTURE}]
        usage = {"input_tokens": size, "output_tokens": 1000}
        return {"created": 1, "data": pictures, "output_format": "png", "usage": usage}
    parts = [] if answer.blocked else [{"inlineData": {"mimeType": "image/png", "data": PICTURE}}]
    usage = {"usageMetadata": {"promptTokenCount": size, "candidatesTokenCount": 1000}}
    return gemini.candidate(parts, finishReason="STOP" if parts else "IMAGE_SAFETY") | usage
