"""Builds each request: the sources that all seats share, the seat's character, and the step."""

import asyncio
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

from django.utils import timezone
from django.utils.formats import date_format

from billing.sent import Sent
from councillib.db import persistently
from councillib.documents.links import links_in, read_link
from councillib.documents.source import Source
from councillib.errors import CouncilError
from councillib.providers.asking import asked_more
from councillib.providers.contract import (
    Effort,
    Endpoint,
    Image,
    Message,
    ModelTraits,
    ProviderError,
    Reply,
    Request,
)
from councillib.providers.defaults import BYTES_PER_TOKEN
from councillib.providers.gateway import Gateway
from discussions import privacy
from discussions.engine import sent
from discussions.engine.open_turn import OpenTurn
from discussions.engine.servers import RunServers
from discussions.engine.serving import Served, serve
from discussions.engine.store import Store
from discussions.evidence.selection import Evidence
from discussions.evidence.tools import MAX_OUTPUT_CHARS, MAX_TOOL_CALLS, Toolbox
from discussions.formats import prompts
from discussions.formats.prompts import SMALL_MODEL_SOURCES, tokens_in
from discussions.formats.values import Kind, Speaker, Step, Task
from discussions.models import Discussion, Seat

LONGEST_ANSWER = 16_000
# Added to a task's own limit, for a model that may think. Routine tasks ask for little of it.
THINKING, ROUTINE_THINKING = 12_000, 1_000
USUAL_TURN = 700
OLLAMA_LEAST_CONTEXT = 8_192
OLLAMA_CONTEXT_WITH_SERVERS = 32_768
MOST_TOOL_TOKENS = MAX_TOOL_CALLS * MAX_OUTPUT_CHARS // BYTES_PER_TOKEN
CHANGE_TOO_LONG = (
    "A change is read whole or not at all. This one takes over {:,} tokens, and the model has "
    "room for {:,}. Review it in parts, or use a model with a larger context."
)


class TooSmallError(CouncilError):
    """The task is not one for a small model, and no retry will change that."""


@dataclass(frozen=True)
class CallPlan:
    endpoint: Endpoint
    request: Request
    small: bool
    toolbox: Toolbox | None
    notes: tuple[str, ...]
    could_be_roomier: bool
    # What the request holds, before any tool adds to it.
    sent: Sent


@dataclass(frozen=True)
class _Voice:
    endpoint: Endpoint
    traits: ModelTraits
    # Tokens for one call's prompt and answer together.
    window: int


@dataclass(frozen=True)
class _Material:
    """What a seat is shown of the sources."""

    text: str = ""
    notice: str = ""
    # Whether there is more to them than that: what did not fit, or tables to query.
    has_more: bool = False
    sent: Sent = field(default_factory=Sent)


class RequestBuilder:
    def __init__(self, store: Store, gateway: Gateway) -> None:
        self._store, self._gateway = store, gateway
        self._topic = store.discussion.topic
        self._evidence = Evidence(store.sources)
        self._servers = RunServers(store)
        self._systems: dict[tuple[int, int, bool], tuple[str, str]] = {}
        self._materials: dict[tuple[int, bool], _Material] = {}

    async def close(self) -> None:
        """Ends the tool servers, and lets go of the sources without waiting for the collector."""
        await self._servers.close()
        self._evidence.database.close()
        self._evidence = Evidence(())
        self._store.sources.clear()

    async def build(self, open_turn: OpenTurn, shrink: int, *, roomy: bool = False) -> CallPlan:
        """Plans a turn's call. `shrink` divides the room, after a prompt was found too long.

        `roomy` lifts the task's own output limit, after a model has spent it all on thinking.
        """
        step, turn, options = open_turn.step, open_turn.turn, self._store.options
        seat, task = self._store.seats[step.speaker.seat], step.task
        voice = await self._voice(turn.backend, turn.model)
        traits = voice.traits
        if traits.small and not task.brief:
            raise TooSmallError(f"{turn.model} is too small a model for this.")
        longest = min(LONGEST_ANSWER, voice.window // 4)
        room = (voice.window - (task.brief_tokens if traits.small else longest)) // shrink
        system, clipped = self._system(step.speaker, room, small=traits.small)
        reads, unseen = self._may_read(step, turn.backend)
        has_tools = traits.tools and shrink == 1 and reads and task.may_use_tools
        material = _Material()
        if reads and self._evidence.texts:
            material = await self._material(traits, room, tokens_in(system), tools=has_tools)
        left = room - tokens_in(system) - tokens_in(material.text)
        served = Served()
        if reads and options.tools and task.may_use_tools:
            served = await serve(
                self._servers,
                self._store,
                step,
                traits,
                room=room,
                left=left,
                has_sources=bool(material.text),
                has_tools=has_tools,
            )
            left -= served.tokens

        searches = bool(options.web_search) and task.may_search and reads
        # Tools come before the sources in a provider's cache, so all seats declare the same ones.
        for_a_researcher = self._store.discussion.format.has_researcher and bool(material.text)
        uses_tools = material.has_more or task.researches or (searches and traits.web_search)
        uses_tools |= served.may_call
        toolbox = None
        if has_tools and (uses_tools or for_a_researcher or served.servers):
            for_results = min(left // 2, MOST_TOOL_TOKENS)
            toolbox = self._toolbox(for_results, served, searches=searches and traits.web_search)
            left -= for_results if uses_tools else 0
        may_call = uses_tools and task.schema is None

        fitted = self._message(open_turn, left, small=traits.small)
        parts = (*fitted.parts[:-1], "\n\n".join(filter(None, [served.text, fitted.parts[-1]])))
        images, blind = self._images(traits) if reads else ((), "")
        request = Request(
            model=turn.model,
            shared=material.text,
            system=system,
            messages=(Message("user", parts, images),),
            max_tokens=longest if roomy else min(longest, _output_limit(task, traits)),
            effort=cast(
                Effort | None, "low" if task.is_routine else options.effort or seat.effort or None
            ),
            temperature=seat.temperature,
            tools=toolbox.tools if toolbox else (),
            may_call_tools=may_call or not toolbox,
            web_search=searches and traits.web_search and (bool(toolbox) or may_call),
            json_schema=(traits.small and task.brief_schema) or task.schema,
            context_tokens=voice.window,
            person=self._store.discussion.owner_id,
            can_wait=task.is_routine,
        )
        cannot_search = searches and not traits.web_search and step.kind == Kind.SPEECH
        no_search = f"{turn.backend} has no web search." if cannot_search else ""
        notes = (clipped, unseen, material.notice, fitted.notice, blind, no_search, *served.notes)
        usable, is_tight = toolbox if may_call else None, request.max_tokens < longest
        held = sent.of_message(self._store, open_turn, with_images=bool(images))
        held = held | material.sent | served.sent
        return CallPlan(voice.endpoint, request, traits.small, usable, notes, is_tight, held)

    def _may_read(self, step: Step, backend: str) -> tuple[bool, str]:
        """Says whether the call gets the sources, with a note if it lacks those that it wants."""
        if not step.wants_sources:
            return False, ""
        seats = self._store.seats.values()
        if any(seat.backend == backend and not seat.is_secretary for seat in seats):
            return True, ""
        note = f"It was not shown the sources, because no councilor sits on {backend}."
        return False, note if self._store.sources else ""

    def _message(self, open_turn: OpenTurn, room: int, *, small: bool) -> prompts.Fitted:
        if tokens_in(self._topic) > room * 0.8:
            raise ProviderError(
                "too_long",
                f"The question is too long for {open_turn.turn.model}. Shorten it and attach "
                "the rest as a file, or use a model with a larger context.",
            )
        return prompts.user_message(
            self._topic,
            self._store.earlier,
            open_turn.step,
            open_turn.transcript,
            room=room,
            small=small,
        )

    async def _voice(self, backend: str, model: str) -> _Voice:
        endpoint = self._store.backends.endpoint(backend)
        traits = await self._gateway.traits(endpoint, model, self._store.ledger)
        window = traits.context_tokens
        if endpoint.protocol == "ollama":
            store = self._store
            needed = context_needed(
                store.discussion, store.seats.values(), store.sources, store.earlier
            )
            if store.options.tools:
                needed = max(needed, OLLAMA_CONTEXT_WITH_SERVERS)
            window = min(window, needed)
        return _Voice(endpoint, traits, window)

    def _toolbox(self, tokens: int, served: Served, *, searches: bool) -> Toolbox:
        return Toolbox(
            self._evidence,
            links=links_in(self._topic),
            allow_private=self._store.discussion.trusted,
            max_chars=max(1_000, tokens * BYTES_PER_TOKEN // MAX_TOOL_CALLS),
            searches=searches,
            servers=served.servers,
            read_before=self._store.sources,
            read=partial(read_link, visit=partial(privacy.visit, self._store.discussion)),
            keep=lambda page: persistently(self._store.keep_page, page),
        )

    def _system(self, speaker: Speaker, room: int, *, small: bool) -> tuple[str, str]:
        """Returns the seat's system prompt, and a note if it had to be cut."""
        seat = self._store.seats[speaker.seat]
        key = (seat.pk, room, small)
        if key not in self._systems:
            character, note = prompts.clip(seat.prompt, room // 2), ""
            if character != seat.prompt:
                note = (
                    f"The prompt of {seat.name} outgrows this model's context: it was given the "
                    f"first {len(character):,} of {len(seat.prompt):,} characters."
                )
            self._systems[key] = (
                prompts.system_prompt(character, speaker, today(), small=small),
                note,
            )
        return self._systems[key]

    async def _material(
        self, traits: ModelTraits, room: int, character: int, *, tools: bool
    ) -> _Material:
        # Rounded up, so that seats with prompts of about one size are given the same passages.
        step = max(room // 32, 1)
        tokens = (room - math.ceil(character / step) * step) * 2 // 3
        key = (min(tokens, SMALL_MODEL_SOURCES) if traits.small else tokens, tools)
        if key not in self._materials:
            excerpt = await asyncio.to_thread(
                self._evidence.excerpt, self._topic, key[0] * BYTES_PER_TOKEN, tools=tools
            )
            if (change := self._evidence.change) and change.name in excerpt.left:
                raise ProviderError(
                    "too_long", CHANGE_TOO_LONG.format(tokens_in(change.text), key[0])
                )
            has_more = not excerpt.complete or bool(self._evidence.database)
            held = sent.of_sources(self._store, excerpt.shown, listed=excerpt.has_listing)
            text = prompts.shared(excerpt.text)
            self._materials[key] = _Material(text, excerpt.notice, has_more, held)
        return self._materials[key]

    def _images(self, traits: ModelTraits) -> tuple[tuple[Image, ...], str]:
        if not self._evidence.images:
            return (), ""
        if traits.vision:
            return self._evidence.images, ""
        return (), "This model cannot see images, so the attached ones were left out."


def asked_for_ending(request: Request, reply: Reply, task: Task, *, small: bool) -> Request:
    """Returns the request with its answer, asking now for the closing line alone."""
    request = asked_more(request, reply, task.ask_for_ending)
    return replace(request, json_schema=task.brief_ending_schema) if small else request


def today() -> str:
    return date_format(timezone.localdate(), "l j F Y")


def context_needed(
    discussion: Discussion,
    seats: Collection[Seat],
    sources: Iterable[Source],
    earlier: prompts.Earlier,
) -> int:
    """Returns one size for the whole run, because Ollama reloads the model when it changes."""
    prompt = (
        max(tokens_in(seat.prompt) for seat in seats)
        + tokens_in(discussion.topic + str(earlier))
        + sum(len(source.text) for source in sources) // BYTES_PER_TOKEN
    )
    needed = 2 * prompt + USUAL_TURN * len(seats) * discussion.rounds
    return max(OLLAMA_LEAST_CONTEXT, 1 << needed.bit_length())


def _output_limit(task: Task, traits: ModelTraits) -> int:
    if traits.small:
        return task.brief_tokens
    return task.tokens + traits.thinks * (ROUTINE_THINKING if task.is_routine else THINKING)
