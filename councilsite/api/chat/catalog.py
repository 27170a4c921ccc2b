"""The models on offer: `council/MODE`, and `council/MODE/PANEL`."""

from typing import Any

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councilsite.errors import RefusedError
from discussions import saved_panels
from discussions.formats.registry import FORMATS, PRESELECTED, takes

OWNER = "council"


def listing(user: User) -> dict[str, Any]:
    """Lists each panel once, though it can sit in any mode that takes one."""
    panels = (saved_panels.slug(panel.name) for panel in saved_panels.available(user))
    names = [*FORMATS, *(f"{PRESELECTED.name}/{panel}" for panel in dict.fromkeys(panels))]
    return {"object": "list", "data": [_entry(f"{OWNER}/{name}") for name in names]}


def described(user: User, model: str) -> dict[str, Any]:
    options_of(user, model)
    return _entry(model)


def options_of(user: User, model: str) -> dict[str, str]:
    """Returns the options that a model's name stands for."""
    mode, _, panel = model.removeprefix(f"{OWNER}/").partition("/")
    if mode not in FORMATS:
        names = ", ".join(f"{OWNER}/{name}" for name in FORMATS)
        raise _unknown(f"There is no model called {model[:80]!r}. Use one of {names}.")
    if not panel:
        return {"mode": mode}
    if not takes(FORMATS[mode], "panel"):
        raise _unknown(f"{OWNER}/{mode} seats fixed roles. Leave out the panel.")
    try:
        return {"mode": mode, "panel": saved_panels.find(user, panel).name}
    except CouncilError as error:
        raise _unknown(str(error)) from error


def _entry(model: str) -> dict[str, Any]:
    return {"id": model, "object": "model", "created": 0, "owned_by": OWNER}


def _unknown(detail: str) -> RefusedError:
    return RefusedError(404, "model_not_found", detail)
