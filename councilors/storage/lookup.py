"""From an id that a person typed to a row that they may see."""

import difflib
from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db.models import Q

from councillib.errors import CouncilError
from councillib.text import printable
from councilors.models import ADVISERS, TRUSTED, Councilor, CouncilorQuerySet
from councilors.storage import index


class UnknownCouncilorError(CouncilError):
    """No councilor that this person may see has that id."""


def find(ref: str, user: User | None) -> Councilor:
    """Finds a councilor by id or `collection/id`. Call `index.discover_built_in` first."""
    return _among(Councilor.objects.visible_to(user), printable(ref).strip())


def find_default(ref: str, rows: CouncilorQuerySet) -> Councilor:
    """Finds a councilor of the default panel. A member's must be shared, and named exactly."""
    ref = printable(ref).strip()
    collection, _, slug = ref.rpartition("/")
    named = Q(handle=ref) | Q(collection__name=collection, slug=slug)
    return _among(rows.filter(TRUSTED | (Q(shared=True) & named)), ref)


def exact_defaults(refs: Sequence[str], rows: CouncilorQuerySet) -> dict[str, Councilor]:
    """Does what `find_default` would, in one query, for each ref that is an id or a full id."""
    named = Q(handle__in=refs) | Q(slug__in=[ref.rpartition("/")[2] for ref in refs]) & ~ADVISERS
    found = list(rows.filter(named, TRUSTED | Q(shared=True)))
    return {row.full_id: row for row in found} | {str(row): row for row in found}


def _among(visible: CouncilorQuerySet, ref: str) -> Councilor:
    if exact := list(visible.filter(handle=ref)):
        return exact[0]
    # An adviser answers to its short id only if nobody else would.
    others = visible.exclude(ADVISERS & ~Q(handle=ref))
    matches = _matching(others, ref)
    if not matches:
        index.discover_all()
        matches = (
            _matching(others, ref)
            or list(visible.filter(handle__iexact=ref))
            or list(visible.filter(ADVISERS, slug__iexact=ref))
        )
    if len(matches) > 1:
        choices = " or ".join(row.full_id for row in matches)
        raise CouncilError(f"More than one councilor is called {ref!r}. Use {choices}.")
    if not matches:
        raise UnknownCouncilorError(
            f"There is no councilor called {ref!r}. {_suggestion(visible, ref)}"
        )
    return matches[0]


def _matching(visible: CouncilorQuerySet, ref: str) -> list[Councilor]:
    collection, _, slug = ref.rpartition("/")
    others = (
        visible.filter(slug=slug, collection__name=collection)
        if collection
        else visible.filter(slug=slug)
    )
    return list(visible.filter(handle=ref)) or list(others)


def _suggestion(visible: CouncilorQuerySet, ref: str) -> str:
    if ":" in ref:
        return "To seat a model, write BACKEND:MODEL. `council models` lists the backends."
    handles = [str(handle) for handle in visible.values_list("handle", flat=True)]
    handles += visible.filter(ADVISERS).values_list("slug", flat=True)
    near = difflib.get_close_matches(ref[:100].lower(), handles)
    return f"Did you mean {' or '.join(near)}?" if near else "`council list` shows them all."
