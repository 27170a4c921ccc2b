"""The ids that panels name. A panel outlives its councilors, so such an id is never given away."""

from django.apps import apps
from django.contrib.auth.models import User

from councilors.models import is_trusted
from settings_app.preferences import preferences

# People's saved panels belong to the app above this one, which may not be imported here.
PANEL_MODEL = "discussions.Panel"


def saved_panels() -> list[tuple[int, list[str]]]:
    """Gives the owner's key and the councilors' ids of each saved panel."""
    return list(apps.get_model(PANEL_MODEL).objects.values_list("owner", "councilor_ids"))


def closed_to(user: User | None) -> set[str]:
    """Lists, in lower case, the ids with which this person would take a seat in another's panel."""
    if user is None or is_trusted(user):
        return set()
    theirs = [ref for owner, refs in saved_panels() if owner != user.pk for ref in refs]
    return {ref.strip().lower() for ref in (*preferences().default_councilor_ids, *theirs)}
