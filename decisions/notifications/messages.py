"""All that a notification ever says: what happened, the discussion's title, and a link."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from django.utils import dateformat

from councillib.text import printable
from decisions.models import Notification
from decisions.models.retention import NOTICE
from decisions.people import name_of

Kind = Notification.Kind

SENTENCES: dict[str, str] = {
    Kind.INVITATION: "{who} asks for your view on {what}",
    Kind.MENTION: "{who} mentioned you in {what}",
    Kind.REPLY: "{who} replied to your comment in {what}",
    Kind.FINISHED: "The council has finished {what}",
    Kind.FAILED: "The council could not finish {what}",
    Kind.STOPPED: "The council was stopped before finishing {what}",
    Kind.REVIEW: "It is time to review your decision in {what}",
    Kind.EXPIRY: "Some of your older discussions will be deleted, from {day}, unless you keep them",
}


@dataclass(frozen=True)
class Message:
    kind: str
    # One line of plain text.
    title: str
    path: str
    discussion_id: str | None
    created_at: datetime


def message_of(row: Notification, *, titled: bool = True) -> Message:
    """Words a row that came from `inbox.notifications`."""
    # Never `str(discussion)`, which falls back to the question.
    title = cast(Any, row).title
    what = f"“{title}”" if title else "an untitled discussion"
    sentence = SENTENCES[row.kind].format(
        who=name_of(row.actor) if row.actor else "Someone",
        what=what if titled else "a local-only discussion",
        day=dateformat.format(row.created_at + NOTICE, "j F Y"),
    )
    line = printable(" ".join(sentence.split()))
    return Message(row.kind, line, row.get_absolute_url(), row.discussion_id, row.created_at)
