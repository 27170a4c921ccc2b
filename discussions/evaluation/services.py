"""What the command and the admin do to an evaluation."""

from copy import copy
from dataclasses import replace
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from billing.allowances import lock_account
from councillib.errors import CouncilError
from discussions import privacy, services, storage
from discussions.errors import WrongStateError
from discussions.evaluation.plan import Plan, Planned
from discussions.models import Discussion, Evaluation, Question, Seat, Status
from discussions.models.discussion import new_id, new_seed
from discussions.start.options import Options

RUNNING = "This evaluation is running. Stop it, or wait until it ends."
INTERRUPTED = "The command that ran it was interrupted."


def settle_abandoned() -> None:
    """Marks the runs of commands that died as stopped. A server takes its own up again."""
    abandoned = Evaluation.objects.unattended().filter(on_server=False)
    if abandoned.exists():
        _halt(abandoned, INTERRUPTED)


@transaction.atomic
def store(plan: Plan) -> Evaluation:
    """Stores the questions, without asking any. Those stored before keep their answers."""
    owner = plan.panel.discussion.owner
    lock_account(owner)
    settle_abandoned()
    evaluation = plan.stored or Evaluation.objects.create(owner=owner, name=plan.name, key=plan.key)
    if evaluation.is_running:
        raise WrongStateError(RUNNING)
    known = {question.digest: question for question in evaluation.all_questions.all()}
    evaluation.all_questions.update(number=None)
    for number, planned in enumerate(plan.questions, 1):
        question = known.get(planned.digest) or Question(
            discussion=_discussion(plan, planned), evaluation=evaluation, digest=planned.digest
        )
        question.number, question.expected = number, planned.case.expected
        question.save()
    if not evaluation.questions.filter(finished=False).exists():
        evaluation.status, evaluation.stop_reason = Evaluation.Status.COMPLETE, ""
    elif evaluation.status == Evaluation.Status.COMPLETE:
        evaluation.status = Evaluation.Status.STOPPED
    evaluation.save()
    return evaluation


def start(evaluation: Evaluation, cap: Decimal | None, *, on_server: bool) -> None:
    """Starts or resumes it. A server picks it up; a command goes on to run it."""
    if not evaluation.questions.filter(finished=False).exists():
        raise WrongStateError("Every question has been answered. Upload more to go on.")
    for seat in seats_of(evaluation):
        backends = privacy.backends_for(seat.discussion)
        if seat.backend and (problem := backends.problem(seat.backend)):
            raise CouncilError(f"{seat.name} cannot be asked. {problem}")
    settle_abandoned()
    idle = Evaluation.objects.filter(pk=evaluation.pk).exclude(status=Evaluation.Status.RUNNING)
    now = timezone.now()
    if not idle.update(
        status=Evaluation.Status.RUNNING,
        stop_reason="",
        cap=cap,
        on_server=on_server,
        heartbeat_at=None if on_server else now,
        queued_at=now,
    ):
        raise WrongStateError(RUNNING)
    evaluation.refresh_from_db()


def stop(evaluation_id: str, reason: str = "") -> bool:
    """Takes the lease away, which ends the run. Returns whether there was one."""
    return _halt(Evaluation.objects.filter(pk=evaluation_id), reason)


def delete(evaluation: Evaluation) -> None:
    """Erases it with its discussions. What it cost stays in the ledger."""
    with transaction.atomic():
        Discussion.objects.filter(eval_question__evaluation=evaluation).delete()
        Evaluation.objects.filter(pk=evaluation.pk).delete()
        transaction.on_commit(storage.remove_traces, robust=True)


def seats_of(evaluation: Evaluation) -> list[Seat]:
    first = evaluation.questions.values("discussion")[:1]
    return list(Seat.objects.filter(discussion__in=first).select_related("character"))


def _halt(rows: QuerySet[Evaluation], reason: str) -> bool:
    running = rows.filter(status=Evaluation.Status.RUNNING)
    return bool(running.update(status=Evaluation.Status.STOPPED, stop_reason=reason, lease=""))


def _discussion(plan: Plan, planned: Planned) -> Discussion:
    """Stores a question's discussion as stopped, for the evaluation's run to resume."""
    discussion, case = copy(plan.panel.discussion), planned.case
    discussion.pk = discussion.thread = new_id()
    discussion.topic, discussion.seed = case.question, new_seed()
    discussion.status, discussion.on_server = Status.STOPPED, False
    discussion.notices = planned.read.notices
    discussion.stored_options = (
        discussion.stored_options | Options(options=case.options or None).given
    )
    seats = [copy(seat) for seat in plan.panel.seats]
    return services.start(
        replace(
            plan.panel,
            discussion=discussion,
            seats=seats,
            sources=planned.read.sources,
            visits=planned.visits,
        )
    )
