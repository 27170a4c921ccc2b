"""The one way to pay for a call: a row at its largest cost first, and its real cost afterwards."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any, Self

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from billing import places
from billing.allowances import allowance, budgeted_charges, counted, lock_account, total_counted
from billing.boundary import Boundary, is_inside, marks, rules_for
from billing.models import Charge
from billing.sent import Sent
from councillib.db import StorageError, brief_transaction, persistently, release_connection
from councillib.errors import CouncilError
from councillib.providers import hosting, lookup
from councillib.providers.contract import Endpoint, ProviderError, Settle, Usage
from councillib.statements import Repeated

logger = logging.getLogger(__name__)

# What a picture counts for against limits while, or if, its price is unknown.
PICTURE_DOLLARS = Decimal("0.25")
POLL_SECONDS = 0.5
NO_SEARCH = "A local-only discussion cannot search the web. Go without the search."
DEACTIVATED = "Its owner's account has been deactivated. Staff can reactivate it."


class LimitReachedError(CouncilError):
    pass


class BarredError(LimitReachedError):
    """The text may not go there."""


@dataclass(frozen=True)
class Limit:
    """The most that some charges may come to. `refusal` words it, given the cost and the rest."""

    dollars: Decimal
    charges: QuerySet[Charge]
    refusal: Callable[[Decimal, Decimal], str]


class Ledger:
    """The gateway's meter for one person's calls. Making one reads their limits.

    Staff's rules on where text may go are read again for every attempt: the person's, and those
    of the `others` whose words the calls carry. `thread` is for the calls of a follow-up.
    """

    # Follows the reason why a call was barred.
    remedy = "Choose another backend."

    def __init__(
        self,
        user: User | None,
        purpose: Charge.Purpose,
        discussion_id: str = "",
        lease: str = "",
        *,
        local_only: bool = False,
        others: Iterable[int | None] = (),
        thread: str = "",
    ) -> None:
        self.user, self.allowance = user, allowance(user)
        self._purpose, self._discussion_id, self._lease = purpose, discussion_id, lease
        self._local_only, self._thread, self._sent = local_only, thread, Sent()
        self.bind(others)
        self._marks = marks()
        # The Ollama models that have been asked where they run.
        self._located: set[tuple[str, str]] = set()

    def bind(self, others: Iterable[int | None]) -> None:
        """Puts every later call under the rules of these people, and of the one who pays."""
        self._rules = Repeated(rules_for({self.user.pk if self.user else None, *others}))

    def carrying(self, sent: Sent) -> Self:
        """Returns a meter whose rows say that this was sent."""
        meter = copy(self)
        meter._sent = sent
        return meter

    async def admit(self, endpoint: Endpoint, model: str) -> Boundary:
        return await persistently(self._admit, endpoint, model)

    async def reserve(self, endpoint: Endpoint, model: str, most: Usage) -> Settle:
        """Writes the attempt's row, after waiting for any running calls that hold the rest."""
        if endpoint.protocol == "ollama":
            await self._locate(endpoint, model)
        charge = Charge(
            owner=self.user,
            discussion_id=self._discussion_id,
            lease=self._lease,
            purpose=self._purpose,
            state=Charge.State.RESERVED,
            backend=endpoint.name,
            model=model,
            on_site_key=not endpoint.own_key,
            host=places.host_of(hosting.url_of(endpoint)),
            sent=self._sent.stored,
            thread=self._thread,
            **self._amounts(most),
        )
        settle = partial(self._settle, charge)
        try:
            while not await persistently(self._write, charge, endpoint, most):  # noqa: ASYNC110
                await asyncio.sleep(POLL_SECONDS)
        except asyncio.CancelledError:
            # The database's thread may write the row all the same.
            await settle(None, "")
            raise
        return settle

    def limits(self, charge: Charge) -> Iterator[Limit]:
        budget = self.allowance.monthly_budget
        if budget is not None and charge.on_site_key:
            yield Limit(budget, budgeted_charges(self.user), partial(_over_budget, budget))

    def under_way(self) -> Q:
        """Selects the reservations that are worth waiting for, since they will soon shrink."""
        return Q(pk=None)

    def check_may_spend(self) -> None:
        if self.user and not User.objects.filter(pk=self.user.pk, is_active=True).exists():
            raise LimitReachedError(DEACTIVATED)

    async def _locate(self, endpoint: Endpoint, model: str) -> None:
        """Asks where the model runs, since any name can be made to stand for a cloud model."""
        ask = partial(asyncio.to_thread, lookup.learn_where_it_runs, endpoint, model)
        if (await self.admit(endpoint, model)).local_only:
            await ask()
        elif (endpoint.base_url, model) not in self._located:
            # Only the record hangs on it here, and the call itself will report a server's fault.
            with suppress(ProviderError):
                await ask()
            self._located.add((endpoint.base_url, model))

    def _admit(self, endpoint: Endpoint, model: str, *, searches: bool = False) -> Boundary:
        # A test of a key sends a fixed sentence, and nobody's words.
        if self._purpose == Charge.Purpose.TEST:
            return Boundary()
        boundary = Boundary.of(self._rules.rows(), local_only=self._local_only)
        if boundary.local_only:
            self._marks = marks()
        if refusal := boundary.refusal(endpoint, model, self._marks):
            raise BarredError(f"{refusal} {self.remedy}")
        if searches and boundary.local_only:
            raise BarredError(NO_SEARCH)
        return boundary

    def _write(self, charge: Charge, endpoint: Endpoint, most: Usage) -> bool:
        # A commit that failed has left an id on it.
        charge.pk = None
        with brief_transaction():
            self.check_may_spend()
            self._admit(endpoint, charge.model, searches=bool(most.web_searches))
            charge.inside = is_inside(endpoint, charge.model, self._marks)
            if not charge.inside and hosting.is_cloud_model(endpoint, charge.model):
                charge.host = hosting.OLLAMA_CLOUD
            if fits := self._fits(charge):
                charge.save(force_insert=True)
        if not self._lease or self._purpose == Charge.Purpose.PANEL:
            release_connection()
        return fits

    def _fits(self, charge: Charge) -> bool:
        limits, fits = list(self.limits(charge)) if charge.counted else [], True
        if limits:
            lock_account(self.user)
        for limit in limits:
            left = limit.dollars - total_counted(limit.charges)
            if charge.counted > left:
                held = limit.charges.filter(self.under_way(), state=Charge.State.RESERVED)
                left += total_counted(held)
                if charge.counted > left:
                    raise LimitReachedError(limit.refusal(charge.counted, max(left, Decimal(0))))
                fits = False
        return fits

    async def _settle(self, charge: Charge, usage: Usage | None, failure: str) -> None:
        state = Charge.State.SETTLED if usage else Charge.State.UNBILLED
        amounts = self._amounts(usage or Usage())

        def update() -> None:
            Charge.objects.filter(pk=charge.pk).update(state=state, failure=failure, **amounts)

        try:
            await asyncio.shield(persistently(update))
        except StorageError as error:
            # The answer is worth more than the correction.
            logger.warning("A call stays charged at its largest cost. %s", error)

    def _amounts(self, usage: Usage) -> dict[str, Any]:
        is_picture = self._purpose == Charge.Purpose.INFOGRAPHIC and usage.cost is None
        dollars = PICTURE_DOLLARS if is_picture else counted(usage, self.allowance)
        tokens = {"input_tokens": usage.input, "output_tokens": usage.output}
        return {"cost": usage.cost, "counted": dollars, **tokens}


def _over_budget(budget: Decimal, most: Decimal, left: Decimal) -> str:
    return (
        f"The monthly budget of ${budget:.2f} on the site's keys has ${left:.2f} left, and the "
        f"next call could cost ${most:.2f}. Save a key of your own, ask staff to raise the "
        "budget, or wait for next month."
    )
