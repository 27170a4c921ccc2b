"""Who may use a password, once a site can turn them off."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from councillib.owner import site_owner
from councilsite.accounts.sso.models import SignOn

TURNED_OFF = "Passwords are turned off for all but the owner. People use single sign-on."


def may_use_password(user: User | None) -> bool:
    """Say whether they may sign in with one, or be given one. None is someone yet to join."""
    return not SignOn.current().passwords_off or site_owner() in (None, user)


class TurnedOffValidator:
    """Every form and command that sets a password asks the validators."""

    def validate(self, password: str, user: User | None = None) -> None:
        if not may_use_password(user):
            raise ValidationError(TURNED_OFF)

    def get_help_text(self) -> str:
        return "Where passwords are turned off, only the owner can set one."
