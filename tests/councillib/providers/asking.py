"""Short ways to put a request through a gateway."""

import asyncio

import pytest

from councillib.providers.contract import Listener, Message, ProviderError, Request
from councillib.providers.gateway import Gateway

MODELS = {
    "anthropic": "claude-sonnet-5-6",
    "openai": "gpt-6.2-sol",
    "compatible": "vendor/model",
    "google": "gemini-flash-latest",
    "ollama": "llama3.2",
}


def protocols(*names):
    return pytest.mark.parametrize("backend", names, indirect=True)


class Meter:
    """Keeps each attempt's reservation, and what it was settled at."""

    def __init__(self):
        self.reserved, self.settled = [], []

    async def reserve(self, endpoint, model, most):
        self.reserved.append(most)
        return self._settle

    async def _settle(self, usage, failure):
        self.settled.append(usage)


class Heard(Listener):
    def __init__(self):
        self.so_far, self.restarts, self.bills, self.waits = "", [], [], []

    def text(self, text):
        self.so_far += text

    def restart(self, reason):
        self.so_far = ""
        self.restarts.append(reason)

    def waiting(self, reason, seconds):
        self.waits.append((reason, seconds))

    def spent(self, usage):
        self.bills.append(usage)


class Backend:
    """One protocol's endpoint, on one gateway and one event loop."""

    def __init__(self, endpoint, runner):
        self.endpoint, self.protocol, self.run = endpoint, endpoint.protocol, runner.run
        self.heard, self.meter = Heard(), Meter()
        self._gateway = None

    @property
    def gateway(self):
        # Made late, so that a test can set the policy's variables first.
        self._gateway = self._gateway or Gateway()
        return self._gateway

    def asking(self, *parts, **options):
        defaults = {
            "model": MODELS[self.protocol],
            "system": "You are the Critic.",
            "messages": (Message("user", parts or ("Why?",)),),
        }
        return self.gateway.ask(
            self.endpoint, Request(**defaults | options), self.meter, self.heard
        )

    def ask(self, *parts, **options):
        return self.run(self.asking(*parts, **options))

    def fail(self, *parts, **options):
        with pytest.raises(ProviderError) as caught:
            self.ask(*parts, **options)
        return caught.value


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110  (the server's thread cannot set our events)
            await asyncio.sleep(0.005)
