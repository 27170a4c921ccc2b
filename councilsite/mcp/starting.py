"""Starting and resuming, with nobody at a terminal to ask."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from django.contrib.auth.models import User

from discussions import services
from discussions.models import Access
from discussions.preparing import prepare
from discussions.proposal import Proposal
from discussions.terminal.built_in import REMEDY
from settings_app.errors import CouncilError
from settings_app.providers.local import weights

# Sets a queued discussion running, given its id, and returns without waiting for it.
Launch = Callable[[str], None]


def start(
    user: User | None,
    proposal: Proposal,
    launch: Launch,
    *,
    follows: str | None = None,
    allow_unread_links: bool,
) -> str:
    for path in proposal.paths:
        _check_meant(path)
    parent = None if follows is None else services.find(user, follows, Access.TAKE_PART)
    prepared = prepare(user, replace(proposal, parent=parent, by_operator=True))
    if prepared.unread_links and not allow_unread_links:
        raise CouncilError(
            f"{' '.join(prepared.unread_links)} Nothing was started. Mend the link, or set "
            "allow_unread_links to go ahead without it."
        )
    for model in prepared.local_models:
        _check_built_in(model)
    discussion = services.start(prepared)
    launch(discussion.pk)
    return discussion.pk


def resume(user: User | None, ref: str, launch: Launch) -> str:
    discussion = services.find(user, ref, Access.OWN)
    if not discussion.is_active:
        services.resume(discussion, on_server=False)
        launch(discussion.pk)
    return discussion.pk


def _check_meant(path: Path) -> None:
    """Some clients start servers in `/` or the home folder, where `.` is not the project."""
    here = Path.cwd()
    is_relative = not (path.is_absolute() or str(path).startswith("~"))
    if is_relative and Path.home().resolve().is_relative_to(here):
        raise CouncilError(
            f"This server runs in {here}, not in a project, so {str(path)!r} is unclear. "
            "Attach it by its absolute path."
        )


def _check_built_in(model: str) -> None:
    if not weights.is_downloaded(model):
        raise CouncilError(
            f"Nothing was started: this needs the built-in model {model}, a download of several "
            "gigabytes. Ask the user. To agree, they run "
            '`council discuss "A first question" --backend local --yes` once in a terminal. '
            f"A hosted model is far better: {REMEDY}. `council config import` saves a key where "
            "this server finds it."
        )
    weights.check_can_run(model)
