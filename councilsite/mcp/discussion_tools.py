"""The tools for discussions. Their docstrings are what the agent reads."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from councillib.errors import CouncilError
from councilsite.mcp import arguments as arg
from councilsite.mcp.host import Host, Question
from councilsite.mcp.outcome import History, Outcome, listing, outcome
from councilsite.mcp.progress import wait
from councilsite.option_types import CostCap
from discussions import access, services
from discussions.access import Permission
from discussions.models import Status

STOP_PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class DiscussionTools:
    host: Host

    @arg.with_options
    async def convene(
        self,
        context: Context[Any, Any],
        topic: arg.Topic,
        attach: arg.Attach = (),
        files: arg.Files = (),
        request_key: arg.RequestKey = "",
        wait_seconds: arg.Wait = arg.USUAL_WAIT,
        **options: Any,
    ) -> Outcome:
        """Put a question to the council, and get its conclusion, the caveats and an id.

        It may take minutes. If the status is still `queued` or `running`, the discussion carries
        on by itself: call read_discussion with the id.
        """
        question = Question(topic, options, attach, files, request_key)
        return await self._result(context, wait_seconds, self.host.start, question)

    @arg.with_options
    async def follow_up(
        self,
        context: Context[Any, Any],
        id: arg.Id,
        topic: arg.Topic,
        attach: arg.Attach = (),
        files: arg.Files = (),
        request_key: arg.RequestKey = "",
        wait_seconds: arg.Wait = arg.USUAL_WAIT,
        **options: Any,
    ) -> Outcome:
        """Ask the same council a further question, once a discussion has ended.

        It remembers its conclusions and sources; attach a file again if it has changed. This is a
        new discussion with its own id, and returns as convene does.
        """
        question = Question(topic, options, attach, files, request_key, follows=id)
        return await self._result(context, wait_seconds, self.host.start, question)

    async def read_discussion(
        self,
        context: Context[Any, Any],
        id: arg.Id,
        transcript_page: arg.TranscriptPage = None,
        wait_seconds: arg.Wait = arg.USUAL_WAIT,
    ) -> Outcome:
        """Read a discussion's conclusion, or a page of its transcript. Waits if it is running."""
        found = await wait(self.host, context, id, time.monotonic() + wait_seconds)
        return await self.host.actor(outcome, found, transcript_page)

    async def list_discussions(
        self,
        search: Annotated[str, Field(description="Words in the title, topic or turns.")] = "",
        limit: Annotated[int, Field(ge=1, le=100)] = 10,
    ) -> History:
        """The user's discussions, newest first, whether begun here, in the portal or elsewhere."""
        return await self.host.actor(listing, search, limit)

    async def stop_discussion(self, context: Context[Any, Any], id: arg.Id) -> Outcome:
        """Stop a running discussion, and with it the spending. What was said is kept."""
        found = await self.host.actor(access.find, id, Permission.STEER)
        await self.host.actor(lambda user: services.stop(found))
        await wait(self.host, context, found.pk, time.monotonic() + STOP_PATIENCE_SECONDS)
        return await self.host.actor(outcome, found.pk)

    async def resume_discussion(
        self,
        context: Context[Any, Any],
        id: arg.Id,
        cost_cap: CostCap = None,
        wait_seconds: arg.Wait = arg.USUAL_WAIT,
    ) -> Outcome:
        """Finish a stopped or interrupted discussion, or retry its failed turns.

        A seat that failed takes the model that its councilor names now. It may spend
        up to its cap again, unless given another.
        """
        return await self._result(context, wait_seconds, self.host.resume, id, cost_cap)

    async def _result(
        self, context: Context[Any, Any], seconds: float, begin: Callable[..., str], *given: object
    ) -> Outcome:
        deadline = time.monotonic() + seconds
        id = await self.host.actor(begin, *given)
        await wait(self.host, context, id, deadline)
        ended = await self.host.actor(outcome, id)
        if ended.status == Status.FAILED:
            retry = (
                f"Once that is put right, call resume_discussion with the id {id}. "
                "To use another model, convene again."
            )
            raise CouncilError("\n".join([*ended.caveats, retry]))
        return ended
