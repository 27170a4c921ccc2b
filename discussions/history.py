"""Listing and searching discussions, for the portal, the admin, the command, the API and MCP."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import QuerySet

# On Python 3.11 pydantic, which describes an entry for the API and MCP, reads only this TypedDict.
from typing_extensions import TypedDict

from councillib.text import printable
from discussions import access
from discussions.access import Permission
from discussions.models import Discussion
from discussions.search import fulltext

Whose = Literal["", "mine", "shared"]


class Entry(TypedDict):
    """A listed discussion.

    `title` is the start of the topic until one is written. `yours` is false for one that is shared
    with you. In a search, `snippet` is the passage that matched best, and `snippetBy` who said it.
    """

    id: str
    title: str
    topic: str
    mode: str
    rounds: int
    status: str
    startedAt: datetime
    completedAt: datetime | None
    continuedFrom: str | None
    yours: bool
    snippet: str | None
    snippetBy: str | None


@dataclass(frozen=True)
class Page:
    discussions: list[Discussion]
    has_more: bool
    words: str

    def hits(self) -> list[fulltext.Hit]:
        """Returns each with its best passage or, outside a search, the start of its topic."""
        return fulltext.hits(self.discussions, self.words)

    def entries(self, reader: User | None) -> list[Entry]:
        snippets = {hit.discussion: hit.snippet for hit in self.hits()} if self.words else {}
        return [_entry(each, reader, snippets.get(each)) for each in self.discussions]


def find(
    user: User | None, words: str = "", *, whose: Whose = "", mode: str = "", status: str = ""
) -> QuerySet[Discussion]:
    """Returns those that the person may read and that match, newest first."""
    # Whether a word finds a discussion would itself tell of what was said.
    rows = access.visible(user, Permission.READ if words.strip() else Permission.SEE_QUESTION)
    if whose:
        rows = rows.filter(owner=user) if whose == "mine" else rows.exclude(owner=user)
    filters = {name: value for name, value in {"mode": mode, "status": status}.items() if value}
    return search(rows.filter(**filters), words).order_by("-created_at", "pk")


def search(rows: QuerySet[Discussion], words: str) -> QuerySet[Discussion]:
    """Narrows the rows to the one with this id, or else to those that hold every word."""
    rows, words = rows.defer("imported", "notices"), printable(words).strip()
    if not words:
        return rows
    by_id = rows.filter(pk=words)
    return by_id if by_id.exists() else fulltext.matching(rows, words)


def page(found: QuerySet[Discussion], words: str, limit: int, offset: int = 0) -> Page:
    """Reads one row more than the limit, which shows whether there are more without counting."""
    rows = list(found[offset : offset + limit + 1])
    return Page(rows[:limit], len(rows) > limit, words.strip())


def _entry(discussion: Discussion, reader: User | None, snippet: fulltext.Snippet | None) -> Entry:
    return Entry(
        id=discussion.pk,
        title=str(discussion),
        topic=discussion.topic,
        mode=discussion.mode,
        rounds=discussion.rounds,
        status=discussion.status,
        startedAt=discussion.created_at,
        completedAt=discussion.completed_at,
        continuedFrom=discussion.parent_id,
        yours=discussion.owner_id == (reader.pk if reader else None),
        snippet=snippet.text if snippet else None,
        snippetBy=(snippet.speaker or None) if snippet else None,
    )
