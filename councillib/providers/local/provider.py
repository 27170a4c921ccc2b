"""The `local` backend."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from councillib.providers.contract import (
    Endpoint,
    Message,
    ModelTraits,
    ProviderError,
    Reply,
    Request,
    TextDelta,
    Usage,
)
from councillib.providers.local import files, weights
from councillib.providers.local.worker import WORKER, Event, Job

# About a minute of output on two cores.
MAX_OUTPUT_TOKENS = 1024
DEFAULT_TEMPERATURE = 0.7
SIGN_OF_LIFE_SECONDS = 1.0
# Far above any real text, so that a huge prompt is refused without loading the model.
MAX_CHARACTERS_PER_TOKEN = 16


class LocalProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    async def stream(self, request: Request) -> AsyncGenerator[TextDelta | Usage | Reply, None]:
        folder, call = await asyncio.to_thread(_prepare, request)
        loop = asyncio.get_running_loop()
        events: asyncio.Queue[Event] = asyncio.Queue()

        def deliver(event: Event) -> None:
            # The loop of a cancelled call may have closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(events.put_nowait, event)

        job = Job(request.model, folder, call, deliver)
        text = ""
        WORKER.submit(job)
        try:
            while "text" in (event := await _next(events)):
                text += event["text"]
                yield TextDelta(event["text"])
        finally:
            WORKER.cancel(job)
        if "too_long" in event:
            raise _too_long(call["context_tokens"])
        usage = Usage(input=event["input"], output=event["output"])
        yield usage
        if event["finish"] not in ("stop", "length"):
            raise ProviderError("cut", "The built-in model stopped in mid-answer. Try again.")
        yield Reply(Message("assistant", (text,)), usage, truncated=event["finish"] == "length")

    async def traits(self, model: str) -> ModelTraits:
        folder = await asyncio.to_thread(files.find, model)
        context = files.context_tokens(folder) if folder else files.MAX_CONTEXT_TOKENS
        return ModelTraits(context_tokens=context, small=True)

    async def list_models(self) -> list[str]:
        return list(weights.KNOWN_SIZES)

    async def close(self) -> None:
        """The child is shared: it ends when it has been idle for a while, or with this process."""


def _prepare(request: Request) -> tuple[Path, dict[str, Any]]:
    folder = files.find(request.model)
    if folder is None:
        raise ProviderError(
            "unknown_model",
            f"The built-in model {request.model} is not on this machine. Download it with "
            "`council discuss TOPIC --backend local`, or name a folder that holds it.",
        )
    chat = [("system", request.whole_system)] if request.whole_system else []
    chat += [(message.role, message.text) for message in request.messages]
    context = files.context_tokens(folder)
    if sum(len(text) for _, text in chat) > context * MAX_CHARACTERS_PER_TOKEN:
        raise _too_long(context)
    return folder, {
        # Lone surrogates cannot cross into Rust.
        "chat": [(role, text.encode(errors="replace").decode()) for role, text in chat],
        "context_tokens": context,
        "max_tokens": min(request.max_tokens, MAX_OUTPUT_TOKENS),
        "temperature": DEFAULT_TEMPERATURE if request.temperature is None else request.temperature,
        "json_schema": None if request.json_schema is None else dict(request.json_schema),
    }


async def _next(events: asyncio.Queue[Event]) -> Mapping[str, Any]:
    """Loading, queueing and reading the prompt are silent, and must not look like a stall."""
    try:
        async with asyncio.timeout(SIGN_OF_LIFE_SECONDS):
            event = await events.get()
    except TimeoutError:
        return {"text": ""}
    if isinstance(event, ProviderError):
        raise event
    if isinstance(event, Exception):
        raise ProviderError("rejected", str(event)) from event
    return event


def _too_long(context: int) -> ProviderError:
    return ProviderError(
        "too_long",
        f"This is too long for the built-in model, which reads {context:,} tokens at most. "
        "Shorten it, or use a hosted model.",
    )
