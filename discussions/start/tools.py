"""The tool servers that a new discussion may use."""

from collections.abc import Sequence
from dataclasses import replace

from django.contrib.auth.models import User

from discussions import privacy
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
