"""Runs one discussion in a command's own process."""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from councillib.providers.gateway import Gateway, preload
from discussions import infographics
from discussions.engine.events import Sink
from discussions.engine.runner import Runner
from discussions.models import Discussion, Seat
from settings_app.backends.catalog import Backends


def load_sdks(seats: Iterable[Seat], backends: Backends) -> None:
    """Before the first call, so that no import holds up a stream that has begun."""
    names = {seat.backend for seat in seats if seat.backend}
    # An SDK makes a great many objects and no garbage.
    gc.disable()
    try:
        preload(backends.endpoint(name) for name in names)
    finally:
        gc.freeze()
        gc.enable()


def run_here(discussion: Discussion, sink: Sink) -> None:
    """Returns when it ends or is interrupted, with all that was said stored."""
    _with_gateway(lambda gateway: Runner(gateway, on_server=False).run(discussion.pk, sink))


def draw_here(discussion: Discussion) -> bool:
    """Whether every picture was made."""
    ids = [row.pk for row in infographics.order(discussion)]
    _with_gateway(lambda gateway: asyncio.gather(*(infographics.draw(pk, gateway) for pk in ids)))
    return not discussion.infographics.filter(pk__in=ids).exclude(error="").exists()


def _with_gateway(work: Callable[[Gateway], Awaitable[object]]) -> None:
    async def main() -> None:
        _interrupt_on_termination()
        async with Gateway() as gateway:
            await work(gateway)

    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(main())


def _interrupt_on_termination() -> None:
    """`kill` and a closed terminal do what Ctrl-C does. Under `nohup` a hang-up stays ignored."""
    task, loop = asyncio.current_task(), asyncio.get_running_loop()
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if task and number and signal.getsignal(number) != signal.SIG_IGN:
            with suppress(NotImplementedError):  # Windows
                # Only once: a closing terminal sends several, and the run must still be stored.
                loop.add_signal_handler(number, lambda: task.cancelling() or task.cancel())
