"""Who besides its owner will see a discussion that is about to start."""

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

    def outside(self, discussion: Discussion) -> "Circle":
        """Returns those of them who cannot read that discussion, or have yet to give a view."""
        readers = circle_of(discussion)
        if self.is_whole_site and not readers.is_whole_site:
            return self
        worn = Blindfold.objects.filter(
            discussion__thread=discussion.thread, discussion__created_at__lte=discussion.created_at
        )
        blind = frozenset(worn.values_list("user__username", flat=True))
        if readers.is_whole_site:
            return Circle(blind if self.is_whole_site else blind & self.usernames)
        owner = {discussion.owner.username} if discussion.owner else set()
        return Circle(self.usernames - ((readers.usernames | owner) - blind))


def circle_of(discussion: Discussion) -> Circle:
    shares = discussion.shares.filter(user__is_active=True)
    usernames = frozenset(shares.values_list("user__username", flat=True))
    return Circle(usernames, bool(discussion.site_access))


def is_kept(parent: Discussion, user: User | None, options: Options) -> bool:
    """Says whether this person's follow-up is shared as the discussion before it is."""
    return parent.owner == user and not options.private


def inherited(parent: Discussion | None, user: User | None, options: Options) -> Circle:
    return circle_of(parent) if parent and is_kept(parent, user, options) else Circle()
