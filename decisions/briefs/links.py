"""Links that show one brief, as it was sent, to someone with no account."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils import timezone

from billing.models import Charge
from billing.sent import Sent
from councillib.errors import CouncilError
from councillib.text import printable
from decisions.briefs import editing, parts
from decisions.changes import changing
from decisions.models import BriefLink
from discussions import privacy
from discussions.errors import WrongStateError
from discussions.models import Discussion
from settings_app.models import SiteSettings

LIFETIMES = {1: "1 day", 7: "7 days", 30: "30 days", 90: "90 days"}
MOST_LINKS = 50
TURNED_OFF = "Staff have turned off outside links on this site. Send the PDF or the Word file."
LOCAL_ONLY = "This discussion is local only, so it has no outside links."


def why_not(discussion: Discussion) -> str:
    """Says why it can have no links, or "" if it can."""
    if privacy.is_local_only(discussion):
        return LOCAL_ONLY
    return TURNED_OFF if SiteSettings.load().brief_links_off else ""


def working() -> QuerySet[BriefLink]:
    site = SiteSettings.load()
    links = BriefLink.objects.filter(
        expires_at__gt=timezone.now(), made_by__is_active=True, discussion__owner=F("made_by")
    )
    if site.brief_links_off:
        return links.none()
    ended = site.brief_links_ended_at
    return links.filter(created_at__gt=ended) if ended else links


def find(token: str) -> BriefLink | None:
    link = working().filter(digest=_digest(token)).first()
    return None if link is None or privacy.is_local_only(link.discussion) else link


def make(discussion: Discussion, owner: User, *, days: int, note: str, seen: str) -> str:
    """Returns the new link's path, which is not stored. `seen` marks the brief that was read."""
    # Taken first, so that links turned off a moment from now end this one too.
    now, token = timezone.now(), secrets.token_urlsafe(32)
    if reason := why_not(discussion):
        raise CouncilError(reason)
    with changing(discussion):
        sent = editing.standing(discussion).parts
        if parts.mark(*sent) != seen:
            raise WrongStateError(
                "The brief has changed since you opened it, so no link was made. Read it again, "
                "and then make the link."
            )
        own = BriefLink.objects.filter(discussion=discussion)
        own.exclude(pk__in=working().values("pk")).delete()
        if own.count() >= MOST_LINKS:
            raise CouncilError(f"A brief can have {MOST_LINKS} links at once. Revoke one first.")
        # The brief is drafted from the conclusion.
        turns = frozenset(discussion.turns.finished_conclusions().values_list("pk", flat=True))
        has_names = any(part["key"] == "sources" for part in sent)
        sent_out = Sent(question=True, title=True, names=has_names, turns=turns)
        privacy.permit(discussion, "", Charge.Purpose.BRIEF, sent=sent_out)
        BriefLink.objects.create(
            discussion=discussion,
            made_by=owner,
            digest=_digest(token),
            note=printable(note),
            created_at=now,
            expires_at=now + timedelta(days=days),
            parts=sent,
        )
    # In the query, because paths are logged.
    return f"{reverse('decisions:sent_brief')}?token={token}"


def revoke(discussion: Discussion, link_id: int) -> None:
    BriefLink.objects.filter(discussion=discussion, pk=link_id).delete()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="backslashreplace")).hexdigest()
