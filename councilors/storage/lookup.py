"""From an id that a person typed to a row that they may see."""

import difflib

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councillib.text import printable
from councilors.models import Councilor, CouncilorQuerySet
from councilors.storage import index


def find(ref: str, user: User | None) -> Councilor:
    """By id or `collection/id`. Call `index.discover_built_in` first."""
    visible = Councilor.objects.visible_to(user)
    ref = printable(ref).strip()
    matches = _matching(visible, ref)
    if not matches:
        index.discover_all()
        matches = _matching(visible, ref) or list(visible.filter(handle__iexact=ref))
    if len(matches) > 1:
        choices = " or ".join(row.full_id for row in matches)
        raise CouncilError(f"More than one councilor is called {ref!r}. Use {choices}.")
    if not matches:
        raise CouncilError(f"There is no councilor called {ref!r}. {_suggestion(visible, ref)}")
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
    handles = [str(handle) for handle in visible.values_list("handle", flat=True)]
    near = difflib.get_close_matches(ref[:100].lower(), handles)
    return f"Did you mean {' or '.join(near)}?" if near else "`council list` shows them all."
