"""Councilors."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from django.contrib.auth.models import User
from ninja import Router, Schema, Status
from pydantic import ConfigDict, Field

from councillib.errors import CouncilError
from councillib.names import find_groups
from councillib.text import printable
from councilors import services
from councilors.describe import backend_problem, is_role
from councilors.models import Councilor, check_reach
from councilors.readiness import backends_of, readiness_of
from councilors.storage import names
from councilors.storage.about import MAX_LENGTHS, Effort
from councilsite.api.access import Call
from councilsite.api.bodies import Body, documented, read_json
from councilsite.api.errors import problems
from councilsite.api.pagination import PAGE_SIZE, Limit, Offset, Words
from councilsite.errors import RefusedError
from settings_app.backends.catalog import Backends

router = Router(tags=["Councilors"])

Name = Annotated[str, Field(min_length=1, max_length=MAX_LENGTHS["name"])]
Description = Annotated[str, Field(min_length=1, max_length=MAX_LENGTHS["description"])]
Labels = Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=100)]


class Persona(Body):
    name: Name = ""
    description: Description = ""
    prompt: str = Field("", description="Who they are and how they think.")
    backend: str = Field("default", max_length=MAX_LENGTHS["backend"])
    model: str = Field("", max_length=MAX_LENGTHS["model"], description="Empty for the default.")
    temperature: float | None = Field(None, ge=0, le=2)
    effort: Literal["", Effort] = Field("", description="How long a reasoning model thinks.")
    interests: Labels = []
    skills: Labels = []
    tool_servers: Labels = Field([], description="If any, it uses only these of those chosen.")


class NewCouncilor(Persona):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"name": "The Auditor", "description": "Costs", "prompt": "Count it."}]
        }
    )

    name: Name
    description: Description
    id: str | None = Field(
        None,
        min_length=1,
        max_length=names.MAX_LENGTH,
        description="By default, made from the name.",
    )
    shared: bool | None = Field(None, description="By default, only staff's are shared.")


def _as_changes(schema: dict[str, Any]) -> None:
    # A generated client would send the defaults, and so empty the fields that it was not given.
    for field in schema["properties"].values():
        del field["default"]
    schema["examples"] = [{"prompt": "Count it twice."}]


class CouncilorChanges(Persona):
    """Only the fields that are sent change."""

    model_config = ConfigDict(json_schema_extra=_as_changes)

    shared: bool | None = None
    groups: Labels | None = Field(None, description="Names of the only groups to share it with.")
    version: str | None = Field(None, description="Refuse the edit unless this is still current.")


class ListedCouncilor(Schema):
    id: str
    name: str
    description: str
    backend: str
    model: str
    interests: list[str]
    shared: bool = Field(description="With the whole site.")
    editable: bool
    state: str = Field(description="Of its files: ready, warning, broken, conflict or missing.")
    problem: str
    obstacle: str = Field(description="Why it cannot run for you now. Empty if nothing is known.")
    backend_problem: str = Field(description="Why its own backend is not ready, if it is not.")
    collection: str
    is_role: bool = Field(description="Whether it plays a role in verdict mode.")


class WholeCouncilor(ListedCouncilor):
    prompt: str | None = Field(None, description="Null if its ABOUT.md is broken or missing.")
    temperature: float | None = None
    effort: str = ""
    skills: list[str] = []
    tool_servers: list[str] = []
    version: str | None = None
    groups: list[str] = Field([], description="For its editors: those that it is shared with.")
    removal_warnings: list[str] = Field(
        [], description="For its editors: the panels and edits that deleting it would affect."
    )


class Councilors(Schema):
    count: int
    items: list[ListedCouncilor]


@router.get("", response={200: Councilors, **problems()})
def list_councilors(
    request: Call, q: Words = "", limit: Limit = PAGE_SIZE, offset: Offset = 0
) -> dict[str, Any]:
    """Your own, and those shared with the site or your groups."""
    found = services.up_to_date(Councilor.objects.visible_to(request.auth)).search(printable(q))
    page, backends = found.advisers_last()[offset : offset + limit], backends_of(request.auth)
    return {"count": found.count(), "items": [_listed(row, request.auth, backends) for row in page]}


@router.post(
    "",
    response={201: WholeCouncilor, **problems(400, 413)},
    openapi_extra=documented(NewCouncilor),
)
def create_councilor(request: Call) -> Status[dict[str, Any]]:
    new = read_json(request, NewCouncilor)
    _check_backend(new.backend, request.auth)
    fields = new.model_dump(include=set(Persona.model_fields))
    councilor = services.create(request.auth, fields, slug=new.id or "", shared=new.shared)
    return Status(201, _whole(councilor, request.auth))


@router.get("/{path:id}", response={200: WholeCouncilor, **problems(404)})
def read_councilor(request: Call, id: str) -> dict[str, Any]:
    return _whole(_find(request, id), request.auth)


@router.patch(
    "/{path:id}",
    response={200: WholeCouncilor, **problems(400, 403, 404, 409, 413)},
    openapi_extra=documented(CouncilorChanges),
)
def edit_councilor(request: Call, id: str) -> dict[str, Any]:
    """Writes to the councilor's ABOUT.md. Past discussions keep the councilor as they were."""
    councilor, user = _permitted(request, id, Councilor.require_editor), request.auth
    changes = read_json(request, CouncilorChanges)
    fields = changes.model_dump(include=set(Persona.model_fields), exclude_unset=True)
    if fields.get("backend", councilor.backend) != councilor.backend:
        _check_backend(changes.backend, user)
    # The service would merge, and leave a clash for a person to settle. A program reads again.
    file = None if changes.version is None else services.read(councilor, user)
    if file and changes.version != file.fingerprint:
        raise services.EditConflictError(
            f"{councilor} has changed since you read it. Read it again, and repeat your edit."
        )
    groups = find_groups(changes.groups or ())
    check_reach(bool(changes.shared), groups)
    # An empty list of groups takes nothing from the site.
    if not groups and (changes.shared is False or (changes.groups == [] and not councilor.shared)):
        services.share(councilor, user, False)
    if fields:
        services.update_fields(councilor, user, fields, version=file.version if file else None)
    # Last, so that an edit that is refused publishes nothing.
    if changes.shared or groups:
        services.share(councilor, user, not groups, groups)
    return _whole(councilor, user)


@router.delete("/{path:id}", response={204: None, **problems(403, 404)})
def delete_councilor(request: Call, id: str) -> Status[None]:
    """Takes it out of the library. A folder that was made here goes to the home's trash.

    Read the councilor first: `removal_warnings` says what depends on it.
    """
    services.remove(_permitted(request, id, services.check_removable), request.auth)
    return Status(204, None)


def _find(call: Call, id: str) -> Councilor:
    try:
        return services.find(id[:400], call.auth)
    except CouncilError as error:
        raise RefusedError(404, "not_found", str(error)) from error


def _permitted(call: Call, id: str, check: Callable[[Councilor, User], None]) -> Councilor:
    councilor = _find(call, id)
    try:
        check(councilor, call.auth)
    except CouncilError as error:
        raise RefusedError(403, "forbidden", str(error)) from error
    return councilor


def _check_backend(name: str, user: User) -> None:
    known = ["default", *Backends(user).names()]
    if name not in known:
        raise CouncilError(f"There is no backend called {name!r}. Use one of {', '.join(known)}.")


def _listed(councilor: Councilor, user: User, backends: Backends) -> dict[str, Any]:
    return {
        "id": councilor.handle,
        "name": councilor.name,
        "description": councilor.description,
        "backend": councilor.backend,
        "model": councilor.model,
        "interests": councilor.interests,
        "shared": councilor.shared,
        "editable": councilor.may_edit(user),
        "state": councilor.state,
        "problem": (councilor.problem or councilor.warning) if councilor.may_edit(user) else "",
        "obstacle": readiness_of(councilor, user, backends).obstacle,
        "backend_problem": backend_problem(councilor.backend, backends),
        "collection": councilor.collection.name,
        "is_role": is_role(councilor),
    }


def _whole(councilor: Councilor, user: User) -> dict[str, Any]:
    whole = _listed(councilor, user, backends_of(user))
    if councilor.may_edit(user):
        whole["groups"] = sorted(map(str, councilor.groups.all()))
        whole["removal_warnings"] = services.removal_warnings(councilor, user)
    file = None if councilor.missing else services.read(councilor, user)
    if file and (fields := file.fields):
        named = ("prompt", "temperature", "effort", "skills", "tool_servers")
        whole |= {name: getattr(fields, name) for name in named} | {"version": file.fingerprint}
    return whole
