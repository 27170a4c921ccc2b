"""The caller's inbox."""

from datetime import datetime

from ninja import Router, Schema, Status
from pydantic import Field

from councillib.views import absolute_url
from councilsite.api.access import Call
from councilsite.api.bodies import Body, documented, read_json
from councilsite.api.errors import problems
from councilsite.api.pagination import PAGE_SIZE, Limit, Offset
from decisions import models
from decisions.notifications import inbox
from decisions.notifications.messages import message_of

router = Router(tags=["Notifications"])


class Notification(Schema):
    id: int
    kind: models.Notification.Kind
    title: str
    url: str
    discussion: str | None
    read: bool
    createdAt: datetime  # noqa: N815


class Notifications(Schema):
    count: int
    items: list[Notification]


class Reading(Body):
    through: int = Field(ge=1, le=2**62, description="The id of the newest one that was read.")


@router.get("", response={200: Notifications, **problems()})
def list_notifications(
    request: Call, unread: bool = False, limit: Limit = PAGE_SIZE, offset: Offset = 0
) -> Notifications:
    """Lists yours, newest first. Each has a title and a link, and never what anyone said."""
    rows = inbox.notifications(request.auth)
    rows = rows.filter(inbox.UNREAD) if unread else rows
    items = [
        Notification(
            id=row.pk,
            kind=models.Notification.Kind(row.kind),
            title=message_of(row).title,
            url=absolute_url(request, row.get_absolute_url()),
            discussion=row.discussion_id,
            read=row.read,
            createdAt=row.created_at,
        )
        for row in rows[offset : offset + limit]
    ]
    return Notifications(count=rows.count(), items=items)


@router.post("/read", response={204: None, **problems(400)}, openapi_extra=documented(Reading))
def read_notifications(request: Call) -> Status[None]:
    """Marks one, and all before it, as read."""
    inbox.mark_read(request.auth, read_json(request, Reading).through)
    return Status(204, None)
