"""Pays for a call that belongs to no discussion, such as the drafting of a councilor."""

from collections.abc import Callable, Sequence

from django.contrib.auth.models import User
from django.db import transaction

from discussions.budgets import Purse
from discussions.models import Charge
from discussions.running.database import brief_transaction
from settings_app.backends import Backends
from settings_app.errors import CouncilError
from settings_app.providers.contract import Usage


def reserve(
    user: User | None, backends: Backends, backend: str, model: str, most: Usage
) -> Callable[[Sequence[Usage]], None]:
    """Charges the most now, so that simultaneous calls cannot overspend.

    The function that it returns replaces that charge with what was really used.
    """
    purse = Purse(user, backends)
    held = purse.charge(backend, model, Usage(cost=None))
    held.counted = purse.counted(most)
    with brief_transaction():
        if not purse.affords(backend, held.counted):
            raise CouncilError(
                "Running discussions hold the rest of the budget. Try again after them."
            )
        held.save()

    @transaction.atomic
    def settle(usages: Sequence[Usage]) -> None:
        held.delete()
        Charge.objects.bulk_create(purse.charge(backend, model, usage) for usage in usages)

    return settle
