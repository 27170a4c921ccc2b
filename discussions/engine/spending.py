"""A run's calls in the ledger: under the discussion's cap, and only while it holds the lease."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from django.db.models import Q

from billing.allowances import cap_too_small
from billing.ledger import Ledger, Limit
from billing.models import Charge
from discussions.engine.leases import Lease, LeaseLostError
from discussions.models import Discussion


class RunLedger(Ledger):
    def __init__(self, discussion: Discussion, lease: Lease) -> None:
        super().__init__(discussion.owner, Charge.Purpose.TURN, discussion.pk, lease.token)
        self._row = lease.row
        self._charges = Charge.objects.filter(
            discussion_id=discussion.pk, purpose=Charge.Purpose.TURN, at__gte=discussion.queued_at
        )
        self._cap = self.allowance.lower_cap(discussion.options.cap)

    def limits(self, charge: Charge) -> Iterator[Limit]:
        yield from super().limits(charge)
        if self._cap is not None:
            yield Limit(self._cap, self._charges, partial(_over_cap, self._cap))

    def under_way(self) -> Q:
        return Q(lease__in=Discussion.objects.attended().filter(owner=self.user).values("lease"))

    def check_may_spend(self) -> None:
        if not self._row.exists():
            raise LeaseLostError
        super().check_may_spend()


def _over_cap(cap: Decimal, most: Decimal, left: Decimal) -> str:
    if most > cap:
        return cap_too_small(cap, most)
    return (
        f"The next call could take this discussion past its cap of ${cap:.2f}. Resume it to allow "
        "as much again."
    )
