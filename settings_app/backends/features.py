"""Tries on a real backend each thing that discussions ask of it."""

import asyncio
import io
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from asgiref.sync import async_to_sync

from billing.ledger import Ledger
from billing.models import Charge
from councillib.errors import CouncilError
from councillib.providers.contract import (
    Endpoint,
    Image,
    Listener,
    Message,
    ProviderError,
    Reply,
    Request,
    Tool,
    ToolResult,
    Usage,
)
from councillib.providers.gateway import Gateway
from councillib.structured import read_object, record
from settings_app.backends.catalog import Backends
from settings_app.backends.checks import TEST_TIMEOUT, check_connection

Result = Literal["works", "fails", "not offered"]
Verdict = tuple[Result, str]
WORKS: Verdict = ("works", "")
NOT_OFFERED: Verdict = ("not offered", "")
LONGEST_ANSWER = 2_000
# About 5,000 tokens, which every provider's cache takes.
CACHED_LINES = 500
LOOK_UP = Tool("look_up_code", "Returns the code of a locker.", record(locker={"type": "string"}))


@dataclass(frozen=True)
class Finding:
    backend: str
    model: str
    feature: str
    result: Result
    detail: str = ""


@dataclass(frozen=True)
class Report:
    findings: Sequence[Finding]
    usage: Usage

    @property
    def ok(self) -> bool:
        return all(finding.result != "fails" for finding in self.findings)

    def __str__(self) -> str:
        failed = [f"{f.feature} on {f.backend}" for f in self.findings if f.result == "fails"]
        outcome = f"Failed: {', '.join(failed)}." if failed else "Everything on offer works."
        cost = "" if self.usage.cost is None else f" and cost ${self.usage.cost:.3f}"
        return f"{outcome} The test used {self.usage.input + self.usage.output:,} tokens{cost}."


def check_features(backends: Backends, names: Sequence[str] = ()) -> Report:
    """Tries the default model of these backends, or of all that are ready, through the ledger."""
    names = names or [s.name for s in backends.statuses() if s.ready and s.name != "local"]
    if not names:
        raise CouncilError("No backend is ready. Save an API key, or start Ollama.")
    ledger = Ledger(backends.user, Charge.Purpose.TEST)
    findings, trials = [], []
    for name in names:
        endpoint = backends.endpoint(name)
        try:
            model = backends.exactly(name, "").model
        except CouncilError as error:
            findings.append(Finding(name, "", "connection", "fails", str(error)))
            continue
        if endpoint.protocol == "local":
            # Loading it would take minutes and gigabytes, and it has none of the features.
            outcome = check_connection(backends, name)
            result: Result = "works" if outcome.ok else "fails"
            findings.append(Finding(name, model, "download", result, outcome.detail))
        else:
            trials.append((endpoint, model))
    spending = _Spending()
    return Report([*_run(trials, ledger, spending), *findings], spending.usage)


@async_to_sync
async def _run(
    models: list[tuple[Endpoint, str]], ledger: Ledger, spending: "_Spending"
) -> list[Finding]:
    async with Gateway() as gateway:
        trials = (_Trial(gateway, *model, ledger, spending).run() for model in models)
        return [finding for findings in await asyncio.gather(*trials) for finding in findings]


class _Spending(Listener):
    def __init__(self) -> None:
        self.usage = Usage()

    def spent(self, usage: Usage) -> None:
        self.usage += usage


@dataclass(frozen=True)
class _Trial:
    gateway: Gateway
    endpoint: Endpoint
    model: str
    ledger: Ledger
    listener: Listener

    async def run(self) -> list[Finding]:
        findings = [await self._finding("streaming", self._streaming)]
        if findings[0].result == "works":
            findings += [
                await self._finding("tools", self._tools),
                await self._finding("structured answers", self._structure),
                await self._finding("images", self._image),
                await self._finding("caching", self._cache),
            ]
        return findings

    async def _finding(self, feature: str, trial: Callable[[], Awaitable[Verdict]]) -> Finding:
        verdict: Verdict
        try:
            verdict = await trial()
        except TimeoutError:
            verdict = ("fails", f"There was no answer in {TEST_TIMEOUT} seconds. Try again.")
        except CouncilError as error:
            lacking = isinstance(error, ProviderError) and error.kind == "no_tools"
            verdict = ("not offered" if lacking else "fails", str(error))
        return Finding(self.endpoint.name, self.model, feature, *verdict)

    async def _ask(self, *messages: Message, **options: Any) -> Reply:
        request = Request(self.model, "Answer briefly.", messages, LONGEST_ANSWER, effort="low")
        async with asyncio.timeout(TEST_TIMEOUT):
            return await self.gateway.ask(
                self.endpoint, replace(request, **options), self.ledger, self.listener
            )

    async def _streaming(self) -> Verdict:
        """Passes on any answer, since the gateway takes one only from a stream that ends well."""
        await self._ask(Message("user", ("Count from one to five.",)))
        return WORKS

    async def _tools(self) -> Verdict:
        if not (await self.gateway.traits(self.endpoint, self.model)).tools:
            return NOT_OFFERED
        question = Message("user", ("Use your tool to find the code of locker 7, and tell me.",))
        asked = (await self._ask(question, tools=(LOOK_UP,))).message
        if not asked.tool_calls:
            return _miss(asked, "a call of its tool")
        code = str(100 + secrets.randbelow(900))
        results = Message("user", tool_results=tuple(ToolResult(c, code) for c in asked.tool_calls))
        reply = await self._ask(question, asked, results, tools=(LOOK_UP,), may_call_tools=False)
        return WORKS if code in reply.message.text else _miss(reply.message, "the tool's result")

    async def _structure(self) -> Verdict:
        question = Message("user", ("How many legs has a spider?",))
        reply = await self._ask(question, json_schema=record(legs={"type": "integer"}))
        fits = isinstance(read_object(reply.message.text).get("legs"), int)
        return WORKS if fits else _miss(reply.message, "JSON that fits the schema")

    async def _image(self) -> Verdict:
        import PIL.Image

        if not (await self.gateway.traits(self.endpoint, self.model)).vision:
            return NOT_OFFERED
        PIL.Image.new("RGB", (128, 128), "yellow").save(file := io.BytesIO(), "PNG")
        picture = Image("image/png", file.getvalue())
        reply = await self._ask(Message("user", ("Name this image's colour.",), (picture,)))
        seen = "yellow" in reply.message.text.lower()
        return WORKS if seen else _miss(reply.message, "the image's colour")

    async def _cache(self) -> Verdict:
        if self.endpoint.protocol == "ollama":
            return NOT_OFFERED
        lines = (f"Locker {number} was last opened on a Tuesday." for number in range(CACHED_LINES))
        question, shared = Message("user", ("Reply with the word OK.",)), "\n".join(lines)
        # Two seats, as in a discussion.
        await self._ask(question, shared=shared, system="You are the first clerk.")
        reply = await self._ask(question, shared=shared, system="You are the second clerk.")
        if reply.usage.cache_read:
            return WORKS
        # Only Anthropic and OpenAI promise a hit.
        promised = self.endpoint.protocol in ("anthropic", "openai")
        detail = "A second call with the same sources reported no cached tokens."
        return ("fails" if promised else "not offered", detail)


def _miss(said: Message, wanted: str) -> Verdict:
    return ("fails", f"Asked for {wanted}, it said “{' '.join(said.text.split())[:100]}”.")
