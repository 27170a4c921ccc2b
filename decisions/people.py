"""How people are named and counted to others."""

from django.contrib.auth.models import User

from councillib.text import printable
from discussions.transcript.phrases import counted

FORMER_MEMBER = "A former member"


def name_of(user: User | None) -> str:
    return printable(user.get_full_name() or user.get_username()) if user else FORMER_MEMBER


def people_phrase(count: int) -> str:
    return counted(count, "person").replace("persons", "people")


def asked_phrase(newly_asked: int) -> str:
    return f"Asked {people_phrase(newly_asked)}." if newly_asked else "They were asked already."
