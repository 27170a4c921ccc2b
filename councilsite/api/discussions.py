"""Starting, listing, reading and deleting discussions."""

from enum import StrEnum
from typing import Any, Literal

from django.http import HttpResponse
from ninja import Router, Schema, Status

from councilsite.api import idempotency
from councilsite.api.access import Call, find_discussion
from councilsite.api.bodies import documented
from councilsite.api.errors import problems
from councilsite.api.pagination import PAGE_SIZE, Limit, Offset, Words
from councilsite.api.start import Question, Started, dry_run, start
from decisions.briefs.parts import BriefKeys
from decisions.shape import TeamKeys
from discussions import history, models, services
from discussions.access import Permission
from discussions.exports.downloads import as_download
from discussions.exports.files import MEDIA_TYPES
from discussions.formats.registry import ALL_FORMATS as MODES
from discussions.models import Discussion
from discussions.overview import Overview, overview
from discussions.start.preview import Preview
from discussions.transcript.shape import Document

router = Router(tags=["Discussions"])

WOULD_ASK = documented(Question, files=True)
ASKS = WOULD_ASK | idempotency.DOCUMENTED
AS_TEXT = {MEDIA_TYPES[name]: {"schema": {"type": "string"}} for name in ("md", "html")}
AS_TEXT[MEDIA_TYPES["sarif"]] = {"schema": {"type": "object"}}
Mode = StrEnum("Mode", list(MODES))  # type: ignore[misc]


class Export(Document, TeamKeys, BriefKeys):
    pass


class Discussions(Schema):
    count: int
    items: list[history.Entry]


@router.post("", response={201: Started, **problems(400, 409, 413)}, openapi_extra=ASKS)
def start_discussion(request: Call) -> Status[Discussion]:
    """Returns the id once the sources are read. The council then meets in the background."""
    return start(request, None)


@router.post("/previews", response={200: Preview, **problems(400, 413)}, openapi_extra=WOULD_ASK)
def preview_discussion(request: Call) -> Preview:
    """A dry run: the seats, the sources, who would see them and the estimate. It calls nothing."""
    return dry_run(request, None)


@router.get("", response={200: Discussions, **problems()})
def list_discussions(
    request: Call,
    q: Words = "",
    status: models.Status | None = None,
    mode: Mode | None = None,
    whose: Literal["mine", "shared"] | None = None,
    limit: Limit = PAGE_SIZE,
    offset: Offset = 0,
) -> dict[str, Any]:
    """Your own and those shared with you, newest first."""
    found = history.find(request.auth, q, whose=whose or "", mode=mode or "", status=status or "")
    items = history.page(found, q, limit, offset).entries(request.auth)
    return {"count": found.count(), "items": items}


@router.get(
    "/{id}",
    response={200: Export, **problems(403, 404)},
    openapi_extra={"responses": {200: {"content": AS_TEXT}}},
)
def read_discussion(
    request: Call, id: str, format: Literal["json", "md", "html", "sarif"] = "json"
) -> HttpResponse:
    """The export. It is finished when `status` is neither `queued` nor `running`."""
    discussion = find_discussion(request, id, Permission.SEE_QUESTION)
    response = as_download(discussion, request.auth, format)
    if format == "json":
        del response["Content-Disposition"]
    return response


@router.get("/{id}/overview", response={200: Overview, **problems(403, 404)})
def read_overview(request: Call, id: str) -> Overview:
    """What its owner should know beyond the export, such as who sees its text."""
    return overview(find_discussion(request, id, Permission.STEER))


@router.delete("/{id}", response={204: None, **problems(403, 404)})
def delete_discussion(request: Call, id: str) -> Status[None]:
    """Stops and erases it. Its follow-ups keep their own turns, seats and files, and forget it."""
    services.delete(find_discussion(request, id, Permission.DELETE))
    return Status(204, None)


@router.post(
    "/{id}/follow-ups",
    response={201: Started, **problems(400, 403, 404, 409, 413)},
    openapi_extra=ASKS,
)
def follow_up(request: Call, id: str) -> Status[Discussion]:
    """A new discussion that remembers this one, and inherits its seats, mode and sources.

    The owner's is shared as this one is. With `ask`, one member answers alone, in one call.
    """
    return start(request, find_discussion(request, id, Permission.FOLLOW_UP))


@router.post(
    "/{id}/previews",
    response={200: Preview, **problems(400, 403, 404, 409, 413)},
    openapi_extra=WOULD_ASK,
)
def preview_follow_up(request: Call, id: str) -> Preview:
    """A dry run of a follow-up."""
    return dry_run(request, find_discussion(request, id, Permission.FOLLOW_UP))
