from typing import Any

from django.core.management.base import CommandError, CommandParser

from councillib.commands import CouncilCommand, add_json_option, add_user_option
from councillib.owner import acting_user
from settings_app.backends.catalog import Backends
from settings_app.backends.checks import list_models


class Command(CouncilCommand):
    help = "List the models that each backend offers now."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("backend", nargs="?", metavar="BACKEND", help="ask only this one")
        add_user_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        backends = Backends(acting_user(options["user"]))
        only = options["backend"]
        if only:
            # Refuses an unknown or keyless backend as a wrong argument.
            backends.endpoint(only)
        listings = list_models(backends, [only] if only else backends.names())
        if only and listings[0].problem:
            raise CommandError(listings[0].problem)
        rows = [(listing.backend, model) for listing in listings for model in listing.models]
        if options["json"]:
            self.print_json([{"id": model, "backend": backend} for backend, model in rows])
        else:
            self.print_table(["BACKEND", "MODEL"], rows)
        for listing in listings:
            if listing.problem:
                self.warn(f"{listing.backend}: {listing.problem}")
