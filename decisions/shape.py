"""The team's keys of the JSON export, which are also what its pages show."""

from typing import Literal, NotRequired

# On Python 3.11 pydantic, which describes these for the API, reads only this TypedDict.
from typing_extensions import TypedDict


class FirstView(TypedDict):
    option: str
    confidence: int
    reason: str
    # Given before the person could see any other view. None in an anonymous poll.
    blind: bool | None


class View(TypedDict):
    id: str
    # None in an anonymous poll.
    user: str | None
    name: str | None
    yours: bool
    option: str
    confidence: int
    reason: str
    first: FirstView


class Invited(TypedDict):
    user: str
    name: str
    # None in an anonymous poll, but for the reader's own.
    state: Literal["waiting", "answered", "declined"] | None


class Poll(TypedDict):
    options: list[str]
    anonymous: bool
    open: bool
    # The outcome is known, so the views can no longer change.
    settled: bool
    invited: int
    answered: int
    people: list[Invited]
    stances: list[View]


class Comment(TypedDict):
    id: int
    replyTo: int | None
    # These two are None, and the text is empty, for a deleted comment that has replies.
    user: str | None
    name: str | None
    text: str
    quote: str
    # The turn in which the quotation was found, and its speaker.
    turn: int | None
    quoted: str | None
    createdAt: str


class Recorded(TypedDict):
    option: str
    reason: str
    decidedBy: str
    expected: str
    likelihood: int | None
    reviewOn: str | None
    # None until an outcome is recorded.
    outcome: str | None
    # None too if nobody can tell.
    rightOption: str | None


class Revision(Recorded):
    version: int
    user: str | None
    name: str | None
    createdAt: str


class ListedDecision(Recorded):
    # The discussion's.
    id: str
    title: str
    due: bool
    version: int
    recordedBy: str | None
    recordedAt: str
    reviewedAt: str | None
    # Only for a local-only discussion.
    marking: NotRequired[str]


class Decision(ListedDecision):
    # Oldest first. The last is the decision as it stands.
    history: list[Revision]


class TeamKeys(TypedDict):
    poll: Poll | None
    comments: list[Comment]
    decision: Decision | None
