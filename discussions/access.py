"""Who may do what with a discussion. Every front end reads discussions through this module."""

from collections.abc import Sequence
from datetime import timedelta
from enum import Enum, auto

from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from audit.log import Action, record
from councillib.errors import CouncilError
from councillib.names import group_ids
from councillib.text import printable
from discussions.engine import leases
from discussions.errors import BlindError, ForbiddenError, NotFoundError
from discussions.models import Access, AdminReading, Blindfold, Discussion, Question, Share
from discussions.models.discussion import DiscussionQuerySet

# None is whoever runs commands on a site that has no account yet.
Person = User | AnonymousUser | None

NEUTRAL_REASON = "Its owner can see why."
BLIND = (
    "You have been asked for your own view first. Give it, or decline, on the discussion's page, "
    "and then you can see everyone else's."
)
BLIND_IN_THREAD = (
    "You have been asked for your view later in this thread, and a follow-up would be hidden from "
    "you until then. Give it or decline first: your inbox has the link."
)
# A page that is reloaded, or that refreshes itself, is still one reading.
ONE_READING = timedelta(hours=1)


class Shows(Enum):
    """What doing something shows of a discussion, and so whether a blindfold forbids it."""

    NOTHING = auto()
    QUESTION = auto()
    VIEWS = auto()


class Permission(Enum):
    """Something that a person may do, with the least access that allows it."""

    # The question, the sources and the options.
    SEE_QUESTION = "see its question", Access.READ, Shows.QUESTION
    READ = "read it", Access.READ, Shows.VIEWS
    COMMENT = "comment", Access.COMMENT, Shows.VIEWS
    INTERJECT = "interject", Access.TAKE_PART, Shows.VIEWS
    FOLLOW_UP = "follow it up", Access.TAKE_PART, Shows.VIEWS
    STEER = "steer it", Access.OWN, Shows.NOTHING
    DRAW = "have it drawn", Access.OWN, Shows.VIEWS
    RENAME = "rename it", Access.OWN, Shows.NOTHING
    SHARE = "share it", Access.OWN, Shows.NOTHING
    POLL = "ask the team", Access.OWN, Shows.NOTHING
    DECIDE = "record its decision", Access.OWN, Shows.VIEWS
    DELETE = "delete it", Access.OWN, Shows.NOTHING
    # Why it stopped, who read it in the admin, and a provider's search suggestions.
    READ_PRIVATE = "read what is for its owner", Access.OWN, Shows.VIEWS

    def __init__(self, phrase: str, level: Access, shows: Shows) -> None:
        self.phrase, self.level, self.shows = phrase, level, shows


def visible(
    user: Person, permission: Permission = Permission.READ, *, admin: bool = False
) -> DiscussionQuerySet:
    """Selects the discussions on which the person has the permission, newest first."""
    leases.settle_abandoned()
    return _listed(_permitting(user, permission, admin))


def permitted(user: Person, permission: Permission) -> DiscussionQuerySet:
    """Selects the same for use in a subquery, with no query of its own to update statuses."""
    return _permitting(user, permission)


def find(
    user: Person, ref: str, permission: Permission = Permission.READ, *, admin: bool = False
) -> Discussion:
    """Returns a discussion by its id or its id before an import, or the latest for `last`."""
    if ref == "last":
        ref = _listed(_granting(user, Access.OWN)).values_list("pk", flat=True).first() or ref
    found = _permitting(user, permission, admin).filter(pk=printable(ref)).first()
    if found is None and (imported := _imported_as(user, printable(ref))):
        ref, found = imported, _permitting(user, permission, admin).filter(pk=imported).first()
    if found is None:
        raise _refusal(user, ref, permission, admin)
    if found.is_active and leases.settle_abandoned():
        found.refresh_from_db()
    return found


def may(
    user: Person, permission: Permission, discussion: Discussion, *, admin: bool = False
) -> bool:
    return _permitting(user, permission, admin).filter(pk=discussion.pk).exists()


def is_blind(user: Person, discussion: Discussion) -> bool:
    return _hidden(user, Shows.VIEWS).filter(pk=discussion.pk).exists()


def check_may_add_to(user: Person, thread: str) -> None:
    """Refuses a follow-up that a blindfold would hide from the person who pays for it."""
    if _hidden(user, Shows.VIEWS).filter(thread=thread).exists():
        raise BlindError(BLIND_IN_THREAD)


def readable_in_thread(user: Person, discussion: Discussion) -> set[str]:
    """Returns the ids of those in its thread that are shared with the person.

    It is for finding ancestors, which no blindfold hides without hiding the discussion itself.
    """
    rows = _granting(user, Access.READ).filter(thread=discussion.thread).order_by()
    return set(rows.values_list("pk", flat=True))


def level_of(user: Person, discussion: Discussion) -> Access:
    levels = (Access.OWN, Access.TAKE_PART, Access.COMMENT, Access.READ)
    held = (each for each in levels if _granting(user, each).filter(pk=discussion.pk).exists())
    return next(held, Access.NONE)


def reached(discussion: Discussion) -> QuerySet[User]:
    """Selects everyone with any access, even if blind or deactivated: the rule, turned round."""
    if discussion.site_access:
        return User.objects.all()
    shares = discussion.shares
    members = User.groups.through.objects.filter(group__in=shares.values("group"))
    named = shares.exclude(user=None)
    return User.objects.filter(
        Q(pk=discussion.owner_id)
        | Q(pk__in=named.values("user"))
        | Q(pk__in=members.values("user"))
    )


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
    for pk in rows.exclude(pk__in=shared).exclude(pk__in=noted).values_list("pk", flat=True):
        with transaction.atomic():
            AdminReading.objects.create(
                discussion_id=pk, reader=reader, username=reader.get_username(), what=what
            )
            # A download is in the audit log already, as an export.
            if (what, pk) != (AdminReading.What.EXPORT, discussion.pk):
                record(reader, Action.READING, f"discussion {pk}", what.label.capitalize())


def _imported_as(user: Person, name: str) -> str | None:
    known = Q(imported__keys__importedId=name) | Q(imported__names__has_key=name)
    rows = _granting(user, Access.OWN).filter(known, request_key__startswith="import:")
    return rows.values_list("pk", flat=True).first()


def _refusal(user: Person, ref: str, permission: Permission, admin: bool) -> CouncilError:
    def holds(level: Access) -> bool:
        return _granting(user, level, admin).filter(pk=printable(ref)).exists()

    if not holds(Access.READ):
        what = "earlier discussion" if ref == "last" else f"discussion {ref[:40]!r}"
        return NotFoundError(f"You have no {what}. The history lists the ones you have.")
    if holds(permission.level):
        return BlindError(BLIND)
    remedies = {Access.OWN: "to do it", Access.COMMENT: "to let you comment"}
    remedy = remedies.get(permission.level, "to let you take part")
    return ForbiddenError(
        f"You may read this discussion, but not {permission.phrase}. Ask its owner {remedy}."
    )


def _permitting(user: Person, permission: Permission, admin: bool = False) -> DiscussionQuerySet:
    rows = _granting(user, permission.level, admin)
    if permission.shows == Shows.NOTHING:
        return rows
    return rows.exclude(pk__in=_hidden(user, permission.shows).values("pk"))


def _hidden(user: Person, shows: Shows) -> DiscussionQuerySet:
    """Selects what the person's blindfolds cover. Even a follow-up's question may hold a view."""
    if not isinstance(user, User):
        return Discussion.objects.none()
    worn = Blindfold.objects.filter(user=user)
    since = "discussion__created_at__" + ("lte" if shows == Shows.VIEWS else "lt")
    covering = worn.filter(discussion__thread=OuterRef("thread"), **{since: OuterRef("created_at")})
    # The first condition spares the second a pass over every discussion.
    return Discussion.objects.filter(Exists(covering), thread__in=worn.values("discussion__thread"))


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
    theirs = Q(user=user) | Q(group__in=group_ids(user))
    shared = Share.objects.filter(theirs, access__gte=level).values("discussion")
    return rows.filter(Q(owner=user) | Q(site_access__gte=level) | Q(pk__in=shared))
