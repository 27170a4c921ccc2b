import asyncio
import signal
from typing import Any

from django.conf import settings
from django.db import connections

from councillib.commands import CouncilCommand
from councillib.errors import CouncilError


class Command(CouncilCommand):
    help = "Run the portal's discussions without serving pages."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.COUNCIL_DATABASE_URL:
            raise CouncilError(
                "Workers share their work through PostgreSQL. Set COUNCIL_DATABASE_URL, or use "
                "`council serve` alone: it runs discussions itself."
            )
        connections.close_all()
        asyncio.run(self.work())

    async def work(self) -> None:
        from discussions.engine.jobs import engine

        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        async with engine.running():
            self.say("This worker is taking discussions. Ctrl-C stops it.")
            self.stdout.flush()
            await stopping.wait()
