"""What depends on a councilor, a collection or a backend, to be said before it is taken away."""

from collections import Counter
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.template.defaultfilters import pluralize

from councilors import panels
from councilors.models import Collection, Councilor, CouncilorQuerySet
from councilors.services import lifecycle, syncing
from councilors.services.query import up_to_date
from councilors.storage import references
from settings_app.backends.catalog import Backends
from settings_app.keys.env_files import KEY_VARIABLES

MOST_NAMED = 12


@dataclass(frozen=True)
class BackendUsers:
    councilors: list[Councilor]
    # How many more are private to other people, and so may not be named.
    private: int


def dependents(target: Councilor | Collection, user: User | None) -> list[str]:
    """Says which panels would lose a councilor if this were removed, hidden or broken."""
    rows = [target] if isinstance(target, Councilor) else list(_members(target, user))
    default, saved = panels.default_members(), references.saved_panels()
    uses = Counter(ref for _, refs in saved for ref in set(refs))
    said = []
    for row in rows:
        count = uses[str(row)]
        places = ["the site's default panel"] * (row.pk in default)
        places += [f"{count} saved panel{pluralize(count)}"] * bool(count)
        if places:
            said.append(f"{row} is in {' and '.join(places)}, which would go on without it.")
    more = len(said) - MOST_NAMED
    return said[:MOST_NAMED] + [f"So are {more} more of its councilors."] * (more > 0)


def removal_warnings(target: Councilor | Collection, user: User | None) -> list[str]:
    """Says what depends on this, and which edits would go with it."""
    target.require_editor(user)
    said = dependents(target, user)
    if isinstance(target, Councilor):
        rows, collection = [target], target.collection
        loses_clone = lifecycle.takes_its_collection(target, user)
    else:
        rows, collection = list(_members(target, user).exclude(pending_edit="")), target
        loses_clone = True
    said += [
        f"{row} has an edit that is waiting on a conflict, which would be lost."
        for row in rows
        if row.pending_edit
    ]
    if loses_clone and syncing.has_unpushed_work(collection):
        said.append(
            f"{collection} has edits that are not pushed. Push them first, or they will be left "
            "only in the library's trash on the server."
        )
    return said


def _members(collection: Collection, user: User | None) -> CouncilorQuerySet:
    return Councilor.objects.overseen_by(user).filter(collection=collection)


def using_backend(name: str, user: User | None) -> BackendUsers:
    """Lists the councilors that name a backend, or that run on it because it is the default."""
    backends, names = Backends(user), [name]
    if backends.resolve("default") == name:
        # The default also stands in for each provider that has no key.
        names += ["default", *filter(backends.problem, set(KEY_VARIABLES.values()))]
    rows = up_to_date(Councilor.objects.present()).filter(backend__in=names)
    visible = list(rows.visible_to(user))
    return BackendUsers(visible, rows.count() - len(visible))
