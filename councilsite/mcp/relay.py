"""`council mcp` with COUNCIL_SERVER: the same tools, each call passed on to the server's `/mcp`."""

import asyncio
import base64
import hashlib
import json
import time
import uuid
from itertools import count
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import CallToolResult, TextContent
from mcp_types.version import LATEST_MODERN_VERSION

from councillib import client
from councillib.documents.files import FolderUpload, gather
from councillib.errors import CouncilError
from councilsite.mcp import launcher
from councilsite.mcp.arguments import USUAL_WAIT
from councilsite.mcp.server import CouncilServer

STARTS = ("convene", "follow_up")
# Under the minute after which many clients give up on a call.
PATIENCE_SECONDS = 30


class DroppedError(Exception):
    def __init__(self, *, was_sent: bool) -> None:
        self.was_sent = was_sent


class Relay(CouncilServer):
    def __init__(self, server: client.Server) -> None:
        # Described as on this computer, where `attach` is read. None of them runs here.
        super().__init__(launcher.ThisComputer(None, lambda discussion_id: None))
        self._server = server
        # The keys of starts that got no answer, for when the agent asks the same again.
        self._unanswered: dict[bytes, str] = {}

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult:
        await self._refuse_unknown_arguments(name, arguments)
        try:
            if name in STARTS:
                return await self._start(name, dict(arguments), context)
            hints = {tool.name: tool.annotations for tool in await self.list_tools()}
            only_reads = bool((hint := hints.get(name)) and hint.read_only_hint)
            return await self._persist(name, arguments, context, may_repeat=only_reads)
        except CouncilError as error:
            raise ToolError(str(error)) from error

    async def _start(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None
    ) -> CallToolResult:
        arguments["files"], notices = await asyncio.to_thread(_read, arguments.pop("attach", []))
        asked = json.dumps([name, arguments | {"wait_seconds": 0}], sort_keys=True)
        digest = hashlib.sha256(asked.encode()).digest()
        key = arguments["request_key"] = self._unanswered.pop(digest, uuid.uuid4().hex)
        try:
            result = await self._persist(name, arguments, context, may_repeat=True)
        except (client.UnreachableError, asyncio.CancelledError):
            self._unanswered[digest] = key
            raise
        if notices and isinstance(outcome := result.structured_content, dict):
            outcome["caveats"] += notices
            result.content = [TextContent(type="text", text=json.dumps(outcome, indent=2))]
        return result

    async def _persist(
        self,
        name: str,
        arguments: dict[str, Any],
        context: Context[None, Any] | None,
        *,
        may_repeat: bool,
    ) -> CallToolResult:
        """Sends the call again after a drop, unless that could do something twice."""
        began, reports, pause = time.monotonic(), count(1), client.FIRST_PAUSE
        sending, lost_at, was_sent = arguments, None, False

        async def report(progress: float, total: float | None, message: str | None) -> None:
            nonlocal lost_at, pause
            lost_at, pause = None, client.FIRST_PAUSE
            if context:
                await context.report_progress(next(reports), message=message)

        while True:
            try:
                return await self._send(name, sending, report)
            except DroppedError as error:
                was_sent, lost_at = was_sent or error.was_sent, lost_at or time.monotonic()
            if (was_sent and not may_repeat) or time.monotonic() - lost_at >= PATIENCE_SECONDS:
                raise self._unreachable(name, was_sent=was_sent)
            await asyncio.sleep(pause)
            pause = min(2 * pause, client.LONGEST_PAUSE)
            sending = _with_less_wait(name, arguments, time.monotonic() - began)

    async def _send(self, name: str, arguments: dict[str, Any], report: Any) -> CallToolResult:
        statuses: list[int] = []

        async def note(response: httpx2.Response) -> None:
            statuses.append(response.status_code)

        is_secure = self._server.url.startswith("https:")
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {self._server.token}"},
            # With an `auth` of its own, it takes none from a .netrc.
            auth=httpx2.Auth(),
            timeout=httpx2.Timeout(client.SILENCE_SECONDS, connect=client.CONNECT_SECONDS),
            event_hooks={"response": [note]},
            # Over plain http a proxy would read the token, and there is no certificate to load.
            trust_env=is_secure,
            verify=is_secure,
        )
        transport = streamable_http_client(
            f"{self._server.url}/mcp", http_client=http, keep_open_on_network_error=True
        )
        session = Client(transport, mode=LATEST_MODERN_VERSION, validate_tool_results=False)
        async with http, session:
            try:
                return await session.call_tool(name, arguments, progress_callback=report)
            except MCPError as error:
                # Raised outside, where the SDK's task groups do not wrap it.
                failure = self._failure(error, statuses[-1] if statuses else None)
        raise failure

    def _failure(self, error: MCPError, status: int | None) -> Exception:
        url = self._server.url
        if isinstance(error, ConnectionClosedError) or status in client.AWAY:
            never = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            return DroppedError(was_sent=not never)
        if status == 401:
            return CouncilError(
                f"{url} does not accept {client.TOKEN}. The user can make a new token there, in "
                "Settings."
            )
        if status == 413:
            return CouncilError(f"That is more than {url} accepts at once. Attach less.")
        return CouncilError(
            f"{url} refused the call with status {status}: {error.message[:300]} Check that "
            f"{client.ADDRESS} is the address of an up-to-date Council."
        )

    def _unreachable(self, name: str, *, was_sent: bool) -> client.UnreachableError:
        if not was_sent:
            remedy = f"Nothing was sent. Check {client.ADDRESS}, and that the server runs."
        elif name in STARTS:
            remedy = "It may have started. The very same call finds it, and starts no second one."
        else:
            remedy = "The call may have been acted on. Look before you repeat it."
        return client.UnreachableError(f"Cannot reach {self._server.url}. {remedy}")


def _read(attach: object) -> tuple[list[dict[str, Any]], list[str]]:
    """Returns the files as the server's tools take them, and notices of what was left out."""
    if not (isinstance(attach, list) and all(isinstance(each, str) for each in attach)):
        raise CouncilError("`attach` is a list of paths.")
    uploads, notices = gather(launcher.paths(attach))
    files = []
    for upload in uploads:
        name, content = upload
        data = base64.b64encode(content if isinstance(content, bytes) else content.read()).decode()
        files.append({"name": name, "base64": data, "in_folder": isinstance(upload, FolderUpload)})
    return files, notices


def _with_less_wait(name: str, arguments: dict[str, Any], spent: float) -> dict[str, Any]:
    wait = arguments.get("wait_seconds", USUAL_WAIT)
    if name not in (*STARTS, "read_discussion") or not isinstance(wait, int | float):
        return arguments
    return arguments | {"wait_seconds": max(0, wait - spent)}
