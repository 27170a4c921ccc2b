"""Asking the team. Each function acts on a discussion that `access.find` returned."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.utils import timezone

from councillib.db import brief_transaction
from councillib.errors import CouncilError
from councillib.names import MOST_NAMES, Named, people_among
from councillib.text import printable
from decisions.changes import changing
from decisions.models import Invitation, Poll, Stance
from decisions.notifications import causes
from discussions import access, grants, replies
from discussions.changing import changing as locked
from discussions.errors import ForbiddenError, NotFoundError, WrongStateError
from discussions.formats import answers
from discussions.formats.values import Kind
from discussions.models import Access, Discussion
from discussions.start.options import LONGEST_CHOICE, check_choices

LONGEST_REASON = 2_000
MOST_PEOPLE = MOST_NAMES
# With fewer, the owner could tell whose an anonymous view is.
FEWEST_ANONYMOUS = 3
TOO_MANY = f"A poll has at most {MOST_PEOPLE} people."
NO_POLL = "Nobody has been asked for a view here. The discussion's owner can ask the team."
SETTLED = "The outcome has been recorded, so the views stand as they are."


def poll_of(discussion: Discussion) -> Poll | None:
    if not discussion.team_version:
        return None
    return Poll.objects.filter(discussion=discussion).first()


def options_of(discussion: Discussion, poll: Poll | None) -> list[str]:
    """Returns what people choose between. With none, they write their own answer."""
    return (poll.options if poll else []) or list(replies.settled_frame(discussion).options)


def shows_views(poll: Poll) -> bool:
    """Says whether the views can be shown yet without giving an anonymous author away."""
    return not poll.anonymous or poll.stances.count() >= FEWEST_ANONYMOUS


def check_invitation(
    owner: User | None, named: Sequence[Named], options: Sequence[str], *, anonymous: bool
) -> list[User]:
    """Returns those who would be asked. The owner is among them only if named in person."""
    if not named:
        raise CouncilError("Name at least one person to ask.")
    people = [each for each in people_among(named) if each != owner or owner in named]
    if not people:
        raise CouncilError(f"There is nobody to ask in {named[0]}. Ask staff to add its members.")
    if len(people) > MOST_PEOPLE:
        raise CouncilError(TOO_MANY)
    if options:
        check_choices(options)
    if anonymous and len(set(people) - {owner}) < FEWEST_ANONYMOUS:
        raise CouncilError(
            f"An anonymous poll needs {FEWEST_ANONYMOUS} people besides you, or you could tell who "
            "said what. Ask more people, or ask them by name."
        )
    return people


def invite(
    discussion: Discussion,
    named: Sequence[Named],
    options: Sequence[str] = (),
    *,
    anonymous: bool | None = None,
) -> list[User]:
    """Opens the poll or adds to it, and returns those who had not been asked before.

    A group's members get no share of their own, so their access ends when they leave it.
    """
    groups = [each for each in named if isinstance(each, Group)]
    with brief_transaction():
        if len(lock_groups(groups)) < len(groups):
            raise NotFoundError("That group has just been deleted. Ask its people by name.")
        with changing(discussion):
            poll = poll_of(discussion)
            opens_anonymous = bool(anonymous and not poll)
            people = check_invitation(discussion.owner, named, options, anonymous=opens_anonymous)
            poll = poll or Poll.objects.create(discussion=discussion, anonymous=bool(anonymous))
            new = _not_yet_asked(poll, people)
            _check_change(discussion, poll, new, options, anonymous)
            poll.options = list(options) or poll.options
            poll.closed_at = None if new else poll.closed_at
            poll.save()
            poll.groups.add(*groups)
            _ask(discussion, poll, new)
            grants.grant_at_least(discussion, named, Access.COMMENT)
    return new


def lock_groups(groups: Iterable[Group]) -> list[int]:
    """Makes asking a group and changing its members take turns. Take it before a discussion's."""
    rows = Group.objects.filter(pk__in=[group.pk for group in groups]).order_by("pk")
    return list(rows.select_for_update(no_key=True).values_list("pk", flat=True))


def ask_joiners(group: Group, people: Sequence[User]) -> None:
    """Asks them in the group's open polls. Call it just before they join, in that transaction.

    If a poll is full, or anonymous with its views on show, they only read it.
    """
    open_polls = Poll.objects.filter(groups=group, closed_at=None, discussion__shares__group=group)
    for poll in open_polls.select_related("discussion").order_by("discussion"):
        with suppress(NotFoundError), changing(discussion := poll.discussion):
            if not open_polls.filter(pk=poll.pk).exists():
                continue
            others = [each for each in people if each.is_active and each.pk != discussion.owner_id]
            _blindfold_again(discussion, poll, others)
            if not (poll.anonymous and shows_views(poll)):
                room = MOST_PEOPLE - poll.invitations.count()
                _ask(discussion, poll, _not_yet_asked(poll, others)[:room])


def release_leavers(discussions: QuerySet[Discussion]) -> None:
    """Stops waiting, in these discussions, for whoever has lost their access with a group."""
    for discussion in discussions.distinct().order_by("pk"):
        with suppress(NotFoundError), locked(discussion):
            # An anonymous poll keeps its list, or it would tell that they had not answered.
            withdrawn = Invitation.objects.filter(
                poll__discussion=discussion,
                poll__anonymous=False,
                user__in=grants.lift_unanswerable(discussion),
            )
            if withdrawn.exists():
                with changing(discussion):
                    withdrawn.delete()


def give_view(
    discussion: Discussion, user: User, option: str, confidence: int, reason: str = ""
) -> Stance:
    """Stores or changes the person's view, and lets them see everyone else's."""
    reason = printable(reason).strip()
    if not 0 <= confidence <= 100:
        raise CouncilError(f"A confidence is from 0 to 100, not {confidence}.")
    if len(reason) > LONGEST_REASON:
        raise CouncilError(f"Keep the reason to {LONGEST_REASON:,} characters.")
    with changing(discussion):
        poll, invitation = _own_place(discussion, user)
        poll.options = options_of(discussion, poll)
        now = {"option": chosen(option, poll.options), "confidence": confidence, "reason": reason}
        poll.save(update_fields=["options"])
        was_blind = grants.lift_blindfold(discussion, user)
        first = {f"first_{name}": value for name, value in now.items()}
        first["blind"] = bool(was_blind and invitation and invitation.unprejudiced)
        stance, _ = poll.stances.update_or_create(
            user=user, defaults=now, create_defaults=now | first
        )
        poll.invitations.filter(user=user).update(state=Invitation.State.ANSWERED)
    return stance


def decline(discussion: Discussion, user: User) -> None:
    with changing(discussion):
        poll, _ = _own_place(discussion, user)
        waiting = poll.invitations.filter(user=user, state=Invitation.State.WAITING)
        waiting.update(state=Invitation.State.DECLINED)
        grants.lift_blindfold(discussion, user)


def close(discussion: Discussion) -> None:
    """Lets everyone see everything. Views can still be given, but are no longer blind."""
    with changing(discussion):
        if not (poll := poll_of(discussion)):
            raise WrongStateError(NO_POLL)
        poll.closed_at = poll.closed_at or timezone.now()
        poll.save(update_fields=["closed_at"])
        grants.lift_blindfold(discussion)


def settle(discussion: Discussion) -> None:
    """Closes any poll for good, since views given in hindsight say nothing. Needs the lock."""
    rows = Poll.objects.filter(discussion=discussion)
    rows.filter(closed_at=None).update(closed_at=timezone.now())
    rows.update(settled=True)
    grants.lift_blindfold(discussion)


def chosen(text: str, options: Sequence[str]) -> str:
    """Returns the option that the text names or, with no options, the text as one line."""
    text = " ".join(printable(text).split())
    if not 0 < len(text) <= LONGEST_CHOICE:
        raise CouncilError(f"Choose an option, of at most {LONGEST_CHOICE} characters.")
    if not options:
        return text
    if found := answers.among(text, options):
        return found
    raise CouncilError(f"“{text}” is not an option. Choose one of: {'; '.join(options)}.")


def _own_place(discussion: Discussion, user: User) -> tuple[Poll, Invitation | None]:
    if not (poll := poll_of(discussion)):
        raise ForbiddenError(NO_POLL)
    invitation = poll.invitations.filter(user=user).first()
    if not (invitation or user.pk == discussion.owner_id):
        raise ForbiddenError("You have not been asked for a view. The discussion's owner can ask.")
    if poll.settled:
        raise WrongStateError(SETTLED)
    return poll, invitation


def _check_change(
    discussion: Discussion,
    poll: Poll,
    new: Sequence[User],
    options: Sequence[str],
    anonymous: bool | None,
) -> None:
    if poll.settled:
        raise WrongStateError(SETTLED)
    if anonymous is not None and anonymous != poll.anonymous:
        raise WrongStateError("People were told whether this poll is anonymous, so that stays.")
    if options and list(options) != options_of(discussion, poll) and poll.stances.exists():
        raise WrongStateError("Someone has chosen among the options already, so they stay.")
    if new and poll.anonymous and shows_views(poll):
        raise WrongStateError(
            "The views in this anonymous poll are on show, so a newcomer's would stand out. Ask "
            "them in a follow-up."
        )
    if poll.invitations.count() + len(new) > MOST_PEOPLE:
        raise CouncilError(TOO_MANY)


def _not_yet_asked(poll: Poll, people: Sequence[User]) -> list[User]:
    asked = set(poll.invitations.values_list("user", flat=True))
    asked |= set(poll.stances.values_list("user", flat=True))
    return [person for person in people if person.pk not in asked]


def _ask(discussion: Discussion, poll: Poll, people: Sequence[User]) -> None:
    """Invites and blindfolds them. It comes before their access, to tell who had some already."""
    prejudiced = _could_have_read(discussion, poll, people)
    Invitation.objects.bulk_create(
        Invitation(poll=poll, user=person, unprejudiced=person not in prejudiced)
        for person in people
    )
    grants.blindfold(discussion, people)
    causes.invited(discussion, people)


def _blindfold_again(discussion: Discussion, poll: Poll, people: Sequence[User]) -> None:
    """Covers those who left before they answered. Meanwhile a follow-up may have shown a view."""
    waiting = poll.invitations.filter(user__in=people, state=Invitation.State.WAITING)
    uncovered = waiting.exclude(user__in=discussion.blindfolds.values("user"))
    returning = [each.user for each in uncovered.select_related("user")]
    uncovered.update(unprejudiced=False)
    grants.blindfold(discussion, returning)


def _could_have_read(discussion: Discussion, poll: Poll, people: Sequence[User]) -> set[User]:
    spoken = discussion.turns.filter(kind__in=(Kind.SPEECH, Kind.CONCLUSION)).exclude(text="")
    if not (spoken.exists() or poll.stances.exists()):
        return set()
    return set(access.reached(discussion).filter(pk__in=[person.pk for person in people]))
