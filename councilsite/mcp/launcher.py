"""Starting and resuming on this computer, with nobody at a terminal to ask."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councillib.owner import acting_user
from councillib.paths import typed_path
from councillib.providers.local import weights
from councilors.models import Councilor
from councilors.services import library_and_nearby
from councilsite.mcp.actor import Actor
from councilsite.mcp.host import Host, Question
from discussions import access, services
from discussions.access import Permission
from discussions.models import Status
from discussions.start.prepare import prepare
from discussions.transcript.phrases import BETTER_MODELS

# Sets a queued discussion running, given its id, and returns without waiting for it.
Launch = Callable[[str], None]


class ThisComputer(Host):
    """Has the reach of the user's own command line."""

    withheld = ("files", "request_key")

    def __init__(self, username: str | None, launch: Launch) -> None:
        self.actor, self._launch = Actor(partial(acting_user, username)), launch

    def start(self, user: User | None, question: Question) -> str:
        proposal = replace(question.proposal(user), paths=paths(question.attach), from_command=True)
        prepared = prepare(user, proposal)
        for model in prepared.local_models:
            _check_built_in(model)
        discussion = services.start(prepared)
        self._launch(discussion.pk)
        return discussion.pk

    def resume(self, user: User | None, ref: str, cost_cap: float | None) -> str:
        discussion = access.find(user, ref, Permission.STEER)
        resumed = services.resume(discussion, on_server=False, cost_cap=cost_cap)
        # A stop that was taken back leaves the run with the process that had it.
        if resumed and discussion.status == Status.QUEUED:
            self._launch(discussion.pk)
        return discussion.pk

    def councilors(self, user: User | None) -> list[Councilor]:
        return library_and_nearby(user, Path.cwd())


def paths(attach: Sequence[str]) -> list[Path]:
    return [_attachment(name) for name in attach]


def _attachment(name: str) -> Path:
    # Path("") is the whole working folder.
    if not name.strip() or "\0" in name:
        raise CouncilError("One of the paths in `attach` is empty or not a path. Leave it out.")
    path, here = typed_path(name), Path.cwd()
    # Some clients start servers in `/` or the home folder, where `.` is not the project.
    if not path.is_absolute() and Path.home().resolve().is_relative_to(here):
        raise CouncilError(
            f"This server runs in {here}, not in a project, so {name!r} is unclear. "
            "Attach it by its absolute path."
        )
    return path.absolute()


def _check_built_in(model: str) -> None:
    if not weights.is_downloaded(model):
        raise CouncilError(
            f"Nothing was started: this needs the built-in model {model}, a download of several "
            "gigabytes. Ask the user. To agree, they run "
            '`council discuss "A first question" --backend local --yes` once in a terminal. '
            f"A hosted model is far better: {BETTER_MODELS}. `council config import` saves a key "
            "where this server finds it."
        )
    weights.check_can_run(model)
