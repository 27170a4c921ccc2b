"""The two ways to send a completion: whole, or as a stream of chunks."""

import json
import time
from typing import Any

from councilsite.api.chat import errors
from councilsite.api.chat.answer import Answer
from councilsite.api.chat.reasoning import Narrator
from councilsite.api.chat.request import Request
from councilsite.api.following import Frame
from councilsite.callers import send_head, send_json

# Well inside the minute of silence after which proxies drop a connection.
KEEP_ALIVE_SECONDS = 10


async def refuse(send: Any, error: Exception) -> None:
    status, body = errors.explain(error)
    await send_json(send, status, body, {"X-Should-Retry": "true" if status >= 500 else "false"})


class Reply:
    """Sends nothing until the end, so that a failure has its own status."""

    def __init__(self, send: Any, request: Request, discussion_id: str) -> None:
        self._send, self._request, self._narrator = send, request, Narrator()
        self._reasoning = ""
        self._about = {
            "id": f"chatcmpl-{discussion_id}",
            "created": int(time.time()),
            "model": request.parameters.model,
        }

    async def hear(self, frame: Frame) -> None:
        if not frame[0].is_active:
            self._reasoning = self._narrator.news(*frame).strip()

    async def finish(self, answer: Answer) -> None:
        message = {
            "role": "assistant",
            "content": answer.content,
            "reasoning_content": self._reasoning,
            "refusal": None,
        }
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
        body = {"object": "chat.completion", "choices": [choice], "usage": answer.usage}
        await send_json(self._send, 200, self._about | body, {})

    async def fail(self, error: Exception) -> None:
        await refuse(self._send, error)


class StreamedReply(Reply):
    """Holds its status until there is something to say, so that an early failure has its own."""

    def __init__(self, send: Any, request: Request, discussion_id: str) -> None:
        super().__init__(send, request, discussion_id)
        self._has_begun, self._last_sent = False, time.monotonic()

    async def hear(self, frame: Frame) -> None:
        # With nothing sent yet, what there is to say of the end waits for its status.
        if not (frame[0].is_active or self._has_begun):
            self._reasoning = self._narrator.news(*frame)
        elif news := self._narrator.news(*frame):
            await self._write(self._delta(reasoning_content=news))
        elif time.monotonic() - self._last_sent > KEEP_ALIVE_SECONDS:
            await self._write(": still here\n\n")

    async def finish(self, answer: Answer) -> None:
        events = [self._delta(reasoning_content=self._reasoning)] if self._reasoning else []
        events += [self._delta(content=answer.content), self._delta("stop")]
        if self._request.wants_usage:
            events.append(self._chunk([], answer.usage))
        await self._write("".join([*events, "data: [DONE]\n\n"]), is_last=True)

    async def fail(self, error: Exception) -> None:
        if self._has_begun:
            await self._write(_event(errors.explain(error)[1]), is_last=True)
        else:
            await super().fail(error)

    async def _write(self, text: str, *, is_last: bool = False) -> None:
        if not self._has_begun:
            self._has_begun, text = True, self._delta(role="assistant") + text
            media_type = "text/event-stream; charset=utf-8"
            await send_head(self._send, 200, media_type, {"X-Accel-Buffering": "no"})
        self._last_sent = time.monotonic()
        body = {"body": text.encode(), "more_body": not is_last}
        await self._send({"type": "http.response.body", **body})

    def _delta(self, finish_reason: str | None = None, **delta: str) -> str:
        return self._chunk([{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, choices: list[dict[str, Any]], usage: dict[str, Any] | None = None) -> str:
        chunk = {**self._about, "object": "chat.completion.chunk", "choices": choices}
        return _event(chunk | {"usage": usage} if self._request.wants_usage else chunk)


def _event(data: object) -> str:
    return f"data: {json.dumps(data)}\n\n"
