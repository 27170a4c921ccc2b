"""A run's calls in the ledger: under the discussion's cap, and only while it holds the lease."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from django.contrib.auth.models import User
from django.db.models import Q

from billing.allowances import cap_too_small
from billing.ledger import DEACTIVATED, Ledger, Limit, LimitReachedError
from billing.models import Charge
from councillib.statements import Repeated
from discussions import privacy
from discussions.engine.leases import Lease, LeaseLostError
from discussions.models import Discussion, Evaluation


class DiscussionLedger(Ledger):
    """Pays for calls that carry a discussion's words, and keeps them within its boundary."""

    def __init__(self, discussion: Discussion, purpose: Charge.Purpose, lease: str = "") -> None:
        chosen, askers = privacy.lineage(discussion)
        super().__init__(
            discussion.owner,
            purpose,
            discussion.pk,
            lease,
            local_only=chosen,
            others=askers,
            thread=discussion.thread if discussion.parent_id else "",
        )


class RunLedger(DiscussionLedger):
    remedy = "Resume the discussion to seat stand-ins."

    def __init__(self, discussion: Discussion, lease: Lease) -> None:
        super().__init__(discussion, Charge.Purpose.TURN, lease.token)
        self._owner_is_active = Repeated(lease.row.values_list("owner__is_active"))
        capped = (Charge.Purpose.TURN, Charge.Purpose.PANEL)
        since = discussion.cap_since or discussion.queued_at
        self._charges = Charge.objects.filter(
            discussion_id=discussion.pk, purpose__in=capped, at__gte=since
        )
        self._cap = self.allowance.lower_cap(discussion.options.cap)
        self._evaluation = Evaluation.objects.filter(all_questions=discussion.pk).first()

    def limits(self, charge: Charge) -> Iterator[Limit]:
        yield from super().limits(charge)
        if self._cap is not None:
            yield Limit(self._cap, self._charges, partial(_over_cap, self._cap))
        yield from evaluation_cap(self._evaluation)

    def under_way(self) -> Q:
        return live_calls(self.user)

    def check_may_spend(self) -> None:
        if not (found := self._owner_is_active.rows()):
            raise LeaseLostError
        if found == [(False,)]:
            raise LimitReachedError(DEACTIVATED)


def live_calls(user: User | None) -> Q:
    """Selects the charges of the person's runs that are still alive."""
    discussions = Discussion.objects.attended().filter(owner=user).values("lease")
    evaluations = Evaluation.objects.attended().filter(owner=user).values("lease")
    return Q(lease__in=discussions) | Q(lease__in=evaluations)


def evaluation_cap(evaluation: Evaluation | None) -> Iterator[Limit]:
    if evaluation and evaluation.cap is not None:
        yield Limit(evaluation.cap, evaluation.charges, partial(_over_whole_cap, evaluation.cap))


def _over_whole_cap(cap: Decimal, most: Decimal, left: Decimal) -> str:
    return (
        f"The evaluation has ${left:.2f} left of its cap of ${cap:.2f}, and the next call could "
        f"cost ${most:.2f}. Raise the cap to go on."
    )


def _over_cap(cap: Decimal, most: Decimal, left: Decimal) -> str:
    if most > cap:
        return cap_too_small(cap, most)
    return (
        f"The next call could take this discussion past its cap of ${cap:.2f}. Resume it to allow "
        "as much again."
    )
