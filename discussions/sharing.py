"""Who besides its owner will see a discussion that is about to start."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import Group, User
from django.utils.text import get_text_list

from councillib.names import Named
from discussions import access
from discussions.models import Blindfold, Discussion
from discussions.start.options import Options

NAMES_SHOWN = 6


@dataclass(frozen=True)
class Circle:
    named: frozenset[Named] = frozenset()
    is_whole_site: bool = False

    def __bool__(self) -> bool:
        return self.is_whole_site or bool(self.named)

    def __str__(self) -> str:
        if self.is_whole_site:
            return "everyone on this site"
        names = sorted(map(str, self.named - self.groups), key=str.casefold)
        if len(names) > NAMES_SHOWN + 1:
            names[NAMES_SHOWN:] = [f"{len(names) - NAMES_SHOWN} others"]
        groups = sorted((f"the group {group}" for group in self.groups), key=str.casefold)
        return str(get_text_list([*groups, *names], "and"))

    @property
    def groups(self) -> set[Group]:
        return {each for each in self.named if isinstance(each, Group)}

    def joined_by(self, named: Iterable[Named]) -> "Circle":
        return Circle(self.named.union(named), self.is_whole_site)

    def can_read(self, discussion: Discussion, own_thread: str) -> bool:
        """Says whether they all surely can. Within its own thread, a blindfold hides both."""
        worn = Blindfold.objects.filter(discussion__thread=discussion.thread)
        if discussion.thread != own_thread and worn.exists():
            return False
        if discussion.site_access or self.is_whole_site:
            return bool(discussion.site_access)
        people = [each.pk for each in self.named - self.groups]
        readers = access.reached(discussion).filter(pk__in=people)
        # Anyone may join a group later, so its present members prove nothing.
        return self.groups <= circle_of(discussion).groups and readers.count() == len(people)


def circle_of(discussion: Discussion) -> Circle:
    shares = discussion.shares.exclude(user__is_active=False).select_related("user", "group")
    named = frozenset(whom for share in shares if (whom := share.user or share.group))
    return Circle(named, bool(discussion.site_access))


def is_kept(parent: Discussion, user: User | None, options: Options) -> bool:
    """Says whether this person's follow-up is shared as the discussion before it is."""
    return parent.owner == user and not options.private


def inherited(parent: Discussion | None, user: User | None, options: Options) -> Circle:
    return circle_of(parent) if parent and is_kept(parent, user, options) else Circle()
