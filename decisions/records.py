"""Recording decisions and their outcomes, and finding them again."""

from django.db.models import Case, F, Q, When

from decisions.models import Decision
from decisions.models.decision import DecisionQuerySet, is_due
from discussions import access
from discussions.models import Discussion
from discussions.search.words import is_prefix, terms_in


def decision_of(discussion: Discussion) -> Decision | None:
    """Returns the decision in a discussion that `access.find` returned for reading."""
    if not discussion.team_version:
        return None
    return Decision.objects.filter(discussion=discussion).first()


def readable(user: access.Person, *, admin: bool = False) -> DecisionQuerySet:
    visible = access.visible(user, admin=admin).order_by().values("pk")
    return Decision.objects.filter(discussion__in=visible)


def search(user: access.Person, words: str = "") -> DecisionQuerySet:
    """Selects those that the person can read and that hold every word: due first, then newest."""
    rows, terms = readable(user), terms_in(words)
    for term in terms:
        whole = f" {term}" if is_prefix(term) else f" {term} "
        # The title is not among the stored words, since it can be changed.
        rows = rows.filter(Q(words__contains=whole) | Q(discussion__title__icontains=term))
    if words.strip() and not terms:
        return rows.none()
    due_since = Case(When(is_due(), then=F("review_on")))
    return rows.order_by(due_since.asc(nulls_last=True), "-created_at", "-pk")
