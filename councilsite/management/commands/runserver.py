import os
import threading
from typing import Any

from django.core.management.base import CommandParser
from django.utils import autoreload

from councillib.commands import WRONG_ARGUMENTS
from councillib.errors import CouncilError
from councilsite.management.commands import serve
from councilsite.schema import migrate_if_needed


def address_and_port(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    return "0.0.0.0" if host == "0" else host, serve.port_number(port)


class Command(serve.Command):
    help = "Run the portal, and restart it whenever Council's code changes."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("addrport", nargs="?", type=address_and_port, help="PORT or HOST:PORT")
        parser.add_argument("--noreload", action="store_true", help="do not watch the code")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        if options["addrport"]:
            host, port = options["addrport"][0] or host, options["addrport"][1]
        if options["noreload"]:
            self.serve(host, port)
            return
        try:
            autoreload.run_with_reloader(self.serve_in_thread, host, port)
        finally:
            if hasattr(self, "server"):
                self.server.stop_from_another_thread()
                self.thread.join()

    def serve(self, host: str, port: int) -> None:
        migrate_if_needed()
        super().serve(host, port)

    def serve_in_thread(self, host: str, port: int) -> None:
        self.thread = threading.current_thread()
        autoreload.raise_last_exception()
        try:
            self.serve(host, port)
        except CouncilError as error:
            self.warn(str(error))
            # The main thread is busy watching files, and an ordinary exit would end only this one.
            os._exit(WRONG_ARGUMENTS)
