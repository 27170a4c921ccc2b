"""Finding people by what was typed, and naming them."""

import re
from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models.functions import Lower

from councillib.errors import CouncilError
from councillib.text import printable

FORMER_MEMBER = "A former member"
MOST_PEOPLE = 500
NAMES_SHOWN = 5


def name_of(user: User | None) -> str:
    return printable(user.get_full_name() or user.get_username()) if user else FORMER_MEMBER


def usernames_in(text: str) -> list[str]:
    return [word.removeprefix("@") for word in re.split(r"[\s,;]+", text) if word]


def matching(usernames: Iterable[str]) -> dict[str, User]:
    """Returns the active account for each name that has one. Case matters only between twins."""
    names = [printable(name) for name in usernames]
    active = User.objects.filter(is_active=True).alias(folded=Lower("username"))
    rows = active.filter(folded__in=[name.lower() for name in names]) | active.filter(
        username__in=names
    )
    exact = {user.username: user for user in rows}
    folded = {name.lower(): user for name, user in exact.items()}
    return {name: user for name in names if (user := exact.get(name) or folded.get(name.lower()))}


def named(usernames: Iterable[str]) -> list[User]:
    """Returns each account once, or raises with the names that have none."""
    names = list(dict.fromkeys(map(printable, usernames)))
    if len(names) > MOST_PEOPLE:
        raise CouncilError(f"Name at most {MOST_PEOPLE} people, not {len(names):,}.")
    found = matching(names)
    if unknown := [f"“{name[:150]}”" for name in names if name not in found]:
        raise CouncilError(
            f"Nobody here is called {', '.join(unknown[:NAMES_SHOWN])}. Check the spelling, or ask "
            "staff to invite them."
        )
    return list(dict.fromkeys(found.values()))
