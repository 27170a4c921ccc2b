"""Builds each request: the seat's character, its share of the sources, and the step."""

import asyncio
from dataclasses import dataclass, replace

from councillib.documents.links import links_in
from councillib.errors import CouncilError
from councillib.providers.contract import (
    Endpoint,
    Image,
    Message,
    ModelTraits,
    ProviderError,
    Request,
)
from councillib.providers.defaults import BYTES_PER_TOKEN
from councillib.providers.gateway import Gateway
from discussions.engine.open_turn import OpenTurn
from discussions.engine.store import Store
from discussions.evidence.selection import Evidence
from discussions.evidence.tools import MAX_OUTPUT_CHARS, MAX_TOOL_CALLS, Toolbox
from discussions.formats import prompts
from discussions.formats.prompts import tokens_in
from discussions.formats.values import Kind
from discussions.models import Seat

LONGEST_ANSWER = 16_000
USUAL_TURN = 700
# A small model reads slowly.
SMALL_MODEL_SOURCES = 700
OLLAMA_LEAST_CONTEXT = 8_192


class TooSmallError(CouncilError):
    """The task is not one for a small model, and no retry will change that."""


@dataclass(frozen=True)
class CallPlan:
    endpoint: Endpoint
    request: Request
    small: bool
    toolbox: Toolbox | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Voice:
    endpoint: Endpoint
    traits: ModelTraits
    # Tokens for one call's prompt and answer together.
    window: int


class RequestBuilder:
    def __init__(self, store: Store, gateway: Gateway) -> None:
        self._store, self._gateway = store, gateway
        self._topic = store.discussion.topic
        self._evidence = Evidence(store.sources)
        self._systems: dict[tuple[int, int, bool], tuple[str, list[str]]] = {}

    async def build(self, open_turn: OpenTurn, shrink: int) -> CallPlan:
        """`shrink` divides the room, after a provider has found the prompt too long."""
        seat = self._store.seats[open_turn.step.speaker.seat]
        voice = await self._voice(open_turn.turn.backend, open_turn.turn.model)
        traits, task = voice.traits, open_turn.step.task
        if traits.small and not task.brief:
            raise TooSmallError(f"{open_turn.turn.model} is too small a model for this.")
        answer = task.brief_tokens if traits.small else min(LONGEST_ANSWER, voice.window // 4)
        room = (voice.window - answer) // shrink
        researches = task.researches
        may_search = task.may_search and open_turn.step.kind == Kind.SPEECH
        searches = may_search and bool(self._store.options.web_search)
        toolbox = None
        if researches and traits.tools and shrink == 1:
            toolbox = self._toolbox(room, searches=searches and traits.web_search)
        system, notes = await self._system(seat, voice, room, has_tools=toolbox is not None)
        # Half of the room is kept for what the tools return.
        left = (room // 2 if toolbox else room) - tokens_in(system)
        if tokens_in(self._topic) > left * 0.8:
            raise ProviderError(
                "too_long",
                f"The question is too long for {open_turn.turn.model}. Shorten it and attach "
                "the rest as a file, or use a model with a larger context.",
            )
        fitted = prompts.user_message(
            self._topic,
            self._store.earlier,
            open_turn.step,
            open_turn.transcript,
            room=left,
            small=traits.small,
        )
        images, blind = self._images(seat, traits)
        request = Request(
            model=open_turn.turn.model,
            system=system,
            messages=(Message("user", fitted.parts, images),),
            max_tokens=answer,
            temperature=seat.temperature,
            web_search=searches and traits.web_search,
            json_schema=task.schema,
            context_tokens=voice.window,
            person=self._store.discussion.owner_id,
        )
        no_search = (
            f"{open_turn.turn.backend} has no web search."
            if searches and not traits.web_search
            else ""
        )
        if toolbox:
            request = replace(request, tools=toolbox.tools)
        return CallPlan(
            voice.endpoint,
            request,
            traits.small,
            toolbox,
            (*notes, fitted.notice, blind, no_search),
        )

    async def _voice(self, backend: str, model: str) -> _Voice:
        endpoint = self._store.backends.endpoint(backend)
        traits = await self._gateway.traits(endpoint, model)
        window = traits.context_tokens
        if endpoint.protocol == "ollama":
            window = min(window, self._context_needed())
        return _Voice(endpoint, traits, window)

    def _context_needed(self) -> int:
        """The same for every call of the run, because Ollama reloads the model when it changes."""
        store = self._store
        sources = sum(len(source.text) for source in store.sources) // BYTES_PER_TOKEN
        prompt = (
            max(tokens_in(seat.prompt) for seat in store.seats.values())
            + tokens_in(self._topic + str(store.earlier))
            + sources
        )
        needed = 2 * prompt + USUAL_TURN * len(store.seats) * store.discussion.rounds
        return max(OLLAMA_LEAST_CONTEXT, 1 << needed.bit_length())

    def _toolbox(self, room: int, *, searches: bool) -> Toolbox | None:
        toolbox = Toolbox(
            self._evidence,
            links=links_in(self._topic),
            allow_private=self._store.discussion.trusted,
            max_chars=max(1_000, min(MAX_OUTPUT_CHARS, room * BYTES_PER_TOKEN // MAX_TOOL_CALLS)),
            searches=searches,
            read_before=self._store.sources,
        )
        return toolbox if toolbox.tools else None

    async def _system(
        self, seat: Seat, voice: _Voice, room: int, *, has_tools: bool
    ) -> tuple[str, list[str]]:
        key = (seat.number, room, has_tools)
        if key not in self._systems:
            notes, character = [], seat.prompt
            if tokens_in(character) > room // 2:
                character = prompts.clip(character, room // (4 if has_tools else 2))
                notes.append(
                    f"The prompt of {seat.name} outgrows this model's context: it was given the "
                    f"first {len(character):,} of {len(seat.prompt):,} characters."
                )
            sources = ""
            if self._evidence.texts and has_tools:
                sources = f"Read these with your tools:\n\n{self._evidence.overview()}"
            elif self._evidence.texts and not seat.is_secretary:
                sources, notice = await self._excerpt(voice, (room - tokens_in(character)) * 2 // 3)
                notes.append(notice)
            small = voice.traits.small
            self._systems[key] = (
                prompts.system_prompt(character, seat.speaker, sources, small=small),
                notes,
            )
        return self._systems[key]

    async def _excerpt(self, voice: _Voice, tokens: int) -> tuple[str, str]:
        if voice.traits.small:
            tokens = min(tokens, SMALL_MODEL_SOURCES)
        characters = tokens * BYTES_PER_TOKEN
        while True:
            excerpt = await asyncio.to_thread(
                self._evidence.excerpt, self._topic, characters, numbered=True
            )
            if tokens_in(excerpt.text) <= tokens + 1 or not excerpt.text:
                return excerpt.text, excerpt.notice
            # Scripts other than Latin take more tokens for each character.
            characters = len(excerpt.text) * tokens // tokens_in(excerpt.text)

    def _images(self, seat: Seat, traits: ModelTraits) -> tuple[tuple[Image, ...], str]:
        if not self._evidence.images or seat.is_secretary:
            return (), ""
        if traits.vision:
            return self._evidence.images, ""
        return (), "This model cannot see images, so the attached ones were left out."
