"""Runs a discussion or an evaluation in a command's own process."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from councillib import tuning
from councillib.providers.gateway import Gateway, preload
from discussions import infographics
from discussions.engine.events import Sink
from discussions.engine.runner import Runner
from discussions.evaluation import run
from discussions.models import Discussion, Evaluation, Seat
from settings_app.backends.catalog import Backends


def load_sdks(seats: Iterable[Seat], backends: Backends) -> None:
    """Imports the seats' SDKs, so that no import holds up a stream that has begun."""
    names = {seat.backend for seat in seats if seat.backend}
    with tuning.loading_for_good():
        preload(backends.endpoint(name) for name in names)


def run_here(discussion: Discussion, sink: Sink) -> None:
    """Runs it until it ends or is interrupted, with all that was said stored."""
    _with_gateway(lambda gateway: Runner(gateway, on_server=False).run(discussion.pk, sink))


def evaluate_here(evaluation: Evaluation, progress: run.Progress) -> None:
    _with_gateway(lambda gateway: run.run(evaluation.pk, gateway, progress))


def draw_here(discussion: Discussion) -> bool:
    """Orders and draws its pictures, and says whether every one was made."""
    _give_up_drawings(discussion)
    ids = [row.pk for row in infographics.order(discussion)]
    _with_gateway(lambda gateway: asyncio.gather(*(infographics.draw(pk, gateway) for pk in ids)))
    _give_up_drawings(discussion)
    return not discussion.infographics.filter(pk__in=ids).exclude(error="").exists()


def _give_up_drawings(discussion: Discussion) -> None:
    """Fails what a kill or Ctrl-C cut short, since there may be no server to finish it."""
    for pk in infographics.pending().filter(discussion=discussion).values_list("pk", flat=True):
        infographics.give_up(pk)


def _with_gateway(work: Callable[[Gateway], Awaitable[object]]) -> None:
    async def main() -> None:
        _interrupt_on_termination()
        async with Gateway() as gateway:
            await work(gateway)

    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(main())


def _interrupt_on_termination() -> None:
    """Makes `kill` and a closed terminal do what Ctrl-C does, except under `nohup`."""
    task, loop = asyncio.current_task(), asyncio.get_running_loop()
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if task and number and signal.getsignal(number) != signal.SIG_IGN:
            with suppress(NotImplementedError):  # Windows
                # Only once: a closing terminal sends several, and the run must still be stored.
                loop.add_signal_handler(number, lambda: task.cancelling() or task.cancel())
