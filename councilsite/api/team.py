"""Sharing, polls and comments."""

from typing import Literal

from ninja import P, PathEx, Router, Schema, Status
from pydantic import Field

from councillib import names
from councilsite.api import idempotency
from councilsite.api.access import Call, find_discussion
from councilsite.api.bodies import Body, documented, read_json
from councilsite.api.errors import problems
from decisions import comments, export, polls, shape
from discussions import access, services
from discussions.access import Permission
from discussions.models import Access, Discussion
from discussions.start.options import LONGEST_CHOICE

router = Router(tags=["The team"])

Level = Literal["none", "read", "comment", "take_part"]
REFUSALS = problems(400, 403, 404, 409, 413)
LARGEST_ID = 2**62


class Sharing(Body):
    user: str | None = Field(
        min_length=1, description="A username, `group:NAME`, or null for everyone on the site."
    )
    access: Level


class Shared(Schema):
    user: str | None
    access: Level


class Asking(Body):
    people: list[str] = Field(
        min_length=1,
        description="Usernames, or `group:NAME`. With your own name, you go blind too.",
    )
    options: list[str] | None = Field(None, description="By default, the council's.")
    anonymous: bool | None = Field(None, description="Only for a new poll.")


class Stance(Body):
    option: str = Field(min_length=1, max_length=LONGEST_CHOICE)
    confidence: float = Field(ge=0, le=100)
    reason: str = Field("", max_length=polls.LONGEST_REASON)


class Comment(Body):
    text: str = Field(min_length=1, max_length=comments.LONGEST_COMMENT)
    reply_to: int | None = Field(None, ge=1, le=LARGEST_ID, description="A comment's id.")
    quote: str = Field(
        "", max_length=comments.LONGEST_QUOTE, description="A passage of the discussion."
    )
    turn: int | None = Field(None, ge=1, le=LARGEST_ID, description="The passage's turn.")


@router.post("/{id}/shares", response={201: Shared, **REFUSALS}, openapi_extra=documented(Sharing))
def share(request: Call, id: str) -> Status[Sharing]:
    """Sets what a person, a group or everyone may do. `none` takes it back."""
    discussion, body = find_discussion(request, id, Permission.SHARE), read_json(request, Sharing)
    level = Access[body.access.upper()]
    whom = None if body.user is None else names.find(body.user, deactivated=not level)
    services.share(discussion, whom, level)
    return Status(201, body)


@router.post("/{id}/poll", response={201: shape.Poll, **REFUSALS}, openapi_extra=documented(Asking))
def ask_the_team(request: Call, id: str) -> Status[shape.Poll | None]:
    """Opens the poll, or adds people. Each sees no view until they have given their own."""
    discussion, body = find_discussion(request, id, Permission.POLL), read_json(request, Asking)
    asked = names.find_all(body.people)
    polls.invite(discussion, asked, body.options or (), anonymous=body.anonymous)
    return _poll(201, request, discussion)


@router.post("/{id}/poll/close", response={200: shape.Poll, **problems(403, 404, 409)})
def close_poll(request: Call, id: str) -> Status[shape.Poll | None]:
    """Lets everyone who was asked see every view."""
    discussion = find_discussion(request, id, Permission.POLL)
    polls.close(discussion)
    return _poll(200, request, discussion)


@router.post("/{id}/poll/decline", response={200: shape.Poll, **problems(403, 404, 409)})
def decline_poll(request: Call, id: str) -> Status[shape.Poll | None]:
    """Gives no view, and lets you see the others'."""
    discussion = find_discussion(request, id, Permission.SEE_QUESTION)
    polls.decline(discussion, request.auth)
    return _poll(200, request, discussion)


@router.post(
    "/{id}/stances", response={201: shape.Poll, **REFUSALS}, openapi_extra=documented(Stance)
)
def give_view(request: Call, id: str) -> Status[shape.Poll | None]:
    """Gives your view, or changes it. The first is kept."""
    discussion = find_discussion(request, id, Permission.SEE_QUESTION)
    body = read_json(request, Stance)
    polls.give_view(discussion, request.auth, body.option, round(body.confidence), body.reason)
    return _poll(201, request, discussion)


@router.post(
    "/{id}/comments",
    response={201: shape.Comment, **REFUSALS},
    openapi_extra=documented(Comment) | idempotency.DOCUMENTED,
)
def comment(request: Call, id: str) -> Status[shape.Comment]:
    """Costs nothing, and reaches no model. `@name` tells that person, or group, of it."""
    discussion = find_discussion(request, id, Permission.COMMENT)
    given = read_json(request, Comment).model_dump()
    row = comments.post(
        discussion, request.auth, request_key=idempotency.key_of(request), **given
    ).comment
    return Status(201, export.comment_entry(row, row.turn.name if row.turn else None))


@router.delete("/{id}/comments/{comment}", response={204: None, **problems(403, 404)})
def delete_comment(request: Call, id: str, comment: PathEx[int, P(ge=1)]) -> Status[None]:
    """For its author, or the discussion's owner. Its replies stay."""
    comments.delete(find_discussion(request, id), request.auth, comment)
    return Status(204, None)


def _poll(status: int, call: Call, discussion: Discussion) -> Status[shape.Poll | None]:
    blind = access.is_blind(call.auth, discussion)
    return Status(status, export.poll_for(discussion, call.auth, blind=blind))
