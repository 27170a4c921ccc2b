"""What depends on a councilor or a backend, to be said before it is taken away."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from councilors.models import Councilor
from councilors.services.query import up_to_date
from settings_app.backends.catalog import Backends
from settings_app.keys.env_files import KEY_VARIABLES


@dataclass(frozen=True)
class BackendUsers:
    councilors: list[Councilor]
    # How many more are private to other people, and so may not be named.
    private: int


def using_backend(name: str, user: User | None) -> BackendUsers:
    """Lists the councilors that name a backend, or that run on it because it is the default."""
    backends, names = Backends(user), [name]
    if backends.resolve("default") == name:
        # The default also stands in for each provider that has no key.
        names += ["default", *filter(backends.problem, set(KEY_VARIABLES.values()))]
    rows = up_to_date(Councilor.objects.present()).filter(backend__in=names)
    visible = list(rows.visible_to(user))
    return BackendUsers(visible, rows.count() - len(visible))
