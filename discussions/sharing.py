"""Who besides its owner will see a discussion that is about to start."""

from collections.abc import Set
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.utils.text import get_text_list

from discussions.models import Blindfold, Discussion
from discussions.start.options import Options

NAMES_SHOWN = 6


@dataclass(frozen=True)
class Circle:
    usernames: frozenset[str] = frozenset()
    is_whole_site: bool = False

    def __bool__(self) -> bool:
        return self.is_whole_site or bool(self.usernames)

    def __str__(self) -> str:
        if self.is_whole_site:
            return "everyone on this site"
        names = sorted(self.usernames, key=str.casefold)
        if len(names) > NAMES_SHOWN + 1:
            names[NAMES_SHOWN:] = [f"{len(names) - NAMES_SHOWN} others"]
        return str(get_text_list(list(names), "and"))

    def joined_by(self, usernames: Set[str]) -> "Circle":
        return Circle(self.usernames | usernames, self.is_whole_site)

    def can_read(self, discussion: Discussion, own_thread: str) -> bool:
        """Says whether they all surely can. Within its own thread, a blindfold hides both."""
        worn = Blindfold.objects.filter(discussion__thread=discussion.thread)
        if discussion.thread != own_thread and worn.exists():
            return False
        readers = circle_of(discussion).joined_by({str(discussion.owner)})
        return readers.is_whole_site or (
            not self.is_whole_site and self.usernames <= readers.usernames
        )


def circle_of(discussion: Discussion) -> Circle:
    shares = discussion.shares.filter(user__is_active=True)
    usernames = frozenset(shares.values_list("user__username", flat=True))
    return Circle(usernames, bool(discussion.site_access))


def is_kept(parent: Discussion, user: User | None, options: Options) -> bool:
    """Says whether this person's follow-up is shared as the discussion before it is."""
    return parent.owner == user and not options.private


def inherited(parent: Discussion | None, user: User | None, options: Options) -> Circle:
    return circle_of(parent) if parent and is_kept(parent, user, options) else Circle()
