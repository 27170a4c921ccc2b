"""Tests a backend and lists its models, through the adapters that discussions use."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from asgiref.sync import async_to_sync

from billing.ledger import Ledger
from billing.models import Charge
from councillib.db import release_connection
from councillib.errors import CouncilError
from councillib.providers.contract import Endpoint, Listener, Message, ProviderError, Request
from councillib.providers.gateway import Gateway
from councillib.providers.local import weights
from settings_app.backends.catalog import Backends

# Long enough for a self-hosted server to load its model.
TEST_TIMEOUT = 90


@dataclass(frozen=True)
class Outcome:
    ok: bool
    detail: str
    key_refused: bool = False

    @property
    def headline(self) -> str:
        return "It works." if self.ok else "The test failed."

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}"


@dataclass(frozen=True)
class Listing:
    backend: str
    models: Sequence[str] = ()
    problem: str = ""


def check_connection(backends: Backends, name: str) -> Outcome:
    """Ask for one word: a listing alone succeeds on an account with no credit."""
    try:
        endpoint = backends.endpoint(name)
        model = backends.exactly(name, "").model
        if endpoint.protocol == "local":
            return _check_built_in(model)
        _ask_for_a_word(endpoint, model, Ledger(backends.user, Charge.Purpose.TEST))
    except TimeoutError:
        return Outcome(False, f"{name} gave no answer in {TEST_TIMEOUT} seconds. Try again.")
    except CouncilError as error:
        refused = isinstance(error, ProviderError) and error.kind == "bad_key"
        return Outcome(False, str(error), key_refused=refused)
    return Outcome(True, f"{model} answered.")


def list_models(backends: Backends, names: Sequence[str]) -> list[Listing]:
    """Ask them all at once. One that fails has a `problem`, and hides no other."""

    async def ask_all() -> list[Listing]:
        async with Gateway() as gateway:
            return await asyncio.gather(*(_listing(gateway, backends, name) for name in names))

    release_connection()
    return asyncio.run(ask_all())


async def _listing(gateway: Gateway, backends: Backends, name: str) -> Listing:
    try:
        endpoint = backends.endpoint(name)
        if endpoint.protocol == "local":
            return Listing(name, [backends.preferences.local_model])
        return Listing(name, sorted(await gateway.list_models(endpoint)))
    except CouncilError as error:
        return Listing(name, problem=str(error))


def _check_built_in(model: str) -> Outcome:
    # Loading it would take minutes and gigabytes.
    weights.check_can_run(model)
    if not weights.is_downloaded(model):
        raise CouncilError(
            f"{model} is not downloaded. Get it on the set-up page, or with `council discuss`."
        )
    return Outcome(True, f"{model} is downloaded, and there is memory enough to run it.")


@async_to_sync
async def _ask_for_a_word(endpoint: Endpoint, model: str, ledger: Ledger) -> None:
    question = Message("user", ("Reply with the word OK.",))
    # About what a small model gets for a turn. One that thinks it away is given more, as there.
    request = Request(model, "You answer in one word.", (question,), max_tokens=110, effort="low")
    async with Gateway() as gateway, asyncio.timeout(TEST_TIMEOUT):
        await gateway.ask(endpoint, request, ledger, _Impatient())


class _Impatient(Listener):
    """Reports the first failure, where a discussion would retry."""

    def restart(self, reason: str) -> None:
        raise CouncilError(reason)
