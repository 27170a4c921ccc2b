"""Who may do what with a discussion. Every front end reads discussions through this module."""

from collections.abc import Sequence
from datetime import timedelta
from enum import Enum

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import F, Q
from django.utils import timezone

from councillib.text import printable
from discussions.engine import leases
from discussions.errors import ForbiddenError, NotFoundError
from discussions.models import Access, AdminReading, Discussion, Question, Share
from discussions.models.discussion import DiscussionQuerySet

# None is whoever runs commands on a site that has no account yet.
Person = User | AnonymousUser | None

NEUTRAL_REASON = "Its owner can see why."
# A page that is reloaded, or that refreshes itself, is still one reading.
ONE_READING = timedelta(hours=1)


class Permission(Enum):
    """Something that a person may do, with the least access that allows it."""

    READ = "read it", Access.READ
    INTERJECT = "interject", Access.TAKE_PART
    FOLLOW_UP = "follow it up", Access.TAKE_PART
    STEER = "steer it", Access.OWN
    DRAW = "have it drawn", Access.OWN
    RENAME = "rename it", Access.OWN
    SHARE = "share it", Access.OWN
    DELETE = "delete it", Access.OWN
    # Why it stopped, who read it in the admin, and a provider's search suggestions.
    READ_PRIVATE = "read what is for its owner", Access.OWN

    def __init__(self, phrase: str, level: Access) -> None:
        self.phrase, self.level = phrase, level


def visible(
    user: Person, permission: Permission = Permission.READ, *, admin: bool = False
) -> DiscussionQuerySet:
    """Selects the discussions on which the person has the permission, newest first."""
    leases.settle_abandoned()
    return _listed(_granting(user, permission.level, admin))


def owned(user: Person) -> DiscussionQuerySet:
    """Selects the person's own discussions, newest first."""
    return visible(user, Permission.READ_PRIVATE)


def find(
    user: Person, ref: str, permission: Permission = Permission.READ, *, admin: bool = False
) -> Discussion:
    """Returns a discussion by its id, or the person's own latest for `last`."""
    if ref == "last":
        found = _listed(_granting(user, Access.OWN)).first()
    else:
        found = _granting(user, Access.READ, admin).filter(pk=printable(ref)).first()
    if found is None:
        what = "earlier discussion" if ref == "last" else f"discussion {ref[:40]!r}"
        raise NotFoundError(f"You have no {what}. The history lists the ones you have.")
    if permission.level > Access.READ and not may(user, permission, found, admin=admin):
        remedy = "to do it" if permission.level == Access.OWN else "to let you take part"
        raise ForbiddenError(
            f"You may read this discussion, but not {permission.phrase}. Ask its owner {remedy}."
        )
    if found.is_active and leases.settle_abandoned():
        found.refresh_from_db()
    return found


def may(
    user: Person, permission: Permission, discussion: Discussion, *, admin: bool = False
) -> bool:
    return _granting(user, permission.level, admin).filter(pk=discussion.pk).exists()


def readable_in_thread(user: Person, discussion: Discussion) -> set[str]:
    """Returns the ids of those in its thread that the person may read."""
    rows = _granting(user, Access.READ).filter(thread=discussion.thread).order_by()
    return set(rows.values_list("pk", flat=True))


def level_of(user: Person, discussion: Discussion) -> Access:
    levels = (Access.OWN, Access.TAKE_PART, Access.READ)
    held = (each for each in levels if _granting(user, each).filter(pk=discussion.pk).exists())
    return next(held, Access.NONE)


def grant(discussion: Discussion, person: User | None, level: Access) -> None:
    """Sets a person's access or, given none, the whole site's. Needs the discussion's lock.

    Nothing else writes either, since open sockets look only at `access_version`.
    """
    this = Discussion.objects.filter(pk=discussion.pk)
    if person is None:
        this.update(site_access=level)
    elif level == Access.NONE:
        discussion.shares.filter(user=person).delete()
    else:
        discussion.shares.update_or_create(user=person, defaults={"access": level})
    this.update(access_version=F("access_version") + 1)
    discussion.refresh_from_db(fields=["site_access", "access_version"])


def reason_for(reader: Person, discussion: Discussion, reason: str) -> str:
    """Returns why a run stopped or a drawing failed to the owner alone: it may name a budget."""
    if reason and not may(reader, Permission.READ_PRIVATE, discussion):
        return NEUTRAL_REASON
    return reason


def record_reading(
    reader: User, discussion: Discussion, what: AdminReading.What, earlier: Sequence[str] = ()
) -> None:
    """Notes for its owner that a superuser read, in the admin, what is not shared with them.

    `earlier` has the ids of any ancestors whose words were shown or sent with it.
    """
    shared = _granting(reader, Access.READ).values("pk")
    noted = AdminReading.objects.filter(
        reader=reader, what=what, at__gt=timezone.now() - ONE_READING
    ).values("discussion")
    rows = Discussion.objects.filter(pk__in=[discussion.pk, *earlier])
    AdminReading.objects.bulk_create(
        AdminReading(discussion_id=pk, reader=reader, username=reader.get_username(), what=what)
        for pk in rows.exclude(pk__in=shared).exclude(pk__in=noted).values_list("pk", flat=True)
    )


def _listed(rows: DiscussionQuerySet) -> DiscussionQuerySet:
    """Leaves out an evaluation's discussions, which open only by their ids."""
    return rows.exclude(pk__in=Question.objects.values("pk"))


def _granting(user: Person, level: Access, admin: bool = False) -> DiscussionQuerySet:
    """The one rule. A superuser may do anything in the admin, and is like anyone elsewhere."""
    rows = Discussion.objects.all()
    if isinstance(user, AnonymousUser) or (user and not user.is_active):
        return rows.none()
    if admin and user and user.is_superuser:
        return rows
    if user is None or level == Access.OWN:
        return rows.filter(owner=user)
    shared = Share.objects.filter(user=user, access__gte=level).values("discussion")
    return rows.filter(Q(owner=user) | Q(site_access__gte=level) | Q(pk__in=shared))
