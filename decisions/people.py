"""How people are named to others."""

from django.contrib.auth.models import User

from councillib.text import printable

FORMER_MEMBER = "A former member"


def name_of(user: User | None) -> str:
    return printable(user.get_full_name() or user.get_username()) if user else FORMER_MEMBER
