"""The tools on a server: for whoever holds the token, and with none of the server's own reach."""

import base64
import hashlib
import time
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from councillib.documents.files import FolderUpload, Upload
from councillib.errors import CouncilError
from councilors.models import Councilor
from councilors.services import library
from councilsite.callers import Caller, holder_of
from councilsite.mcp.actor import Actor
from councilsite.mcp.arguments import File
from councilsite.mcp.host import Host, Question
from councilsite.mcp.server import CouncilServer
from discussions import access, services
from discussions.access import Permission
from discussions.live.hub import hub
from discussions.start.prepare import prepare

LOOK_SECONDS = 1.0

_caller: ContextVar[Caller] = ContextVar("caller")


class Served(Host):
    actor = Actor(lambda: holder_of(_caller.get().token), lambda: _caller.get().address)
    withheld = ("attach",)

    def start(self, user: User | None, question: Question) -> str:
        key = _key(question)
        if earlier := services.requested_before(user, key):
            return earlier.pk
        uploads = [_upload(file) for file in question.files]
        proposal = replace(question.proposal(user), uploads=uploads, request_key=key)
        return services.start(prepare(user, proposal)).pk

    def resume(self, user: User | None, ref: str, cost_cap: float | None) -> str:
        discussion = access.find(user, ref, Permission.STEER)
        services.resume(discussion, cost_cap=cost_cap)
        return discussion.pk

    def councilors(self, user: User | None) -> list[Councilor]:
        return library(user)

    async def pause(self, discussion_id: str) -> None:
        """A run in this process says when it ends, so it needs fewer looks."""
        if discussion_id not in hub.runs:
            await super().pause(discussion_id)
            return
        until = time.monotonic() + LOOK_SECONDS
        with hub.listening(discussion_id) as alarm:
            while discussion_id in hub.runs and (left := until - time.monotonic()) > 0:
                await alarm.wait(left)


async def serve(caller: Caller, scope: Any, receive: Any, send: Any) -> None:
    """Answers one request. It has a manager of its own, so nothing outlasts it."""
    manager = StreamableHTTPSessionManager(
        protocol(),
        stateless=True,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0,
    )
    held = _caller.set(caller)
    try:
        async with manager.run():
            await manager.handle_request(scope, receive, send)
    finally:
        _caller.reset(held)


@cache
def protocol() -> Server[Any]:
    server = CouncilServer(Served())
    # The SDK shows its protocol server only through the manager that this makes.
    server.streamable_http_app(stateless_http=True)
    return server.session_manager.app


def _key(question: Question) -> str:
    """Covers all that was asked, so that a key which is used again cannot bring a wrong answer."""
    if not question.request_key:
        return ""
    return f"mcp:{hashlib.sha256(ascii(question).encode()).hexdigest()}"


def _upload(file: File) -> Upload:
    if (file.text is None) == (file.base64 is None):
        raise CouncilError(
            f"Give {file.name[:80]!r} either `text` or `base64`. This server opens no paths."
        )
    try:
        content = base64.b64decode("".join((file.base64 or "").split()), validate=True)
    except ValueError:
        raise CouncilError(f"{file.name[:80]!r} is not valid base64. Encode it again.") from None
    content = content or (file.text or "").encode(errors="replace")
    return FolderUpload(file.name, content) if file.in_folder else (file.name, content)
