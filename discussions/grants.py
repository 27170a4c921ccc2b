"""Gives and takes away access to a discussion, by its shares and blindfolds."""

from collections.abc import Collection, Iterable
from typing import Any

from django.contrib.auth.models import Group, User
from django.db.models import F, Q

from audit.log import Action, record
from councillib.names import Named, label
from discussions import access
from discussions.models import Access, Blindfold, Discussion, Share


def grant(discussion: Discussion, whom: Named | None, level: Access) -> None:
    """Sets a person's or a group's access or, given none, the whole site's. Needs the lock.

    Nothing else writes either, since open sockets look only at `access_version` and at the
    groups that their person is in.
    """
    this = Discussion.objects.filter(pk=discussion.pk)
    if whom is None:
        this.update(site_access=level)
    elif level == Access.NONE:
        discussion.shares.filter(**_column(whom)).delete()
    else:
        discussion.shares.update_or_create(**_column(whom), defaults={"access": level})
    this.update(access_version=F("access_version") + 1)
    discussion.refresh_from_db(fields=["site_access", "access_version"])
    if level == Access.NONE:
        lift_unanswerable(discussion)
    _log(discussion, whom, level)


def grant_at_least(discussion: Discussion, named: Collection[Named], level: Access) -> None:
    """Raises each one's own share to this level, and lowers none. Needs the lock."""
    enough = discussion.shares.filter(access__gte=level).select_related("user", "group")
    content = {discussion.owner, *(share.user or share.group for share in enough)}
    raised = [whom for whom in named if whom not in content]
    shares = (Share(discussion=discussion, access=level, **_column(whom)) for whom in raised)
    Share.objects.bulk_create(shares, ignore_conflicts=True)
    people = [whom for whom in raised if isinstance(whom, User)]
    groups = [whom for whom in raised if isinstance(whom, Group)]
    discussion.shares.filter(Q(user__in=people) | Q(group__in=groups)).update(access=level)
    for whom in raised:
        _log(discussion, whom, level)
    _tell_open_pages(discussion)


def copy_sharing(earlier: Discussion, new: Discussion) -> None:
    """Shares a discussion that is being stored as the earlier one is shared at this moment."""
    levels = Discussion.objects.filter(pk=earlier.pk).values_list("site_access", flat=True)
    new.site_access = levels.first() or Access.NONE
    new.save(update_fields=["site_access"])
    copies = Share.objects.bulk_create(
        Share(discussion=new, user_id=each.user_id, group_id=each.group_id, access=each.access)
        for each in earlier.shares.all()
    )
    if copies or new.site_access:
        record(None, Action.SHARING, f"discussion {new.pk}", f"As discussion {earlier.pk}")


def blindfold(discussion: Discussion, people: Iterable[User]) -> None:
    rows = (Blindfold(discussion=discussion, user=person) for person in people)
    Blindfold.objects.bulk_create(rows, ignore_conflicts=True)
    _tell_open_pages(discussion)


def lift_blindfold(discussion: Discussion, person: User | None = None) -> bool:
    """Lifts one person's or, given none, everyone's. Says whether there was any."""
    rows = discussion.blindfolds.filter(user=person) if person else discussion.blindfolds.all()
    return bool(rows.delete()[0])


def lift_unanswerable(discussion: Discussion) -> list[int]:
    """Lifts the blindfolds of those who have lost their access, and returns their ids.

    They could no longer answer, and so would never see the rest of the thread. Needs the lock.
    """
    stuck = discussion.blindfolds.exclude(user__in=access.reached(discussion))
    people = list(stuck.values_list("user", flat=True))
    discussion.blindfolds.filter(user__in=people).delete()
    return people


def _column(whom: Named) -> dict[str, Any]:
    return {"group" if isinstance(whom, Group) else "user": whom}


def _log(discussion: Discussion, whom: Named | None, level: Access) -> None:
    detail = f"{level.label}: {label(whom) if whom else 'everyone on this site'}"
    record(None, Action.SHARING, f"discussion {discussion.pk}", detail)


def _tell_open_pages(discussion: Discussion) -> None:
    # Not the earlier ones, whose own change may hold their lock and be waiting for this one's.
    since = Discussion.objects.filter(
        thread=discussion.thread, created_at__gte=discussion.created_at
    )
    since.update(access_version=F("access_version") + 1)
    discussion.refresh_from_db(fields=["access_version"])
