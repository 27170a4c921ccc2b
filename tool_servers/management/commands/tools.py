import getpass
import shlex
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from django.contrib.auth.models import Group, User
from django.core.management.base import CommandParser
from django.db.models import QuerySet
from django.utils.text import Truncator

from councillib.commands import CouncilCommand, add_json_option
from councillib.errors import CouncilError
from councillib.text import printable
from tool_servers import services
from tool_servers.forms import ServerForm
from tool_servers.models import Server, Who

SECRET_HELP = (
    "a header for a URL, or a variable for a command; repeatable. Its value is asked for, or is "
    "the next line of standard input"
)


class Command(CouncilCommand):
    help = "Connect MCP servers, and choose which of their tools councilors may use."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)

        def action(name: str, help: str) -> ArgumentParser:
            each: ArgumentParser = actions.add_parser(name, help=help)
            each.add_argument("name", help="the server's name")
            return each

        listing = actions.add_parser("list", help="list the servers and their tools")
        listing.add_argument("name", nargs="?", help="only this server, with whole descriptions")
        add_json_option(listing)
        _add_settings(action("add", "connect a server and list its tools, which start off"))
        change = action("change", "change a server. A new address loses its secrets and tools")
        _add_settings(change)
        change.add_argument("--forget-secrets", action="store_true", help="remove its secrets")
        for name, help in (("enable", "turn read-only tools on"), ("disable", "turn tools off")):
            switch = action(name, help)
            switch.add_argument("tools", nargs="*", metavar="TOOL", help="as `list` shows them")
            switch.add_argument("--all", action="store_true", help="every tool that may be used")
        action("refresh", "ask a server for its tools again")
        action("remove", "remove a server, with its secrets")

    def handle(self, *args: Any, action: str, name: str | None, **options: Any) -> None:
        if action == "list":
            self.show(name, as_json=options["json"])
        elif action == "add":
            self.save(Server(name=printable(name or "")), options)
        elif action == "change":
            self.save(_find(name), options)
        elif action == "refresh":
            self.refresh(_find(name))
        elif action == "remove":
            services.remove(_find(name))
            self.say(f"Removed {name}. Results that discussions hold are kept.")
        else:
            self.switch(_find(name), options, on=action == "enable")

    def show(self, name: str | None, *, as_json: bool = False, briefly: bool = False) -> None:
        servers = [_find(name)] if name else list(Server.objects.all())
        if as_json:
            self.print_json([_described(server) for server in servers])
            return
        if not servers:
            self.say("No server is connected. `council tools add --help` says how to add one.")
        for server in servers:
            chosen = [*server.people.all(), *server.groups.all()] * (server.who == Who.CHOSEN)
            whom = ", ".join(map(str, chosen)) or server.who
            self.say(f"{server}: {server.url or shlex.join(server.command)} (for {whom})")
            if server.problem:
                self.warn(server.problem)
            longest = 2_000 if name and not briefly else 60
            rows = [
                (tool, tool.state, Truncator(tool.problem or tool.description).chars(longest))
                for tool in server.tools.all()
            ]
            if rows:
                self.print_table(["TOOL", "STATE", "DESCRIPTION"], rows)
            self.say()

    def save(self, server: Server, options: dict[str, Any]) -> None:
        data: dict[str, Any] = dict(ServerForm(instance=server).initial)
        data["command"] = shlex.join(server.command)
        if options["url"] is not None or options["command"] is not None:
            data |= {"url": options["url"], "command": options["command"], "own": False}
        if options["people"] is not None or options["groups"] is not None:
            data["who"] = Who.CHOSEN
        for key, rows, field in (
            ("people", User.objects.all(), "username"),
            ("groups", Group.objects.all(), "name"),
        ):
            given = data[key] if options[key] is None else _rows(rows, field, options[key])
            data[key] = [row.pk for row in given]
        data |= {
            k: v
            for k in ("briefing", "who", "own", "forget_secrets")
            if (v := options.get(k)) is not None
        }
        sign = ": " if data["url"] else "="
        data["secrets"] = "\n".join(f"{n}{sign}{self._secret(n)}" for n in options["secret"])
        form = ServerForm(data, instance=server, may_run_commands=True)
        if not form.is_valid():
            raise CouncilError(" ".join(str(each[0]) for each in form.errors.values()))
        form.store()
        self.say(f"Saved {server}.")
        if form.needs_listing:
            self.refresh(server)

    def refresh(self, server: Server) -> None:
        said = services.refresh(server)
        if server.problem:
            raise CouncilError(f"{said}\nChange it, or try `council tools refresh {server}`.")
        self.show(server.name, briefly=True)
        self.say(f"{said} Turn some on with `council tools enable {server} TOOL…`.")

    def switch(self, server: Server, options: dict[str, Any], *, on: bool) -> None:
        if bool(options["tools"]) == options["all"]:
            raise CouncilError("Name some tools, or give --all.")
        tools = _rows(server.tools.all(), "name", options["tools"])
        services.switch(server, tools or list(server.tools.filter(problem="")), on=on)
        if names := ", ".join(tool.name for tool in server.tools.filter(enabled=True)):
            self.say(f"On: {names}. A discussion gets them with `--tools {server}`.")
        else:
            self.say(f"No tool of {server} is on.")

    def _secret(self, name: str) -> str:
        """It is never an argument, which a shell's history and other people's `ps` would show."""
        value = getpass.getpass(f"{name}: ") if self.has_terminal() else sys.stdin.readline()
        if not value.strip():
            raise CouncilError(f"No value came for {name}. Type it, or pipe it in as one line.")
        return value.strip()


def _add_settings(parser: ArgumentParser) -> None:
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--url", help="of a server that speaks streamable HTTP")
    place.add_argument("--command", help="a program and its arguments, in quotes, with full paths")
    add = parser.add_argument
    add("--secret", action="append", default=[], metavar="NAME", help=SECRET_HELP)
    add("--briefing", metavar="TEXT", help="what councilors are told, such as a repository's path")
    add("--who", choices=Who.values, help="who may use it; staff at first")
    add("--people", nargs="*", metavar="USER", help="the chosen people")
    add("--groups", nargs="*", metavar="GROUP", help="the chosen groups")
    add("--own", action=BooleanOptionalAction, help="let local-only discussions use this command")


def _find(name: str | None) -> Server:
    if server := Server.objects.filter(name=printable(name or "")).first():
        return server
    raise CouncilError(f"There is no server called {name!r}. `council tools list` shows them.")


def _rows(rows: QuerySet[Any], field: str, names: list[str]) -> list[Any]:
    matching = rows.filter(**{f"{field}__in": list(map(printable, names))})
    found = {getattr(row, field): row for row in matching}
    for name in names:
        if name not in found:
            kind = rows.model._meta.verbose_name
            raise CouncilError(f"There is no {kind} called {name!r}. Check the spelling.")
    return list(found.values())


def _described(server: Server) -> dict[str, Any]:
    return {
        **{
            key: getattr(server, key) for key in ("name", "url", "command", "own", "who", "problem")
        },
        "briefing": server.briefing,
        "secrets": server.secret_names,
        "people": [str(each) for each in server.people.all()],
        "groups": [str(each) for each in server.groups.all()],
        "tools": [
            {key: getattr(tool, key) for key in ("name", "state", "description", "problem")}
            | {"parameters": tool.parameters}
            for tool in server.tools.all()
        ],
    }
