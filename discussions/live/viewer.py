"""One open page, and the rule that closes it when its person may no longer see it."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from discussions.access import level_of
from discussions.live.scene import PULSE_FIELDS
from discussions.models import Access, Discussion

# Close codes. After any but the first two, a page connects again and catches up.
SIGNED_OUT = 4401
NOT_FOUND = 4404
TOO_SLOW = 4408
OUT_OF_STEP = 4500


@dataclass(eq=False)
class Viewer:
    discussion_id: str
    user: User
    session_key: str
    send: Callable[[str], Awaitable[None]]
    close: Callable[[int], Awaitable[None]]
    # The version of each part that its page already had.
    has: Mapping[str, object] = field(default_factory=dict)
    # The last frame that it said it had read.
    seen: int = 0
    access: Access = Access.NONE
    # The discussion's own, when `access` was worked out.
    access_version: int | None = None

    async def tell(self, access: Access | None) -> None:
        if not access:
            await self.close(SIGNED_OUT if access is None else NOT_FOUND)
        elif access != self.access:
            self.access = access
            await self.send(json.dumps({"access": access.name.lower()}))


def watched_by(viewers: Sequence[Viewer]) -> dict[str, Discussion]:
    rows = Discussion.objects.only("access_version", *PULSE_FIELDS).order_by()
    return rows.in_bulk({viewer.discussion_id for viewer in viewers})


def access_of(viewer: Viewer) -> Access | None:
    return review([viewer], watched_by([viewer]))[viewer]


def review(
    viewers: Sequence[Viewer], discussions: Mapping[str, Discussion]
) -> dict[Viewer, Access | None]:
    """Returns the access of each viewer for whom it may have changed. None means signed out.

    It takes two queries for any number of viewers, until a discussion's sharing changes.
    """
    keys = {viewer.session_key for viewer in viewers}
    sessions = Session.objects.filter(pk__in=keys, expire_date__gt=timezone.now())
    signed_in = set(sessions.values_list("pk", flat=True))
    people = User.objects.filter(pk__in={viewer.user.pk for viewer in viewers}, is_active=True)
    passwords = dict(people.values_list("pk", "password"))

    changed: dict[Viewer, Access | None] = {}
    for viewer in viewers:
        discussion, user = discussions.get(viewer.discussion_id), viewer.user
        if viewer.session_key not in signed_in or passwords.get(user.pk) != user.password:
            changed[viewer] = None
        elif discussion is None:
            changed[viewer] = Access.NONE
        elif discussion.access_version != viewer.access_version:
            changed[viewer] = level_of(user, discussion)
            viewer.access_version = discussion.access_version
    return changed
