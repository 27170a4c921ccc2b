"""Standing background: what a person, or the site, need not type into every question."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils.text import Truncator

from councillib.text import printable
from decisions.models import Background
from discussions.start.notes import Note

OWN, SITE = "my-background.txt", "site-background.txt"
PREVIEW = 80


def text_of(user: User | None) -> str:
    """Returns the person's or, given none, the site's."""
    return Background.objects.filter(user=user).values_list("text", flat=True).first() or ""


def save(user: User | None, text: str) -> None:
    """Stores it. An empty text removes it."""
    if text := printable("\n".join(text.splitlines())).strip():
        Background.objects.update_or_create(user=user, defaults={"text": text})
    else:
        Background.objects.filter(user=user).delete()


def theirs(user: User) -> QuerySet[Background]:
    """Selects the person's own and the site's."""
    return Background.objects.filter(Q(user=user) | Q(user=None))


def notes(user: User) -> list[Note]:
    texts = {row.user_id: row.text for row in theirs(user)}
    kinds = ((None, SITE, "Include the site’s background"), (user.pk, OWN, "Include my background"))
    return [
        Note(name, title, text, Truncator(" ".join(text.split())).chars(PREVIEW))
        for whose, name, title in kinds
        if (text := texts.get(whose))
    ]
