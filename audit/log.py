"""Writes to the audit log. An entry never holds a secret, or a discussion's words or title."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from audit import origin
from audit.models import Action, Entry
from councillib.logs import redact
from councillib.text import printable

__all__ = ["Action", "record", "record_export", "record_failure"]

MAX_CHARACTERS = 500
LATELY = timedelta(hours=1)
MOST_FAILURES_EACH, MOST_FAILURES = 20, 500
LAST_FAILURE = "For up to an hour, further ones are not listed"


def record(actor: User | None, action: Action, subject: str, detail: str = "") -> None:
    """Adds an entry. Call it inside the change's transaction, so that both happen or neither.

    The subject is a kind and a name, such as "discussion 3fa9c2" or "group Legal". With no actor,
    the entry names whoever sent the request.
    """
    _entry(actor, action, subject, detail).save()


def record_export(actor: User | None, subject: str, detail: str) -> None:
    """Adds an entry unless the last hour has the same, since a client may poll for an export."""
    entry = _entry(actor, Action.EXPORT, subject, detail)
    same = {name: getattr(entry, name) for name in ("actor_id", "subject", "detail", "via")}
    if not _recent(Action.EXPORT).filter(**same).exists():
        entry.save()


def record_failure(subject: str, detail: str = "") -> None:
    """Adds a failed sign-in, up to a limit, since anyone at all can cause one."""
    subject, recent = _line(subject), _recent(Action.FAILED_SIGN_IN)
    room = min(
        MOST_FAILURES_EACH - recent.filter(subject=subject).count(), MOST_FAILURES - recent.count()
    )
    if room > 0:
        sentences = [detail.removesuffix("."), LAST_FAILURE if room == 1 else ""]
        record(None, Action.FAILED_SIGN_IN, subject, ". ".join(filter(None, sentences)))


def _entry(actor: User | None, action: Action, subject: str, detail: str) -> Entry:
    source = origin.current()
    actor = actor or source.person()
    return Entry(
        actor_id=actor.pk if actor else None,
        actor=printable(actor.get_username()) if actor else "",
        action=action,
        subject=_line(subject),
        detail=_line(detail),
        via=source.via,
        address=source.address() or "",
    )


def _recent(action: Action) -> QuerySet[Entry]:
    return Entry.objects.filter(action=action, at__gt=timezone.now() - LATELY)


def _line(text: str) -> str:
    return " ".join(redact(printable(text)).split())[:MAX_CHARACTERS]
