"""Writes to the audit log. An entry never holds a secret, or a discussion's words or title."""

from django.contrib.auth.models import User

from audit.models import Action, Entry
from councillib.logs import redact
from councillib.text import printable

__all__ = ["Action", "record"]

MAX_CHARACTERS = 500


def record(actor: User | None, action: Action, subject: str, detail: str = "") -> None:
    """Adds an entry. Call it inside the change's transaction, so that both happen or neither.

    The subject is a kind and a name, such as "discussion 3fa9c2" or "group Legal". With no actor,
    the entry names whoever sent the request or ran the command.
    """
    Entry.objects.create(
        actor_id=actor.pk if actor else None,
        actor=actor.get_username() if actor else "",
        action=action,
        subject=_line(subject),
        detail=_line(detail),
    )


def _line(text: str) -> str:
    return " ".join(redact(printable(text)).split())[:MAX_CHARACTERS]
