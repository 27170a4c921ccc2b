"""Pays for a call that belongs to no discussion, such as the drafting of a councilor."""

from collections.abc import Callable, Sequence

from django.contrib.auth.models import User
from django.db import transaction

from councillib.db import brief_transaction
from councillib.errors import CouncilError
from councillib.providers.contract import Usage
from discussions.budgets import Budget
from discussions.models import Charge
from settings_app.backends.catalog import Backends


def reserve(
    user: User | None, backends: Backends, backend: str, model: str, most: Usage
) -> Callable[[Sequence[Usage]], None]:
    """Charges the most now, so that simultaneous calls cannot overspend.

    The function that it returns replaces that charge with what was really used.
    """
    budget = Budget(user, backends)
    held = budget.charge(backend, model, Usage(cost=None))
    held.counted = budget.counted(most)
    with brief_transaction():
        if not budget.affords(backend, held.counted):
            raise CouncilError(
                "Running discussions hold the rest of the budget. Try again after them."
            )
        held.save()

    @transaction.atomic
    def settle(usages: Sequence[Usage]) -> None:
        held.delete()
        Charge.objects.bulk_create(budget.charge(backend, model, usage) for usage in usages)

    return settle
