"""Who a command acts as. Before set-up there is no account, and rows belong to `None`."""

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councillib.text import printable


def site_owner() -> User | None:
    """Return the first superuser, passing over deactivated ones while there is another."""
    return User.objects.filter(is_superuser=True).order_by("-is_active", "pk").first()


def acting_user(username: str | None) -> User | None:
    if not username:
        return site_owner()
    user = User.objects.filter(username=printable(username), is_active=True).first()
    if user is None:
        raise CouncilError(f"There is no active user called {username!r}. Check the spelling.")
    return user
