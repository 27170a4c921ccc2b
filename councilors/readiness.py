"""Whether a councilor could run now, as far as that can be known without calling a model."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from billing.boundary import boundary_of
from councillib.errors import CouncilError
from councillib.providers.local.weights import is_downloaded
from councilors.models import Councilor
from settings_app.backends.catalog import Backends


@dataclass(frozen=True)
class Readiness:
    """A councilor as one person would find it if they seated it now."""

    councilor: Councilor
    runs_on: str = ""
    stands_in_for: str = ""
    obstacle: str = ""


def backends_of(user: User | None) -> Backends:
    """Returns this person's backends under staff's privacy rules, as a discussion has them."""
    return Backends(user, boundary_of(user))


def unknown_backend(name: str, backends: Backends) -> str:
    """Explains that the site has no backend of this name, or gives "". It uses no network."""
    return "" if name in ("", "default", *backends.names()) else backends.problem(name)


def readiness_of(councilor: Councilor, user: User | None, backends: Backends) -> Readiness:
    if councilor.problem:
        # The details are of use only to those who can fix it.
        vague = "Its files are missing or broken. Its maker or staff can fix them."
        return Readiness(
            councilor, obstacle=councilor.problem if councilor.may_edit(user) else vague
        )
    try:
        choice = backends.choose(councilor.backend, councilor.model)
    except CouncilError as error:
        return Readiness(councilor, obstacle=str(error))
    obstacle = ""
    if choice.backend == "ollama":
        obstacle = next(status.problem for status in backends.statuses() if status.name == "ollama")
    elif choice.backend == "local" and not is_downloaded(choice.model):
        obstacle = "There is no model to run it on yet. Save a key in Settings."
    return Readiness(councilor, choice.model, choice.stands_in_for, obstacle)
