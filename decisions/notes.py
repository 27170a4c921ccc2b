"""Decisions, views and comments, worded as notes that a question can take to the council."""

import re
from collections.abc import Collection, Iterator

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils.formats import date_format
from django.utils.text import Truncator

from councillib import names
from councillib.views import person
from decisions import background, export, shape
from decisions.forms import InvitationForm
from decisions.models import Decision
from discussions import access, privacy
from discussions.models import Discussion
from discussions.sharing import Circle
from discussions.start.notes import Note, ticked
from discussions.transcript.decision import CANNOT_TELL

LONGEST_QUESTION = 1_000
FROM_A_DISCUSSION = re.compile(r"(?:decision|team)-(\w+)\.txt")


def of_decision(decision: Decision) -> Note:
    discussion, day = decision.discussion, date_format(decision.created_at, "j F Y")
    likely = "" if decision.likelihood is None else f" ({decision.likelihood}% likely)"
    facts = {
        "Question": Truncator(discussion.topic[: 2 * LONGEST_QUESTION]).chars(LONGEST_QUESTION),
        f"Decided on {day}": decision.option,
        "By": decision.decided_by,
        "Why": decision.reason,
        f"Expected{likely}": decision.expected,
        "What happened": decision.outcome,
        "Proved right": decision.right_option or (CANNOT_TELL if decision.reviewed_at else ""),
    }
    text = "\n".join(f"{label}: {fact}" for label, fact in facts.items() if fact)
    hint = f"Decided on {day}: {Truncator(decision.option).chars(80)}"
    if marking := privacy.marking(discussion):
        text, hint = f"{marking}\n{text}", f"For local-only discussions. {hint}"
    return Note(f"decision-{discussion.pk}.txt", str(discussion), text, hint)


def of_team(
    discussion: Discussion, reader: User, views: Collection[str], comments: Collection[str]
) -> Note | None:
    """Words those with these ids, as the export shows them to the reader. None if none is left."""
    poll = export.poll_for(discussion, reader, blind=False)
    said = [_view(each) for each in (poll["stances"] if poll else ()) if str(each["id"]) in views]
    said += [
        _comment(each)
        for each in export.comments_of(discussion)
        if str(each["id"]) in comments and each["text"]
    ]
    if not said:
        return None
    text = "\n\n".join(filter(None, [privacy.marking(discussion), *said]))
    return Note(f"team-{discussion.pk}.txt", "What the team said", text)


def exposures(request: HttpRequest, circle: Circle, thread: str) -> Iterator[str]:
    """Warns of each ticked note that the new discussion would show to someone who cannot read it.

    It names nobody, since that would tell who has yet to answer an anonymous poll.
    """
    user = person(request)
    if not (notes := ticked(request.POST)):
        return
    invited = InvitationForm(request.POST, prefix="team").asked(user)
    asked = set(names.matching(invited[: names.MOST_NAMES]).values())
    if not (circle := circle.joined_by(asked - {user})):
        return
    files = [note.name for note in notes]
    if background.OWN in files:
        yield "Your background is private, but everyone who can open this discussion will see it."
    ids = {found[1] for name in files if (found := FROM_A_DISCUSSION.fullmatch(name))}
    for discussion in access.visible(user).filter(pk__in=ids):
        if not circle.can_read(discussion, thread):
            yield (
                f"This will show what you attach from “{discussion}” to people who may not be able "
                "to read that discussion. Untick it or edit it, if they should not see it."
            )


def _view(view: shape.View) -> str:
    who, first = view["name"] or "a member of the team (anonymous)", view["first"]
    lines = [f"The view of {who}: {view['option']}, {view['confidence']}% sure.", view["reason"]]
    if first["option"] != view["option"]:
        lines.append(f"At first: {first['option']}, {first['confidence']}% sure.")
    return "\n".join(filter(None, lines))


def _comment(comment: shape.Comment) -> str:
    whose = f" from {comment['quoted']}" if comment["quoted"] else ""
    about = f", on “{comment['quote']}”{whose}" if comment["quote"] else ""
    return f"A comment by {comment['name']}{about}:\n{comment['text']}"
