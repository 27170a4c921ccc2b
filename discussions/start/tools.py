"""The tool servers that a discussion may use, and who may direct them."""

from collections.abc import Sequence
from dataclasses import replace

from django.contrib.auth.models import User

from discussions import privacy
from discussions.errors import ForbiddenError
from discussions.models import Discussion, Seat
from discussions.start.options import Options
from tool_servers import services
from tool_servers.models import NONE, Server


def choices(user: User | None) -> list[tuple[str, str]]:
    return [(server.name, server.label) for server in Server.objects.usable_by(user)]


def settled(options: Options, outline: Discussion) -> Options:
    """Returns the options with each server once, or raises if the discussion may not use one."""
    names = list(dict.fromkeys(name.lower() for name in options.tools or ()))
    if not names or names == [NONE]:
        return replace(options, tools=None)
    # A quick question calls none, and only hands them on to later follow-ups.
    for server in [] if options.ask else services.named(outline.owner, names):
        privacy.check(outline, server.url, own=server.own, name=server.name)
    return replace(options, tools=tuple(names))


def check_may_direct(discussion: Discussion, user: User | None) -> None:
    """Refuses someone whose words could have councilors call a server that is closed to them.

    One with no tool on counts too, since a resume may find some.
    """
    if user == discussion.owner or not (names := discussion.options.tools):
        return
    theirs = Server.objects.open_to(user).values("pk")
    if Server.objects.filter(name__in=names).exclude(pk__in=theirs).exists():
        raise ForbiddenError(
            "This council can call a tool server that staff have not opened to you, so you cannot "
            "interject. Write a comment instead, or ask a follow-up of your own."
        )


def labels(options: Options) -> list[str]:
    """Names the servers that will see what councilors ask of them."""
    names = () if options.ask else options.tools or ()
    return [server.label for server in Server.objects.filter(name__in=names)]


def notices(seats: Sequence[Seat], options: Options, user: User | None) -> list[str]:
    """Says which councilors name a server that the person could have chosen, and did not."""
    wanting = [seat for seat in seats if seat.tool_servers and not options.ask]
    unused = {name for name, _ in choices(user)} - set(options.tools or ()) if wanting else set()
    return [
        f"{seat.name} names the tool server {name}, which this discussion does not use."
        for seat in wanting
        for name in seat.tool_servers
        if name in unused
    ]
