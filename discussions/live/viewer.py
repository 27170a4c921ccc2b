"""One open page, and the rule that closes it when its person may no longer see it."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from discussions.access import is_blind, level_of
from discussions.live.scene import PULSE_FIELDS
from discussions.models import Access, Discussion

# Close codes. After any but the first three, a page connects again and catches up.
SIGNED_OUT = 4401
BLINDFOLDED = 4403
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
    # The discussion's own, and the ids of the person's groups, when `access` was worked out.
    access_version: int | None = None
    groups: Set[int] = frozenset()
    is_blind: bool = False

    async def tell(self, access: Access | None) -> None:
        if not access:
            refusal = BLINDFOLDED if self.is_blind else NOT_FOUND
            await self.close(SIGNED_OUT if access is None else refusal)
        elif access != self.access:
            self.access = access
            await self.send(json.dumps({"access": access.name.lower()}))


@dataclass(frozen=True)
class Survey:
    # Each discussion's `PULSE_FIELDS`.
    pulses: dict[str, tuple[object, ...]]
    # The access of each viewer for whom it may have changed. None means signed out.
    changes: dict[Viewer, Access | None]


def access_of(viewer: Viewer) -> Access | None:
    return survey([viewer]).changes[viewer]


def survey(viewers: Sequence[Viewer]) -> Survey:
    """Takes three queries for any number of viewers, until someone's access may have changed."""
    rows = Discussion.objects.filter(pk__in={viewer.discussion_id for viewer in viewers})
    found = {
        row[0]: row for row in rows.order_by().values_list("pk", "access_version", *PULSE_FIELDS)
    }
    keys = {viewer.session_key for viewer in viewers}
    sessions = Session.objects.filter(pk__in=keys, expire_date__gt=timezone.now())
    signed_in = set(sessions.values_list("pk", flat=True))
    people = User.objects.filter(pk__in={viewer.user.pk for viewer in viewers}, is_active=True)
    passwords: dict[int, str] = {}
    groups: dict[int, set[int]] = {}
    for pk, password, group in people.values_list("pk", "password", "groups"):
        passwords[pk] = password
        groups.setdefault(pk, set()).add(group)

    changes: dict[Viewer, Access | None] = {}
    for viewer in viewers:
        row, user = found.get(viewer.discussion_id), viewer.user
        if viewer.session_key not in signed_in or passwords.get(user.pk) != user.password:
            changes[viewer] = None
        elif row is None:
            changes[viewer] = Access.NONE
        elif (row[1], groups[user.pk]) != (viewer.access_version, viewer.groups):
            discussion = Discussion(pk=viewer.discussion_id)
            level = level_of(user, discussion)
            viewer.is_blind = bool(level) and is_blind(user, discussion)
            changes[viewer] = Access.NONE if viewer.is_blind else level
            viewer.access_version, viewer.groups = row[1], groups[user.pk]
    return Survey({pk: row[2:] for pk, row in found.items()}, changes)
