"""A run's tool servers. Each call is checked anew, made once, and stored as a source."""

import asyncio
import hashlib
import json
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from billing.models import Charge
from councillib.db import persistently
from councillib.documents.source import Source
from councillib.errors import CouncilError
from councillib.providers.contract import Tool, ToolCall
from discussions import privacy
from discussions.engine.store import Store
from discussions.evidence.selection import Evidence, Excerpt
from discussions.formats.prompts import tokens_in
from tool_servers import models, services
from tool_servers.client import portable
from tool_servers.client.contract import ServerError
from tool_servers.client.session import Session

logger = logging.getLogger(__name__)

MOST_CALLS_A_RUN = 200
LONGEST_ARGUMENTS = 10_000
CHANGED = "Its server has changed this tool, so it is off until staff turn it on again."
TURNED_OFF = "Staff have turned this tool off."


@dataclass(frozen=True)
class _Offer:
    server: models.Server
    row: models.Tool
    tool: Tool


class RunServers:
    """Costs nothing in a discussion that has chosen no server."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.tools: tuple[Tool, ...] = ()
        # What their descriptions add to a prompt.
        self.tokens = 0
        # Why a server that was chosen is not used.
        self.notes: list[str] = []
        # Those of this run. Earlier ones are among the sources that it began with.
        self._results: list[Source] = []
        # What staff say of each server that is used.
        self._briefings: dict[str, str] = {}
        self._offers: dict[str, _Offer] = {}
        self._sessions: dict[str, Session] = {}
        self._calls: dict[str, asyncio.Task[Source]] = {}
        self._count = 0
        self._loading = asyncio.Lock()
        self._to_load = store.options.tools or ()
        self._connecting: list[asyncio.Task[object]] = []

    async def load(self) -> None:
        """Reads the tools that are on, and connects in the background, so that no turn waits."""
        async with self._loading:
            if self._to_load:
                await persistently(self._read)
                self._to_load = ()
                self._connecting = [
                    asyncio.create_task(session.connection()) for session in self._sessions.values()
                ]

    def of_seat(self, named: Collection[str], *, may_call: bool) -> "SeatServers":
        """A councilor that names servers gets only those. Any other gets them all."""
        allowed = {
            name: self._briefings[name]
            for name in self._sessions
            if may_call and (name in named or not named)
        }
        return SeatServers(self, allowed, [name for name in self._sessions if name not in allowed])

    def gathered(self, topic: str, most_bytes: int) -> Excerpt:
        """Returns as much of this run's results as fits. It blocks."""
        return Evidence(list(self._results)).excerpt(topic, most_bytes)

    @property
    def has_results(self) -> bool:
        return bool(self._results)

    async def fetch(self, call: ToolCall, allowed: Collection[str]) -> Source:
        offer = self._offers[call.name]
        if offer.server.name not in allowed:
            raise CouncilError(f"The tools of {offer.server} are not for you in this turn.")
        arguments = json.dumps(call.arguments, sort_keys=True, ensure_ascii=False)
        if len(arguments) > LONGEST_ARGUMENTS:
            raise CouncilError(f"Keep the arguments under {LONGEST_ARGUMENTS:,} characters.")
        # A follow-up calls again, since the answer may have changed.
        digest = hashlib.sha256(f"{self._store.discussion.pk} {arguments}".encode()).hexdigest()
        name = f"{call.name.replace('__', '/', 1)}-{digest[:8]}.txt"
        if stored := next((each for each in self._store.sources if each.name == name), None):
            return stored
        if name not in self._calls:
            self._calls[name] = asyncio.create_task(self._call(offer, call, name))
            self._calls[name].add_done_callback(partial(self._forget, name))
        # Seats that ask the same thing share one call, which outlives any one of them.
        return await asyncio.shield(self._calls[name])

    async def close(self) -> None:
        if not self._sessions:
            return
        tasks = [*self._connecting, *self._calls.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.gather(*(session.close() for session in self._sessions.values()))
        self._results.clear()

    async def _call(self, offer: _Offer, call: ToolCall, name: str) -> Source:
        if self._count >= MOST_CALLS_A_RUN:
            raise CouncilError(f"The council has made all of its {MOST_CALLS_A_RUN} such calls.")
        self._count += 1
        await persistently(self._check, offer)
        try:
            text = await self._ask(offer, call)
        except ServerError as error:
            logger.warning("The tool server %s failed: %s %s", offer.server, error, error.detail)
            raise
        source = Source(name, "file", text, len(text.encode()))
        await persistently(self._store.keep_page, source)
        self._results.append(source)
        return source

    async def _ask(self, offer: _Offer, call: ToolCall) -> str:
        session, row = self._sessions[offer.server.name], offer.row
        connection = await session.connection()
        # Before every call, since a server need not say that a tool has changed.
        listed = await connection.tools()
        if (row.name, row.digest, "") not in ((e.name, e.digest, e.problem) for e in listed):
            await persistently(services.take_listing, offer.server, listed)
            raise CouncilError(CHANGED)
        await persistently(self._permit, offer.server, privacy.Sent(words=True))
        with session.calling(connection):
            arguments = portable.own_arguments(call.arguments, row.parameters)
            return await connection.call(row.name, arguments)

    def _forget(self, name: str, task: "asyncio.Task[Source]") -> None:
        del self._calls[name]
        # Marks it as heard, since every seat that asked may have been stopped.
        if not task.cancelled():
            task.exception()

    def _read(self) -> None:
        self._offers, self._sessions, self.notes = {}, {}, []
        for name in self._to_load:
            try:
                server = self._usable(name)
                may_connect = partial(persistently, self._permit, server)
                self._sessions[name] = Session(server.address(), may_connect)
            except CouncilError as error:
                self.notes.append(f"It went without the tools of {name}. {error}")
                continue
            self._briefings[name] = server.briefing
            room = services.MOST_OFFERED - len(self._offers)
            for row in server.tools.filter(enabled=True)[:room]:
                tool = portable.as_tool(name, row.name, row.description, row.parameters)
                self._offers.setdefault(tool.name, _Offer(server, row, tool))
        self.tools = tuple(offer.tool for offer in self._offers.values())
        self.tokens = tokens_in(str(self.tools))

    def _usable(self, name: str) -> models.Server:
        discussion = self._store.discussion
        server = models.Server.objects.usable_by(discussion.owner).filter(name=name).first()
        if not server:
            raise CouncilError("That server is no longer open to the person who asked.")
        privacy.check(discussion, server.url, own=server.own, name=name)
        return server

    def _check(self, offer: _Offer) -> None:
        row = offer.row
        if not offer.server.tools.filter(pk=row.pk, digest=row.digest, enabled=True).exists():
            raise CouncilError(TURNED_OFF)
        self._usable(offer.server.name)

    def _permit(self, server: models.Server, sent: privacy.Sent | None = None) -> None:
        now = self._usable(server.name)
        if now.place != server.place:
            raise CouncilError("Staff have changed that server's address.")
        discussion, purpose = self._store.discussion, Charge.Purpose.TOOL
        privacy.permit(discussion, now.url, purpose, sent=sent, own=now.own, name=now.name)


@dataclass(frozen=True)
class SeatServers:
    """Every seat is told of the same tools, so that they share a provider's cache."""

    run: RunServers
    # Each name, with what staff say of that server.
    allowed: Mapping[str, str]
    withheld: Sequence[str]

    @property
    def tools(self) -> tuple[Tool, ...]:
        return self.run.tools

    async def fetch(self, call: ToolCall) -> Source:
        return await self.run.fetch(call, self.allowed)
