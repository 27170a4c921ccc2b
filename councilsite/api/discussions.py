"""Starting, listing, reading and deleting discussions."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpResponse
from ninja import Router, Schema, Status
from pydantic import Field

from councilsite.api import idempotency
from councilsite.api.access import Call, find_discussion
from councilsite.api.bodies import documented
from councilsite.api.errors import problems
from councilsite.api.pagination import PAGE_SIZE, Limit, Offset, Words
from councilsite.api.start import Question, Started, start
from discussions import models, services
from discussions.engine.leases import settle_abandoned
from discussions.exports.downloads import as_download
from discussions.exports.files import FORMATS
from discussions.formats.registry import FORMATS as MODES
from discussions.models import Access, Discussion
from discussions.search.fulltext import hits, matching
from discussions.transcript.shape import Document

router = Router(tags=["Discussions"])

ASKS = documented(Question, files=True) | idempotency.DOCUMENTED
AS_TEXT = {FORMATS[name]: {"schema": {"type": "string"}} for name in ("md", "html")}
Mode = StrEnum("Mode", list(MODES))  # type: ignore[misc]


class ListedDiscussion(Schema):
    id: str
    title: str = Field(description="The start of the topic, until the secretary has written one.")
    mode: str
    status: str
    started_at: datetime = Field(serialization_alias="startedAt")
    completed_at: datetime | None = Field(serialization_alias="completedAt")
    continued_from: str | None = Field(serialization_alias="continuedFrom")
    yours: bool = Field(description="False for one that is shared with you.")
    snippet: str | None = Field(description="In a search, the passage that matched best.")


class Discussions(Schema):
    count: int
    items: list[ListedDiscussion]


@router.post("", response={201: Started, **problems(400, 409, 413)}, openapi_extra=ASKS)
def start_discussion(request: Call) -> Status[Discussion]:
    """Returns the id once the sources are read. The council then meets in the background."""
    return start(request, None)


@router.get("", response={200: Discussions, **problems()}, by_alias=True)
def list_discussions(
    request: Call,
    q: Words = "",
    status: models.Status | None = None,
    mode: Mode | None = None,
    limit: Limit = PAGE_SIZE,
    offset: Offset = 0,
) -> dict[str, Any]:
    """Your own and those shared with you, newest first."""
    settle_abandoned()
    filters = {name: value for name, value in {"status": status, "mode": mode}.items() if value}
    found: QuerySet[Discussion] = Discussion.objects.visible_to(request.auth).filter(**filters)
    if q := q.strip():
        found = matching(found, q)
    page = found.order_by("-created_at", "pk").defer("imported")[offset : offset + limit]
    snippets = {hit.discussion.pk: hit.snippet.text for hit in hits(list(page), q)} if q else {}
    items = [_listed(row, request) | {"snippet": snippets.get(row.pk)} for row in page]
    return {"count": found.count(), "items": items}


@router.get(
    "/{id}",
    response={200: Document, **problems(404)},
    openapi_extra={"responses": {200: {"content": AS_TEXT}}},
)
def read_discussion(
    request: Call, id: str, format: Literal["json", "md", "html"] = "json"
) -> HttpResponse:
    """The export. It is finished when `status` is neither `queued` nor `running`."""
    discussion = find_discussion(request, id)
    response = as_download(discussion, request.auth, format)
    if format == "json":
        del response["Content-Disposition"]
    return response


@router.delete("/{id}", response={204: None, **problems(403, 404)})
def delete_discussion(request: Call, id: str) -> Status[None]:
    """For good. A running discussion is stopped first, and its follow-ups stay."""
    services.delete(find_discussion(request, id, Access.OWN))
    return Status(204, None)


@router.post(
    "/{id}/follow-ups",
    response={201: Started, **problems(400, 403, 404, 409, 413)},
    openapi_extra=ASKS,
)
def follow_up(request: Call, id: str) -> Status[Discussion]:
    """A new discussion that remembers this one, and inherits its seats, mode and sources."""
    return start(request, find_discussion(request, id, Access.TAKE_PART))


def _listed(discussion: Discussion, call: Call) -> dict[str, Any]:
    return {
        "id": discussion.pk,
        "title": str(discussion),
        "mode": discussion.mode,
        "status": discussion.status,
        "started_at": discussion.created_at,
        "completed_at": discussion.completed_at,
        "continued_from": discussion.parent_id,
        "yours": discussion.owner_id == call.auth.pk,
    }
