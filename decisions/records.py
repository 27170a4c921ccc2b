"""Recording decisions and their outcomes, and finding them again.

A function that takes a discussion acts on one that `access.find` returned.
"""

from datetime import date
from typing import TypedDict, Unpack

from django.contrib.auth.models import User
from django.db.models import Case, Exists, F, OuterRef, Q, When
from django.utils import timezone

from councillib.errors import CouncilError
from councillib.text import printable
from decisions import polls, scoring, shape
from decisions.changes import changing
from decisions.models import Decision
from decisions.models.decision import DecisionQuerySet, is_due
from decisions.people import name_of
from discussions import access
from discussions.errors import WrongStateError
from discussions.formats import answers
from discussions.models import Discussion
from discussions.search.words import is_prefix, terms_in, words_in
from discussions.transcript.decision import CANNOT_TELL

LONGEST_TEXT = 5_000
LONGEST_NAMES = 200
MOST_REVISIONS = 500
QUESTION_SEARCHED = 2_000
YEARS = range(2000, 2200)
NO_DECISION = "No decision has been recorded in this discussion. Its owner can record one."


class StaleError(WrongStateError):
    """The record has changed since the version that an edit began from."""


class Changes(TypedDict, total=False):
    """What is left out stays as it is, and what is empty is cleared."""

    option: str
    reason: str
    decided_by: str
    expected: str
    likelihood: int | None
    review_on: str


def decision_of(discussion: Discussion) -> Decision | None:
    if not discussion.team_version:
        return None
    return Decision.objects.filter(discussion=discussion).first()


def readable(user: access.Person) -> DecisionQuerySet:
    # Checked row by row, since a list of every visible id costs more than most searches.
    return Decision.objects.filter(Exists(access.visible(user).filter(pk=OuterRef("discussion"))))


def search(user: access.Person, words: str = "") -> DecisionQuerySet:
    """Selects those that the person can read and that hold every word: due first, then newest."""
    rows, terms = readable(user), terms_in(words)
    for term in terms:
        whole = f" {term}" if is_prefix(term) else f" {term} "
        # The title is not among the stored words, since it can be changed.
        titled = Discussion.objects.filter(title__icontains=term).values("pk")
        rows = rows.filter(Q(words__contains=whole) | Q(discussion__in=titled))
    if words.strip() and not terms:
        return rows.none()
    due_since = Case(When(is_due(), then=F("review_on")))
    return rows.order_by(due_since.asc(nulls_last=True), "-created_at", "-pk")


def page(found: DecisionQuerySet, limit: int, offset: int = 0) -> list[Decision]:
    """Sorts the keys alone, and then loads only the rows that are wanted."""
    keys = list(found.values_list("pk", flat=True)[offset : offset + limit])
    rows = Decision.objects.select_related("discussion", "recorded_by").in_bulk(keys)
    return [rows[key] for key in keys if key in rows]


def record(
    discussion: Discussion,
    author: User | None,
    version: int | None = None,
    **given: Unpack[Changes],
) -> Decision:
    """Records the decision or changes it. Given a version, it refuses to replace any other."""
    with changing(discussion):
        decision = decision_of(discussion) or Decision(discussion=discussion, recorded_by=author)
        before = content_of(decision)
        option = polls.chosen(given.get("option", decision.option), ())
        # People may decide on something that the council never weighed.
        decision.option = answers.among(option, options_of(discussion)) or option
        decision.reason = _text("the reason", given.get("reason", decision.reason))
        decision.expected = _text("what is expected", given.get("expected", decision.expected))
        decision.likelihood = _percentage(given.get("likelihood", decision.likelihood))
        decision.review_on = _day(given.get("review_on", before["reviewOn"] or ""))
        names = " ".join(given.get("decided_by", decision.decided_by).split())
        decision.decided_by = _text("who decided", names, LONGEST_NAMES)
        if author and not decision.pk and "decided_by" not in given:
            decision.decided_by = name_of(author)[:LONGEST_NAMES]
        _save(discussion, decision, before, author, version)
    return decision


def record_outcome(
    discussion: Discussion,
    author: User | None,
    version: int | None = None,
    *,
    outcome: str | None = None,
    right_option: str | None = None,
) -> Decision:
    """Records or corrects what happened, and ends the poll. None leaves a part as it is."""
    with changing(discussion):
        if not (decision := decision_of(discussion)):
            raise WrongStateError(NO_DECISION)
        if discussion.is_active:
            raise WrongStateError("The council is still meeting. Let it finish, or stop it.")
        before = content_of(decision)
        if outcome is not None:
            decision.outcome = _text("what happened", outcome)
        if right_option is not None:
            decision.right_option = _right_option(discussion, decision, right_option)
        if not (decision.outcome or decision.right_option or (right_option or "").strip()):
            raise CouncilError("Say what happened, or which option proved right.")
        decision.reviewed_at = decision.reviewed_at or timezone.now()
        polls.settle(discussion)
        _save(discussion, decision, before, author, version)
    return decision


def options_of(discussion: Discussion) -> list[str]:
    """Returns the council's options, and any others that the team chose between."""
    council = polls.options_of(discussion, None)
    team = polls.options_of(discussion, polls.poll_of(discussion))
    return [*council, *(each for each in team if not answers.among(each, council))]


def right_options(discussion: Discussion, decision: Decision) -> list[str]:
    """Returns what can prove right. With none, anything can."""
    listed = options_of(discussion)
    others = filter(None, [decision.option, decision.right_option])
    return list(dict.fromkeys([*listed, *others])) if listed else []


def content_of(decision: Decision) -> shape.Recorded:
    return shape.Recorded(
        option=decision.option,
        reason=decision.reason,
        decidedBy=decision.decided_by,
        expected=decision.expected,
        likelihood=decision.likelihood,
        reviewOn=decision.review_on.isoformat() if decision.review_on else None,
        outcome=decision.outcome if decision.reviewed_at else None,
        rightOption=decision.right_option or None,
    )


def words_of(discussion: Discussion, decision: Decision) -> str:
    texts = [each for each in content_of(decision).values() if isinstance(each, str)]
    return f" {' '.join(words_in(' '.join([*texts, discussion.topic[:QUESTION_SEARCHED]])))} "


def _save(
    discussion: Discussion,
    decision: Decision,
    before: shape.Recorded,
    author: User | None,
    version: int | None,
) -> None:
    """Stores a new revision, unless nothing differs, as when a request is sent twice."""
    if (content := content_of(decision)) == before:
        return
    if version not in (None, decision.version):
        raise StaleError(
            "The record was changed after you opened it, so nothing was saved. Read it again first."
        )
    if decision.version >= MOST_REVISIONS:
        raise WrongStateError(f"It has {MOST_REVISIONS} versions. Record the next in a follow-up.")
    decision.version += 1
    decision.words = words_of(discussion, decision)
    decision.save()
    decision.revisions.create(version=decision.version, author=author, content=content)
    if decision.reviewed_at:
        scoring.score(discussion, decision)


def _right_option(discussion: Discussion, decision: Decision, text: str) -> str:
    options = right_options(discussion, decision)
    if text not in options and (not text.strip() or answers.same(text, CANNOT_TELL)):
        return ""
    try:
        return polls.chosen(text, options)
    except CouncilError as error:
        raise CouncilError(f"{error} Or say “{CANNOT_TELL}”.") from None


def _text(what: str, text: str, longest: int = LONGEST_TEXT) -> str:
    text = printable("\n".join(text.splitlines())).strip()
    if len(text) > longest:
        raise CouncilError(f"Keep {what} to {longest:,} characters.")
    return text


def _percentage(number: int | None) -> int | None:
    if number is not None and not 0 <= number <= 100:
        raise CouncilError("A likelihood is from 0 to 100.")
    return number


def _day(text: str) -> date | None:
    if not (text := printable(text).strip()):
        return None
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise CouncilError(f"Write the review date as YYYY-MM-DD, not “{text[:40]}”.") from None
    if day.year not in YEARS:
        raise CouncilError(f"A review date is from {YEARS[0]} to {YEARS[-1]}. Check the year.")
    return day
