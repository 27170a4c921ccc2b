"""What staff may do to other people's accounts."""

from django.contrib.auth.models import User

from councillib.owner import site_owner


def may_invite(actor: User, *, as_staff: bool) -> bool:
    return actor.is_active and actor.is_staff and (actor.is_superuser or not as_staff)


def may_manage(actor: User, person: User) -> bool:
    """Say whether they may act on the account, even by a reset link, which lets them into it."""
    if actor == person or (person.is_superuser and person == site_owner()):
        return False
    return may_invite(actor, as_staff=person.is_staff or person.is_superuser)
