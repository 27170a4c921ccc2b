"""One discussion's loop: start every step that is due, store what comes back, and ask again."""

import asyncio
import logging
from contextlib import suppress

from django.db import Error as DatabaseError

from billing.ledger import DEACTIVATED, LimitReachedError
from councillib.db import StorageError, in_database, persistently
from councillib.errors import CouncilError
from councillib.providers.gateway import Gateway
from discussions import replies
from discussions.engine.events import Sink, TurnEnded, TurnStarted
from discussions.engine.leases import LeaseLostError, Requests
from discussions.engine.open_turn import OpenTurn
from discussions.engine.pause import wait_for_reply
from discussions.engine.request import RequestBuilder
from discussions.engine.store import Store
from discussions.engine.turn import TurnRunner
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Status

logger = logging.getLogger(__name__)

INTERNAL_ERROR = "An internal error ended this. See council.log in the home folder."
SKIPPED = "The council went on without this councilor. Retry the turn to hear them."


class Run:
    def __init__(self, store: Store, gateway: Gateway, sink: Sink) -> None:
        self._store, self._gateway, self._sink = store, gateway, sink
        self._builder = RequestBuilder(store, gateway)
        self._open: dict[asyncio.Task[None], OpenTurn] = {}
        self._skipped: frozenset[int] = frozenset()
        self._halt: str | None = None

    async def to_the_end(self) -> Status:
        try:
            while (status := await self._advance()) is None:
                await asyncio.wait(self._open, return_when=asyncio.FIRST_COMPLETED)
        except BaseException:
            self.obey(Requests(stop=True))
            await asyncio.gather(*self._open, return_exceptions=True)
            # One at a time, so that a turn which cannot be stored costs no other.
            for open_turn in self._ended():
                with suppress(LeaseLostError, DatabaseError):
                    await in_database(self._store.save, open_turn)
            raise
        finally:
            await self._builder.close()
        return status

    def obey(self, requests: Requests) -> None:
        if requests.deactivated:
            self._halt = DEACTIVATED
        newly_skipped = set(requests.skipped_seats) - self._skipped
        self._skipped |= newly_skipped
        for task, each in self._open.items():
            spared = self._store.is_wanted(each.turn) or not each.step.kind.is_deliberation
            # A summary on a skipped seat's model starts again, on another's.
            skipped = each.step.voice in newly_skipped or self._is_skipped(each)
            cut = requests.stop or requests.deactivated or skipped
            if (cut or (requests.wrap_up and not spared)) and not task.cancelling():
                task.cancel()

    def new_text(self) -> list[tuple[int, str]]:
        changed = [each for each in self._open.values() if each.turn.text != each.checkpointed]
        for each in changed:
            each.checkpointed = each.turn.text
        return [(each.turn.pk, each.checkpointed) for each in changed]

    async def _advance(self) -> Status | None:
        ended = self._ended()
        advance = await persistently(
            self._store.advance, ended, still_open=len(ended) < len(self._open), halt=self._halt
        )
        self._open = {task: each for task, each in self._open.items() if each not in ended}
        for turn in (*(each.turn for each in ended), *advance.interjections):
            self._sink(TurnEnded(turn))
        for each in advance.started:
            self._sink(TurnStarted(each.turn))
            self._open[asyncio.create_task(self._speak(each))] = each
        self.obey(advance.requests)
        return advance.status

    def _ended(self) -> list[OpenTurn]:
        ended = [each for task, each in self._open.items() if task.done()]
        for each in ended:
            if each.status == TurnStatus.RUNNING and self._is_skipped(each):
                each.end(TurnStatus.FAILED, SKIPPED)
            elif each.status == TurnStatus.RUNNING:
                each.end(TurnStatus.STOPPED)
        return ended

    def _is_skipped(self, open_turn: OpenTurn) -> bool:
        return open_turn.step.kind.is_deliberation and open_turn.step.voice in self._skipped

    async def _speak(self, open_turn: OpenTurn) -> None:
        turn = open_turn.turn
        try:
            if turn.kind == Kind.ANSWERS:
                turn.data = await wait_for_reply(self._store.lease)
                turn.text = replies.as_text(open_turn.transcript.turns[Kind.FRAME].data, turn.data)
            else:
                await TurnRunner(open_turn, self._builder, self._store, self._gateway).run()
            open_turn.end(TurnStatus.COMPLETE)
        except (LimitReachedError, StorageError) as error:
            self._halt = str(error)
        except LeaseLostError:
            self._halt = ""
        except CouncilError as error:
            logger.error("%s failed in discussion %s", turn.key, turn.discussion_id, exc_info=error)
            open_turn.end(TurnStatus.FAILED, str(error))
        except Exception:
            logger.exception("%s broke in discussion %s", turn.key, turn.discussion_id)
            open_turn.end(TurnStatus.FAILED, INTERNAL_ERROR)
