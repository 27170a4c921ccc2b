"""Panels, which a discussion's `panel` seats by name."""

from typing import Annotated

from ninja import Router, Schema, Status
from pydantic import ConfigDict, Field

from councillib.errors import CouncilError
from councillib.names import find_groups
from councilors.panels import MAX_SEATS
from councilsite.api.access import Call
from councilsite.api.bodies import Body, documented, read_json
from councilsite.api.errors import problems
from councilsite.errors import RefusedError
from councilsite.option_types import Name
from discussions import saved_panels
from discussions.saved_panels import Described

router = Router(tags=["Panels"])


class PanelContents(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"councilors": ["critic", "law"]}]})

    councilors: Annotated[
        list[Name],
        Field(min_length=1, max_length=MAX_SEATS, description="Ids, or BACKEND:MODEL."),
    ]
    shared: bool | None = Field(None, description="By default as it was. A new one is private.")
    groups: list[Name] | None = Field(
        None, description="Names of the only groups to share it with."
    )


class ListedPanel(Schema):
    name: str
    councilors: list[str]
    kind: str = Field(description="private, shared or built in.")
    editable: bool
    groups: list[str] = Field([], description="Only for your own, if it is shared with any.")


class Panels(Schema):
    count: int
    items: list[ListedPanel]


@router.get("", response={200: Panels, **problems()}, exclude_unset=True)
def list_panels(request: Call) -> dict[str, object]:
    """Your own, the built-in ones, and those shared with the site or your groups."""
    found = saved_panels.available(request.auth)
    return {"count": len(found), "items": [saved_panels.described(p, request.auth) for p in found]}


@router.put(
    "/{path:name}",
    response={200: ListedPanel, **problems(400, 413)},
    openapi_extra=documented(PanelContents),
    exclude_unset=True,
)
def save_panel(request: Call, name: str) -> Described:
    """Makes a panel, or replaces yours of that name."""
    given = read_json(request, PanelContents)
    groups = None if given.groups is None else find_groups(given.groups)
    panel = saved_panels.save(
        request.auth, name, given.councilors, shared=given.shared, groups=groups
    )
    return saved_panels.described(panel, request.auth)


@router.delete("/{path:name}", response={204: None, **problems(404)})
def delete_panel(request: Call, name: str) -> Status[None]:
    """Forgets a panel of yours. Its councilors stay."""
    try:
        saved_panels.forget(request.auth, name)
    except CouncilError as error:
        raise RefusedError(404, "not_found", str(error)) from error
    return Status(204, None)
