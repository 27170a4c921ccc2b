"""Comments. Each function acts on a discussion that `access.find` returned."""

import re
from dataclasses import dataclass, field

from django.contrib.auth.models import Group, User

from audit.log import Action, record
from councillib import names
from councillib.errors import CouncilError
from councillib.text import printable
from decisions.changes import changing
from decisions.models import Comment, Notification
from decisions.notifications import causes
from discussions import access
from discussions.access import Permission
from discussions.errors import ForbiddenError, NotFoundError, WrongStateError
from discussions.evidence.citations import contains_quote
from discussions.models import Discussion, Turn

LONGEST_COMMENT = 10_000
LONGEST_QUOTE = 1_000
MOST_COMMENTS = 2_000
MOST_MENTIONS = 20
# The characters of a username. One that follows a letter is an e-mail address's.
MENTION = re.compile(r'(?<![\w@])@(group:"[^"\n]+"|(?:group:)?[\w.@+-]*\w)')


@dataclass(frozen=True)
class Posted:
    comment: Comment
    # Those who were mentioned and with whom it is shared, and the rest.
    mentioned: list[User]
    unreached: list[User]
    # The groups that were mentioned, and that have members with whom it is not shared.
    partly_reached: list[Group] = field(default_factory=list)


def post(
    discussion: Discussion,
    author: User,
    text: str,
    *,
    reply_to: int | None = None,
    quote: str = "",
    turn: int | None = None,
    request_key: str = "",
) -> Posted:
    """Adds a comment. A request that is sent again with its key adds nothing."""
    text, quote = printable("\n".join(text.splitlines())).strip(), printable(quote).strip()
    if not 0 < len(text) <= LONGEST_COMMENT:
        raise CouncilError(f"Write between 1 and {LONGEST_COMMENT:,} characters.")
    if len(quote) > LONGEST_QUOTE:
        raise CouncilError(f"Quote at most {LONGEST_QUOTE:,} characters.")
    with changing(discussion):
        rows = Comment.objects.filter(discussion=discussion)
        if request_key and (earlier := rows.filter(author=author, request_key=request_key).first()):
            if earlier.text != text:
                raise WrongStateError("This key was used for another comment. Use a new key.")
            return Posted(earlier, [], [])
        if rows.count() >= MOST_COMMENTS:
            raise WrongStateError(f"There are {MOST_COMMENTS:,} comments already. Ask a follow-up.")
        parent = _find(discussion, reply_to) if reply_to else None
        comment = Comment.objects.create(
            discussion=discussion,
            author=author,
            # A reply to a reply joins the same thread.
            parent_id=(parent.parent_id or parent.pk) if parent else None,
            turn=_quoted(discussion, quote, turn),
            quote=quote,
            text=text,
            request_key=request_key,
        )
        named = [each for each in _mentioned(text) if each != author]
        others = [each for each in names.people_among(named) if each != author]
        # Blindfolds are ignored, or this would tell who has yet to answer an earlier poll.
        readers = set(access.reached(discussion).values_list("pk", flat=True)) if others else set()
        reached = [each for each in others if each.pk in readers]
        causes.commented(comment, reached, parent)
    left_out = [
        each for each in named if any(one.pk not in readers for one in names.people_among([each]))
    ]
    return Posted(
        comment,
        reached,
        [each for each in left_out if isinstance(each, User)],
        [each for each in left_out if isinstance(each, Group)],
    )


def delete(discussion: Discussion, user: User, comment_id: int, *, admin: bool = False) -> None:
    """Erases a comment's words, for its author or the discussion's owner. Its replies stay."""
    with changing(discussion):
        comment = _find(discussion, comment_id)
        is_owner = access.may(user, Permission.DELETE, discussion, admin=admin)
        if not (is_owner or comment.author_id == user.pk):
            raise ForbiddenError("Only its author or the discussion's owner can delete a comment.")
        rows = Comment.objects.filter(discussion=discussion)
        rows.filter(pk=comment.pk).update(text="", quote="", turn=None, author=None)
        Notification.objects.filter(comment=comment).delete()
        record(user, Action.DELETION, f"discussion {discussion.pk}", f"Its comment {comment.pk}")
        # Twice, since a thread's last reply leaves its deleted opening with nothing to hold.
        for _ in range(2):
            rows.filter(text="", replies=None).delete()


def _mentioned(text: str) -> list[names.Named]:
    """Reads `@name` as the person of that name, or else the group. It gives nobody access."""
    words = list(dict.fromkeys(MENTION.findall(text)))[:MOST_MENTIONS]
    found = names.matching(words) | {
        name.removeprefix(names.PERSON): whom
        for name, whom in names.matching(names.PERSON + word for word in words).items()
    }
    return list(dict.fromkeys(found[word] for word in words if word in found))


def _find(discussion: Discussion, comment_id: int) -> Comment:
    if comment := Comment.objects.filter(discussion=discussion, pk=comment_id).first():
        return comment
    raise NotFoundError("That comment has been deleted, or belongs to another discussion.")


def _quoted(discussion: Discussion, quote: str, turn_id: int | None) -> Turn | None:
    """Finds whose words these are, so that nobody is credited with what they did not say."""
    turns = discussion.turns.filter(pk=turn_id) if turn_id else discussion.turns.all()
    found = (turn for turn in turns if quote in turn.text or contains_quote(turn.text, quote))
    return next(found, None) if quote else None
