"""Asking the team. Each function acts on a discussion that `access.find` returned."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.utils import timezone

from councillib.errors import CouncilError
from councillib.text import printable
from decisions.changes import changing
from decisions.models import Invitation, Poll, Stance
from decisions.notifications import causes
from decisions.people import MOST_PEOPLE
from discussions import access, replies
from discussions.errors import ForbiddenError, WrongStateError
from discussions.formats import answers
from discussions.formats.values import Kind
from discussions.models import Access, Discussion
from discussions.start.options import LONGEST_CHOICE, check_choices

LONGEST_REASON = 2_000
# With fewer, the owner could tell whose an anonymous view is.
FEWEST_ANONYMOUS = 3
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
    owner: User | None, people: Sequence[User], options: Sequence[str], *, anonymous: bool
) -> None:
    if not people:
        raise CouncilError("Name at least one person to ask.")
    if options:
        check_choices(options)
    if anonymous and len(set(people) - {owner}) < FEWEST_ANONYMOUS:
        raise CouncilError(
            f"An anonymous poll needs {FEWEST_ANONYMOUS} people besides you, or you could tell who "
            "said what. Ask more people, or ask them by name."
        )


def invite(
    discussion: Discussion,
    people: Sequence[User],
    options: Sequence[str] = (),
    *,
    anonymous: bool | None = None,
) -> list[User]:
    """Opens the poll or adds to it, and returns those who had not been asked before."""
    with changing(discussion):
        poll = poll_of(discussion)
        check_invitation(discussion.owner, people, options, anonymous=bool(anonymous and not poll))
        poll = poll or Poll.objects.create(discussion=discussion, anonymous=bool(anonymous))
        asked = set(poll.invitations.values_list("user", flat=True))
        asked |= set(poll.stances.values_list("user", flat=True))
        new = [person for person in people if person.pk not in asked]
        _check_change(discussion, poll, new, options, anonymous)
        poll.options = list(options) or poll.options
        poll.closed_at = None if new else poll.closed_at
        poll.save()
        prejudiced = _could_have_read(discussion, poll, new)
        Invitation.objects.bulk_create(
            Invitation(poll=poll, user=person, unprejudiced=person not in prejudiced)
            for person in new
        )
        access.grant_at_least(discussion, people, Access.COMMENT)
        access.blindfold(discussion, new)
        causes.invited(discussion, new)
    return new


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
        was_blind = access.lift_blindfold(discussion, user)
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
        access.lift_blindfold(discussion, user)


def close(discussion: Discussion) -> None:
    """Lets everyone see everything. Views can still be given, but are no longer blind."""
    with changing(discussion):
        if not (poll := poll_of(discussion)):
            raise WrongStateError(NO_POLL)
        poll.closed_at = poll.closed_at or timezone.now()
        poll.save(update_fields=["closed_at"])
        access.lift_blindfold(discussion)


def settle(discussion: Discussion) -> None:
    """Closes any poll for good, since views given in hindsight say nothing. Needs the lock."""
    rows = Poll.objects.filter(discussion=discussion)
    rows.filter(closed_at=None).update(closed_at=timezone.now())
    rows.update(settled=True)
    access.lift_blindfold(discussion)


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
        raise CouncilError(f"A poll has at most {MOST_PEOPLE} people.")


def _could_have_read(discussion: Discussion, poll: Poll, people: Sequence[User]) -> set[User]:
    spoken = discussion.turns.filter(kind__in=(Kind.SPEECH, Kind.CONCLUSION)).exclude(text="")
    if not (spoken.exists() or poll.stances.exists()):
        return set()
    readers = {discussion.owner_id, *discussion.shares.values_list("user", flat=True)}
    return {person for person in people if discussion.site_access or person.pk in readers}
