"""The one door to every model: limits, retries, timeouts, clean text and cost."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Protocol, Self, TypeVar, cast

from councillib.providers import images, pricing
from councillib.providers.attempt import Attempt
from councillib.providers.caching import Warmups
from councillib.providers.continuation import continued
from councillib.providers.contract import (
    Endpoint,
    Image,
    Listener,
    Meter,
    ModelTraits,
    Provider,
    ProviderError,
    Reply,
    Request,
    Usage,
)
from councillib.providers.defaults import IMAGE_MODELS, LABELS
from councillib.providers.failures import check_endpoint, explain
from councillib.providers.negotiation import Negotiation, Quirks
from councillib.providers.payloads import Payloads
from councillib.providers.policy import ATTEMPTS, Policy
from councillib.providers.registry import connect, preload
from councillib.providers.slots import Slots
from councillib.providers.throttle import Throttle

__all__ = ["Gateway", "preload"]

LOOKUP_TIMEOUT = 15
# Ends a call that is always the one to be refused, on a key that lets others through.
MOST_RATE_LIMITS = 50
T = TypeVar("T")


class _Painter(Protocol):
    async def draw(self, model: str, prompt: str) -> tuple[Image, Usage]: ...


class Gateway:
    """One per event loop. Every failure of a backend leaves as a worded `ProviderError`."""

    def __init__(self) -> None:
        self._policy = Policy.from_environment()
        self._providers: dict[Endpoint, asyncio.Future[Provider]] = {}
        self._slots: dict[str, Slots] = {}
        self._traits: dict[tuple[Endpoint, str], ModelTraits] = {}
        self._quirks: dict[tuple[Endpoint, str], Quirks] = {}
        # Providers limit each of a key's models apart.
        self._throttles: dict[tuple[Endpoint, str], Throttle] = defaultdict(
            lambda: Throttle(self._policy)
        )
        self._payloads = Payloads()
        self._warmups = Warmups()
        self._prices: asyncio.Future[object] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        providers, self._providers = self._providers, {}
        for provider in await asyncio.gather(*providers.values(), return_exceptions=True):
            if not isinstance(provider, BaseException):
                await provider.close()

    async def ask(
        self, endpoint: Endpoint, request: Request, meter: Meter, listener: Listener | None = None
    ) -> Reply:
        """Returns the answer, with its own attempt's usage. The meter is told of every attempt."""

        async def once(request: Request, listener: Listener) -> Reply:
            talks = Negotiation(endpoint, request, self._quirks)
            return await self._persist(
                endpoint,
                request.model,
                lambda provider: self._negotiate(provider, endpoint, talks, meter, listener),
                listener,
            )

        request = await images.fitted(request)
        async with self._payloads.hold(request):
            return await continued(once, request, listener or Listener())

    async def traits(
        self, endpoint: Endpoint, model: str, meter: Meter | None = None
    ) -> ModelTraits:
        """Says what the model can do. The meter of the call to come may forbid asking."""
        if (endpoint, model) not in self._traits:
            if meter:
                await meter.admit(endpoint, model)
            self._traits[endpoint, model] = await self._persist(
                endpoint,
                model,
                lambda provider: self._look_up(endpoint, provider.traits(model)),
                attempts=2,
            )
        return self._traits[endpoint, model]

    async def list_models(self, endpoint: Endpoint) -> list[str]:
        return await self._persist(
            endpoint,
            "",
            lambda provider: self._look_up(endpoint, provider.list_models()),
            attempts=1,
        )

    async def draw(self, endpoint: Endpoint, prompt: str, meter: Meter) -> tuple[Image, Usage]:
        # By name too, because `openai` behind a base URL of its own is a compatible server.
        model = IMAGE_MODELS.get(endpoint.protocol) or IMAGE_MODELS.get(endpoint.name)
        if model is None:
            raise ProviderError("rejected", f"{endpoint.name} cannot draw. Use openai or google.")

        await self._load_prices(endpoint)
        return await self._persist(
            endpoint,
            model,
            lambda provider: self._paint(provider, endpoint, model, prompt, meter),
            Listener(),
        )

    async def _paint(
        self, provider: Provider, endpoint: Endpoint, model: str, prompt: str, meter: Meter
    ) -> tuple[Image, Usage]:
        async with self._slots_of(endpoint).take():
            billed: Usage | None = Usage(cost=None)
            failure = ""
            settle = await meter.reserve(endpoint, model, Usage(cost=None))
            try:
                async with asyncio.timeout(self._policy.idle_timeout):
                    image, usage = await cast(_Painter, provider).draw(model, prompt)
                billed = replace(usage, cost=pricing.price(endpoint, model, usage, picture=True))
                return image, billed
            except TimeoutError:
                failure = "stalled"
                raise ProviderError("stalled", "") from None
            except ProviderError as error:
                failure = error.kind
                billed = billed if error.kind in ("cut", "empty") else None
                raise
            finally:
                await settle(billed, failure)

    async def _persist(
        self,
        endpoint: Endpoint,
        model: str,
        call: Callable[[Provider], Awaitable[T]],
        listener: Listener | None = None,
        attempts: int = ATTEMPTS,
    ) -> T:
        """Tries again after passing failures. Only a call with a listener sits out rate limits."""
        provider = await self._provider(endpoint)
        throttle = self._throttles[endpoint, model] if listener else None
        listener = listener or Listener()
        waiting = f"waiting for {LABELS.get(endpoint.name, endpoint.name)}"
        failures = limits = 0
        while True:
            while throttle and (seconds := throttle.seconds_left()):
                listener.waiting(waiting, seconds)
                await asyncio.sleep(seconds)
            try:
                result = await call(provider)
            except ProviderError as raw:
                error = await self._explained(provider, endpoint, model, raw)
            else:
                if throttle:
                    throttle.passed()
                return result
            # Raised outside the handler, so that no traceback chains an error that quotes the key.
            if throttle and error.kind == "rate_limited":
                limits += 1
                if not throttle.refused(error) or limits == MOST_RATE_LIMITS:
                    raise error
                listener.restart(str(error))
                continue
            failures += 1
            if not error.retry_may_help or failures == attempts:
                raise error
            listener.restart(str(error))
            listener.waiting(waiting, seconds := self._policy.pause(failures, error))
            await asyncio.sleep(seconds)

    async def _negotiate(
        self,
        provider: Provider,
        endpoint: Endpoint,
        talks: Negotiation,
        meter: Meter,
        listener: Listener,
    ) -> Reply:
        """Asks, changing the request for as long as the model's refusals suggest how."""
        while True:
            request = talks.request()
            attempt = Attempt(endpoint, request, listener, self._policy)
            try:
                reply = await self._pay_for(attempt, provider, endpoint, request, meter, listener)
            except ProviderError as error:
                if talks.adapt(error, begun=attempt.begun):
                    continue
                final = talks.verdict(error)
                if final.kind == "no_tools":
                    traits = await self.traits(endpoint, request.model)
                    self._traits[endpoint, request.model] = replace(traits, tools=False)
                raise final from None
            talks.remember()
            return reply

    async def _pay_for(
        self,
        attempt: Attempt,
        provider: Provider,
        endpoint: Endpoint,
        request: Request,
        meter: Meter,
        listener: Listener,
    ) -> Reply:
        await self._load_prices(endpoint)
        async with (
            self._warmups.turn(endpoint, request, listener) as on_begun,
            self._slots_of(endpoint).take(request.person, can_wait=request.can_wait),
        ):
            settle = await meter.reserve(endpoint, request.model, attempt.largest_usage())
            failure = ""
            try:
                reply = await attempt.run(provider, on_begun)
            except ProviderError as error:
                failure = error.kind
                raise
            finally:
                usage = attempt.usage() if attempt.billed else None
                if usage:
                    listener.spent(usage)
                await settle(usage, failure)
        return replace(reply, usage=usage or reply.usage)

    async def _load_prices(self, endpoint: Endpoint) -> None:
        if endpoint.protocol in pricing.LISTED:
            loop = asyncio.get_running_loop()
            self._prices = self._prices or loop.run_in_executor(None, pricing.price_list)
            await asyncio.shield(self._prices)

    def _slots_of(self, endpoint: Endpoint) -> Slots:
        if endpoint.name not in self._slots:
            self._slots[endpoint.name] = Slots(
                self._policy.calls_at_once(endpoint), self._policy.queues_from(endpoint)
            )
        return self._slots[endpoint.name]

    async def _provider(self, endpoint: Endpoint) -> Provider:
        if endpoint not in self._providers:
            check_endpoint(endpoint)
            loop = asyncio.get_running_loop()
            self._providers[endpoint] = loop.run_in_executor(None, connect, endpoint)
        connecting = self._providers[endpoint]
        try:
            # Shielded because other calls wait for the same client.
            return await asyncio.shield(connecting)
        except Exception:
            if self._providers.get(endpoint) is connecting:
                del self._providers[endpoint]
            raise

    async def _look_up(self, endpoint: Endpoint, question: Awaitable[T]) -> T:
        return await _within(None if endpoint.protocol == "local" else LOOKUP_TIMEOUT, question)

    async def _explained(
        self, provider: Provider, endpoint: Endpoint, model: str, error: ProviderError
    ) -> ProviderError:
        offered: list[str] = []
        if error.kind == "unknown_model" and not model:
            error = ProviderError("unreachable", "there is no list of models at that address")
        elif error.kind == "unknown_model":
            try:
                offered = await self._look_up(endpoint, provider.list_models())
            except ProviderError as listing:
                if listing.kind == "unknown_model" and model not in str(error):
                    error = ProviderError("rejected", "there is no such API at its address")
        return explain(endpoint, model, error, offered)


async def _within(seconds: float | None, answer: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(answer, seconds)
    except TimeoutError:
        raise ProviderError("unreachable", f"no answer in {seconds:g} seconds") from None
