"""Listing a server's tools, turning them on and off, and finding the servers that people name."""

import asyncio
import json
from collections.abc import Collection, Sequence

from django.contrib.auth.models import User
from django.db import transaction

from audit.log import Action, record
from councillib.db import release_connection
from councillib.errors import CouncilError
from councillib.text import printable
from tool_servers.client.contract import Listed, ServerError
from tool_servers.models import NONE, Server, Tool

# In one discussion. OpenAI takes 128, and Council has some of its own.
MOST_OFFERED = 100


def refresh(server: Server) -> str:
    """Asks the server for its tools, and says what it has. A failure is kept as its `problem`."""
    from tool_servers.client.connection import list_once

    try:
        address = server.address()
        release_connection()
        listed = asyncio.run(list_once(address))
    except CouncilError as error:
        detail = error.detail if isinstance(error, ServerError) else ""
        server.problem = f"{error} {detail and f'Its last words: {detail}'}".strip()
        Server.objects.filter(pk=server.pk).update(problem=server.problem)
        return f"The tools of {server} could not be listed. {server.problem}"
    take_listing(server, listed)
    usable, on = sum(not each.problem for each in listed), server.tools.filter(enabled=True).count()
    return f"Tools of {server}: {len(listed)} listed, {usable} usable, {on} on."


@transaction.atomic
def take_listing(server: Server, listed: Sequence[Listed]) -> None:
    """Stores what the server lists. A tool that is new, or has changed in any way, is off."""
    now = Server.objects.select_for_update().filter(pk=server.pk).first()
    if now is None or now.place != server.place:
        return
    server.problem = ""
    Server.objects.filter(pk=server.pk).update(problem="")
    known = {tool.name: tool for tool in now.tools.all()}
    for each in listed:
        tool = known.pop(each.name, None) or Tool(server=now, name=each.name)
        if (tool.digest, tool.problem) != (each.digest, each.problem):
            if tool.enabled:
                note(server, f"{tool} is off, because the server changed it")
            tool.enabled, tool.changed = False, tool.enabled or tool.changed
            tool.description, tool.schema = each.description, json.dumps(each.parameters)
            tool.digest, tool.problem = each.digest, each.problem
            tool.save()
    now.tools.filter(name__in=known).delete()


@transaction.atomic
def switch(server: Server, tools: Collection[Tool], *, on: bool) -> None:
    for tool in tools:
        if on and tool.problem:
            raise CouncilError(f"{tool} cannot be turned on. {tool.problem}")
    rows = server.tools.filter(enabled=not on)
    # By digest, so that a change since it was read is not taken as approved.
    done = [
        tool.name
        for tool in tools
        if rows.filter(pk=tool.pk, digest=tool.digest).update(enabled=on, changed=False)
    ]
    if done:
        note(server, f"turned {'on' if on else 'off'} {', '.join(done)}")


@transaction.atomic
def remove(server: Server) -> None:
    replace_secrets(server, {})
    note(server, "removed")
    server.delete()


def replace_secrets(server: Server, secrets: dict[str, str]) -> None:
    """Sets them, and names them in the audit log. The caller saves, in the same transaction."""
    if names := ", ".join(secrets or server.secret_names):
        verb = "Saved" if secrets else "Removed"
        record(None, Action.KEY, f"tool server {server}", f"{verb} {names}")
    server.set_secrets(secrets)


def note(server: Server, what: str) -> None:
    record(None, Action.SETTINGS, f"tool server {server}", what)


def named(user: User | None, names: Sequence[str]) -> list[Server]:
    """Returns the servers, or raises if the person may not use one. It reveals no other's name."""
    usable = {server.name: server for server in Server.objects.usable_by(user)}
    for name in names:
        if name not in usable:
            remedy = f"Use {', '.join(usable)}," if usable else "Ask staff to connect one,"
            raise CouncilError(
                f"You may use no tool server called {printable(name)[:40]!r}, or none of its "
                f"tools is on. {remedy} or give `{NONE}`."
            )
    if Tool.objects.filter(server__name__in=names, enabled=True).count() > MOST_OFFERED:
        raise CouncilError(
            f"A discussion can have {MOST_OFFERED} tools, and those servers have more turned on. "
            "Choose fewer servers, or ask staff to turn some tools off."
        )
    return [usable[name] for name in dict.fromkeys(names)]
