"""Asks an evaluation's unfinished questions, all arms of one question together."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from django.db import Error as DatabaseError
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from billing.ledger import LimitReachedError
from councillib.db import StorageError, brief_transaction, in_database, persistently
from councillib.errors import CouncilError
from councillib.providers.gateway import Gateway
from councillib.providers.policy import Policy
from discussions import services
from discussions.engine.leases import LeaseLostError
from discussions.engine.run import INTERNAL_ERROR
from discussions.engine.runner import BEAT_SECONDS, Runner
from discussions.engine.turn import ASKING_AGAIN_FAILED
from discussions.evaluation.alone import Alone
from discussions.evaluation.arms import council_answers, single_models
from discussions.evaluation.services import seats_of
from discussions.formats.values import TurnStatus
from discussions.models import ArmAnswer, Discussion, Evaluation, Question, Status, Turn
from settings_app.backends.catalog import Backends

logger = logging.getLogger(__name__)

QUESTIONS_AT_ONCE = 4
MOST_FAILURES_IN_A_ROW = 3

# Told of each question that has finished or failed, on the database's thread.
Progress = Callable[[Question], None]


class HaltError(CouncilError):
    """Ends the whole evaluation, where another error ends one question."""


@dataclass(frozen=True)
class _Lease:
    evaluation_id: str
    token: str

    @property
    def row(self) -> QuerySet[Evaluation]:
        return Evaluation.objects.filter(pk=self.evaluation_id, lease=self.token)

    def take(self) -> bool:
        this = Evaluation.objects.filter(pk=self.evaluation_id, status=Evaluation.Status.RUNNING)
        free = this.filter(Q(lease="") | Q(pk__in=this.unattended()))
        return bool(free.update(lease=self.token, heartbeat_at=Now()))

    def renew(self) -> bool:
        return bool(self.row.update(heartbeat_at=Now()))

    def release(self, status: Evaluation.Status, reason: str = "") -> None:
        self.row.update(status=status, stop_reason=reason, lease="", heartbeat_at=None)


async def run(evaluation_id: str, gateway: Gateway, progress: Progress = lambda _: None) -> None:
    """Runs a started evaluation until it ends or is stopped, unless another process has it.

    Cancelling keeps every answer so far. A server's evaluation is then left for the next server.
    """
    lease = _Lease(evaluation_id, secrets.token_hex(16))
    if not await persistently(lease.take):
        return
    work = await persistently(_Run, lease, gateway, progress)
    asking = asyncio.create_task(work.to_the_end())
    ending = Evaluation.Status.RUNNING if work.on_server else Evaluation.Status.STOPPED, ""
    try:
        while not asking.done() and await persistently(lease.renew):
            await asyncio.wait([asking], timeout=BEAT_SECONDS)
        if asking.done():
            ending = asking.result()
    finally:
        asking.cancel()
        await asyncio.gather(asking, return_exceptions=True)
        # A lease that cannot be given back lapses.
        with suppress(DatabaseError):
            await in_database(lease.release, *ending)


class _Run:
    def __init__(self, lease: _Lease, gateway: Gateway, progress: Progress) -> None:
        self._lease, self._gateway, self._progress = lease, gateway, progress
        self._evaluation = Evaluation.objects.select_related("owner").get(pk=lease.evaluation_id)
        self.on_server = self._evaluation.on_server
        self._seats = seats_of(self._evaluation)
        # Its discussions belong to this run, so no server may take one up by itself.
        self._runner = Runner(gateway, on_server=False)
        # Those that failed before come last, or they could stop every run at the same place.
        waiting = self._evaluation.questions.filter(finished=False)
        self._waiting = sorted(waiting, key=lambda question: bool(question.error))
        self._failures_in_a_row, self._halt = 0, ""

    async def to_the_end(self) -> tuple[Evaluation.Status, str]:
        waiting = iter(self._waiting)
        try:
            at_once = await persistently(self._questions_at_once)
        except CouncilError as error:
            return Evaluation.Status.STOPPED, str(error)
        async with asyncio.TaskGroup() as group:
            for _ in range(at_once):
                group.create_task(self._work_through(waiting))
        if all(question.finished for question in self._waiting):
            return Evaluation.Status.COMPLETE, ""
        return Evaluation.Status.STOPPED if self._halt else Evaluation.Status.PARTIAL, self._halt

    def _questions_at_once(self) -> int:
        """Takes one at a time where calls would queue, which would only lengthen their times."""
        backends, policy = Backends(self._evaluation.owner), Policy.from_environment()
        endpoints = [backends.endpoint(seat.backend) for seat in self._seats if seat.backend]
        room = min(map(policy.calls_at_once, endpoints)) // len(self._seats)
        return max(1, min(room, QUESTIONS_AT_ONCE))

    async def _work_through(self, waiting: Iterator[Question]) -> None:
        while not self._halt and (question := next(waiting, None)):
            try:
                await self._ask(question)
                self._failures_in_a_row = 0
            except (HaltError, LimitReachedError, StorageError, LeaseLostError) as error:
                self._halt = self._halt or str(error) or "It was stopped."
                return
            except CouncilError as error:
                await self._fail(question, str(error))
            except Exception:
                logger.exception("Question %s of an evaluation broke", question.pk)
                await self._fail(question, INTERNAL_ERROR)
            await in_database(self._progress, question)

    async def _ask(self, question: Question) -> None:
        """Asks the single models first: if one fails, no council has been paid for in vain."""
        alone = await persistently(Alone, question, self._evaluation, self._lease.token)

        async def keep(answer: ArmAnswer) -> None:
            await asyncio.shield(persistently(_keep, question, [answer]))

        arms = [arm for arm in single_models(self._seats) if arm not in alone.answered]
        asked = (alone.ask(arm, self._gateway, keep) for arm in arms)
        for outcome in await asyncio.gather(*asked, return_exceptions=True):
            if outcome:
                raise outcome
        # A sweep may find a dead process's lease first, and mark the discussion as interrupted.
        while await persistently(_queue, question.pk):
            if await self._runner.run(question.pk, lambda event: None) != Status.INTERRUPTED:
                break
        await persistently(_finish, question)

    async def _fail(self, question: Question, reason: str) -> None:
        question.error = reason
        await persistently(Question.objects.filter(pk=question.pk).update, error=reason)
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            self._halt = f"{MOST_FAILURES_IN_A_ROW} questions failed in a row. {reason}"


def _queue(discussion_id: str) -> bool:
    """Queues the question's discussion, and says whether any of it is left to run."""
    discussion = Discussion.objects.get(pk=discussion_id)
    if discussion.status == Status.COMPLETE:
        return False
    services.resume(discussion, on_server=False, keep_models=True)
    return True


def _finish(question: Question) -> None:
    """Stores what the vote and the council answered, or raises if any turn of theirs is missing."""
    _fail_if_cut_off(question.pk)
    discussion = Discussion.objects.get(pk=question.pk)
    if discussion.status == Status.STOPPED:
        raise HaltError(discussion.stop_reason or "One of its discussions was stopped.")
    if discussion.status != Status.COMPLETE:
        failed = discussion.turns.filter(status=TurnStatus.FAILED).last()
        raise CouncilError(failed.error if failed else discussion.stop_reason or INTERNAL_ERROR)
    with brief_transaction():
        _keep(question, council_answers(discussion))
        Question.objects.filter(pk=question.pk).update(finished=True, error="")
    question.finished, question.error = True, ""


@brief_transaction()
def _fail_if_cut_off(discussion_id: str) -> None:
    """Fails turns whose closing line was lost to a provider's fault, which is no abstention."""
    for turn in Turn.objects.filter(discussion=discussion_id, status=TurnStatus.COMPLETE):
        faults = [note for note in turn.notes if note.startswith(ASKING_AGAIN_FAILED)]
        if faults and not turn.data.get("answer"):
            turn.status, turn.error = TurnStatus.FAILED, faults[0]
            turn.save(update_fields=["status", "error"])
            complete = Discussion.objects.filter(pk=discussion_id, status=Status.COMPLETE)
            complete.update(status=Status.PARTIAL)


@brief_transaction()
def _keep(question: Question, answers: list[ArmAnswer]) -> None:
    question.answers.filter(arm__in=[each.arm for each in answers], lacks_ending=True).delete()
    for answer in answers:
        answer.question = question
    ArmAnswer.objects.bulk_create(answers, ignore_conflicts=True)
