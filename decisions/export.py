"""The team's views and comments as one reader may see them. Pages and the API show only this."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User

from decisions import polls, shape
from decisions.models import Comment, Poll, Stance
from decisions.people import name_of, people_phrase
from decisions.record_export import decision_in
from discussions.formats import answers
from discussions.models import Discussion
from discussions.transcript.document import iso_time
from discussions.transcript.shape import PersonStance

# More are grouped by where they stand.
MOST_NAMED_ON_MAP = 8
MOST_LINES_ON_MAP = 12


def team_keys(discussion: Discussion, reader: User | None, *, blind: bool) -> shape.TeamKeys:
    return shape.TeamKeys(
        poll=poll_for(discussion, reader, blind=blind),
        comments=[] if blind else comments_of(discussion),
        decision=None if blind else decision_in(discussion),
    )


def poll_for(discussion: Discussion, reader: User | None, *, blind: bool) -> shape.Poll | None:
    if not (poll := polls.poll_of(discussion)):
        return None
    invitations = list(poll.invitations.select_related("user").order_by("user__username"))
    stances, own = _stances(poll), reader.pk if reader else 0
    shown = polls.shows_views(poll) and not blind
    asked = {each.user_id for each in invitations} | {s.user_id or s.pk for s in stances}

    def state(invitation: Any) -> Any:
        return invitation.state if not poll.anonymous or invitation.user_id == own else None

    return shape.Poll(
        options=polls.options_of(discussion, poll),
        anonymous=poll.anonymous,
        open=not poll.closed_at,
        settled=poll.settled,
        # A count that rose with the owner's unasked view would tell which one that is.
        invited=max(len(invitations), len(stances)) if poll.anonymous else len(asked),
        answered=len(stances),
        people=[
            shape.Invited(user=each.user.username, name=name_of(each.user), state=state(each))
            for each in invitations
        ],
        stances=[_view(each, poll, own) for each in stances if shown or each.user_id == own],
    )


def comments_of(discussion: Discussion) -> list[shape.Comment]:
    if not discussion.team_version:
        return []
    rows = Comment.objects.filter(discussion=discussion).prefetch_related("author")
    speakers: dict[int | None, str] = dict(
        rows.exclude(turn=None).values_list("turn", "turn__name")
    )
    return [comment_entry(each, speakers.get(each.turn_id)) for each in rows]


def comment_entry(comment: Comment, quoted: str | None) -> shape.Comment:
    return shape.Comment(
        id=comment.pk,
        replyTo=comment.parent_id,
        user=comment.author.username if comment.author else None,
        name=name_of(comment.author) if comment.text else None,
        text=comment.text,
        quote=comment.quote,
        turn=comment.turn_id,
        quoted=quoted,
        createdAt=iso_time(comment.created_at),
    )


def positions(discussion: Discussion) -> list[PersonStance]:
    poll = polls.poll_of(discussion)
    stances = _stances(poll) if poll and polls.shows_views(poll) else []
    if poll and not poll.anonymous and len(stances) <= MOST_NAMED_ON_MAP:
        return [
            PersonStance(name=name_of(s.user), count=1, first=s.first_option, last=s.option)
            for s in stances
        ]
    spelt = spellings(option for s in stances for option in (s.first_option, s.option))
    groups = Counter((spelt[s.first_option], spelt[s.option]) for s in stances)
    return [
        PersonStance(name=people_phrase(count), count=count, first=first, last=last)
        for (first, last), count in groups.most_common(MOST_LINES_ON_MAP)
    ]


def by_option(views: list[shape.View]) -> list[dict[str, Any]]:
    spelt = spellings(each["option"] for each in views)
    held: dict[str, list[shape.View]] = {}
    for each in views:
        held.setdefault(spelt[each["option"]], []).append(each)
    return [
        {
            "option": option,
            "views": own,
            "sure": round(sum(v["confidence"] for v in own) / len(own)),
        }
        for option, own in sorted(held.items(), key=lambda each: -len(each[1]))
    ]


def spellings(options: Iterable[str]) -> dict[str, str]:
    return answers.spellings(list(dict.fromkeys(options)))


def _stances(poll: Poll) -> list[Stance]:
    """Orders them by what they say, and never by who said it or when."""
    return list(poll.stances.select_related("user").order_by("option", "-confidence", "pk"))


def _view(stance: Stance, poll: Poll, reader: int) -> shape.View:
    return shape.View(
        id=stance.pk,
        user=None if poll.anonymous or not stance.user else stance.user.username,
        name=None if poll.anonymous else name_of(stance.user),
        yours=stance.user_id == reader,
        option=stance.option,
        confidence=stance.confidence,
        reason=stance.reason,
        first=shape.FirstView(
            option=stance.first_option,
            confidence=stance.first_confidence,
            reason=stance.first_reason,
            # In an anonymous poll it would single out the one who could already read.
            blind=None if poll.anonymous else stance.blind,
        ),
    )
