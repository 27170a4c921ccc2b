from typing import Any

from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_user_option
from councillib.owner import acting_user


class Command(CouncilCommand):
    help = "Serve the council to a coding agent, over MCP on standard input and output."

    def add_arguments(self, parser: CommandParser) -> None:
        add_user_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if server := self.team_server(options):
            from councilsite.mcp.relay import Relay

            Relay(server).run()
            return
        # A mistyped name is refused now, and not in every call.
        acting_user(options["user"])
        from councilsite.mcp.detached import launch
        from councilsite.mcp.launcher import ThisComputer
        from councilsite.mcp.server import CouncilServer

        CouncilServer(ThisComputer(options["user"], launch)).run()
