import logging
from argparse import ArgumentTypeError
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connections

from councillib.commands import CouncilCommand
from councillib.errors import CouncilError
from councillib.http import bracketed
from councilsite import __version__
from councilsite.accounts.links import setup_path
from councilsite.home import SERVER_LOCK_FILE

EVERY_ADDRESS = {"0.0.0.0", "::"}


def port_number(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise ArgumentTypeError(f"{text!r} is not a port number from 0 to 65535")
    return int(text)


class Command(CouncilCommand):
    help = "Run the portal and the API."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--host", default="127.0.0.1", help="address to listen on (default: 127.0.0.1)"
        )
        parser.add_argument(
            "--port",
            type=port_number,
            default=8000,
            help="port; 0 for any free one (default: 8000)",
        )

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        self.serve(host, port)

    def serve(self, host: str, port: int) -> None:
        host = host.strip("[]") or "0.0.0.0"
        with _only_server():
            # Daphne takes a third of a second to import, which `council --help` need not pay.
            from councilsite.asgi import application
            from councilsite.server import SiteServer

            logging.captureWarnings(True)
            if host not in EVERY_ADDRESS:
                settings.ALLOWED_HOSTS.append(bracketed(host))
            # This imports every view, which the first visitor would otherwise wait for.
            self.check()
            lifespan = partial(self.lifespan, host, setup_path())
            connections.close_all()
            self.server = SiteServer(application, host, port, lifespan)
            self.server.serve()

    @asynccontextmanager
    async def lifespan(self, host: str, setup: str | None, port: int) -> AsyncIterator[None]:
        """Whatever runs beside the site starts before the `yield` and stops after it.

        It runs on Daphne's event loop. Requests wait for the start, and the exit for the stop.
        """
        from discussions.engine.jobs import engine

        async with engine.running():
            self.announce(host, port, setup)
            yield

    def announce(self, host: str, port: int, setup: str | None) -> None:
        local = f"http://{'localhost' if host in EVERY_ADDRESS else bracketed(host)}:{port}"
        address = settings.COUNCIL_URL or local
        self.say(f"Council {__version__} is running at {address}/")
        if address != local:
            self.say(f"Listening on {bracketed(host)}:{port}.")
        self.say(f"Its data and log are in {settings.COUNCIL_HOME}. Ctrl-C stops it.")
        if setup:
            self.say(
                f"\nCreate the owner's account with this one-time link:\n\n  {address}{setup}\n"
            )
        self.stdout.flush()
        if host in EVERY_ADDRESS and not settings.COUNCIL_URL:
            self.warn(
                "Council answers to localhost only. For other computers, set COUNCIL_URL to the "
                f"address that they will use, such as http://council.example.com:{port}."
            )


@contextmanager
def _only_server() -> Iterator[None]:
    """Servers share work through PostgreSQL. On SQLite, two would not hear each other."""
    if settings.COUNCIL_DATABASE_URL:
        yield
        return
    from filelock import FileLock, Timeout

    try:
        held = FileLock(settings.COUNCIL_HOME / SERVER_LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise CouncilError(
            f"Council is already serving {settings.COUNCIL_HOME}. Stop that server first, or give "
            "this one its own COUNCIL_HOME. Several servers need PostgreSQL (COUNCIL_DATABASE_URL)."
        ) from None
    with held:
        yield
