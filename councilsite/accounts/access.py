"""What staff may do to other people's accounts, and to their groups."""

from collections.abc import Iterable

from django.contrib.auth.models import Group, User

from councillib.errors import CouncilError
from councillib.owner import site_owner

NOT_THEIRS = "Only staff are in this group, so only they and superusers can change it."


def may_invite(actor: User, *, as_staff: bool) -> bool:
    return actor.is_active and actor.is_staff and (actor.is_superuser or not as_staff)


def may_manage(actor: User, person: User) -> bool:
    """Say whether they may act on the account, even by a reset link, which lets them into it."""
    if actor == person or (person.is_superuser and person == site_owner()):
        return False
    return may_invite(actor, as_staff=person.is_staff or person.is_superuser)


def may_keep(actor: User, group: Group) -> bool:
    """Say whether they may change the group.

    An account of their own making could join it, so it must open nothing that a reset link cannot.
    """
    if not may_invite(actor, as_staff=False):
        return False
    people = group.user_set.all()
    is_in_reach = (each == actor or may_manage(actor, each) for each in people)
    return actor.is_superuser or not people or any(is_in_reach)


def may_move(actor: User, person: User) -> bool:
    """Say whether they may put the person into a group, or take them out of one."""
    return actor.is_superuser or may_manage(actor, person)


def check_may_move(actor: User, people: Iterable[User]) -> None:
    if refused := sorted(str(each) for each in people if not may_move(actor, each)):
        raise CouncilError(
            f"Only a superuser changes the groups of staff, your own included. Ask one about "
            f"{', '.join(refused)}."
        )
