"""What a turn's prompt gets of the tool servers: their tools, and for the chair their results."""

import asyncio
from dataclasses import dataclass, field

from billing.sent import Sent
from councillib.providers.contract import ModelTraits
from councillib.providers.defaults import BYTES_PER_TOKEN
from discussions.engine import sent
from discussions.engine.servers import RunServers, SeatServers
from discussions.engine.store import Store
from discussions.formats import prompts
from discussions.formats.prompts import SMALL_MODEL_SOURCES, tokens_in
from discussions.formats.values import Kind, Step

# The descriptions of servers' tools may take one part in this many of a prompt.
DESCRIPTIONS_SHARE = 6


@dataclass(frozen=True)
class Served:
    # None if the model is not told of their tools.
    servers: SeatServers | None = None
    # Goes before the instruction.
    text: str = ""
    tokens: int = 0
    notes: tuple[str, ...] = ()
    sent: Sent = field(default_factory=Sent)

    @property
    def may_call(self) -> bool:
        return bool(self.servers and self.servers.allowed)


async def serve(
    servers: RunServers,
    store: Store,
    step: Step,
    traits: ModelTraits,
    *,
    room: int,
    left: int,
    has_sources: bool,
    has_tools: bool,
) -> Served:
    """Offers the tools where the web would be. `left` is what remains of the prompt's `room`."""
    await servers.load()
    wanted = step.task.may_call_servers
    notes, paragraphs, shown = [*servers.notes] if wanted else [], [], Sent()
    seat: SeatServers | None = None
    offered = servers.of_seat(store.seats[step.speaker.seat].tool_servers, may_call=wanted)
    if servers.tools and has_tools and servers.tokens <= room // DESCRIPTIONS_SHARE:
        # A seat that may call none is told of them only to keep the sources' cache.
        if offered.allowed or has_sources:
            seat = offered
            paragraphs.append(prompts.about_servers(offered.allowed, offered.withheld))
    elif offered.allowed:
        lack = "has too small a context for them" if traits.tools else "cannot call tools"
        notes.append(f"It went without the tool servers, because this model {lack}.")
    if step.kind == Kind.CONCLUSION and servers.has_results:
        share = SMALL_MODEL_SOURCES if traits.small else left // 3
        topic = store.discussion.topic
        found = await asyncio.to_thread(servers.gathered, topic, share * BYTES_PER_TOKEN)
        paragraphs.insert(0, prompts.results(found.text))
        notes.append(found.notice)
        shown = sent.of_sources(store, found.shown)
    text = "\n\n".join(filter(None, paragraphs))
    tokens = tokens_in(text) + (servers.tokens if seat else 0)
    return Served(seat, text, tokens, tuple(notes), shown)
