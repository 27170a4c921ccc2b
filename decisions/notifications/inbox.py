"""Reading a person's notifications. One about a discussion that they cannot open is not there."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from decisions.models import Delivery, Notification
from decisions.notifications.causes import ENDINGS
from discussions import access
from discussions.access import Permission

MOST_COUNTED = 99
# `read=False` would become `NOT read`, for which SQLite uses no index.
UNREAD = Q(read__in=[False])


def notifications(user: User) -> QuerySet[Notification]:
    """Selects them newest first, with what `messages.message_of` needs."""
    return _shown(user).select_related("actor").annotate(title=F("discussion__title"))


def unread_label(user: User) -> str:
    """Returns the number of unread ones for the masthead, or nothing if there are none."""
    # Every page asks, and the access rule takes far longer to build than this does to run.
    if not Notification.objects.filter(UNREAD, user=user).exists():
        return ""
    count = _shown(user).filter(UNREAD).order_by()[: MOST_COUNTED + 1].count()
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count or "")


def mark_read(user: User, through: int) -> None:
    """Marks this one and all before it, and so none that arrived after the list was shown."""
    Notification.objects.filter(UNREAD, user=user, pk__lte=through).update(read=True)


def mark_seen(user: User, discussion_id: str) -> None:
    """Marks those about a discussion that is on the person's screen. Its end is then no news."""
    unread = Notification.objects.filter(UNREAD, user=user, discussion=discussion_id)
    if unread.exists():
        with transaction.atomic():
            endings = unread.filter(kind__in=ENDINGS.values())
            Delivery.objects.filter(notification__in=endings, attempts=0).delete()
            unread.update(read=True)


def _shown(user: User) -> QuerySet[Notification]:
    openable = access.permitted(user, Permission.SEE_QUESTION).filter(pk=OuterRef("discussion"))
    about_none = Q(discussion=None) if user.is_active else Q(pk=None)
    return Notification.objects.filter(about_none | Exists(openable), user=user)
