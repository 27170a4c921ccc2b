import sys
import time
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_json_option, add_user_option
from councillib.errors import CouncilError
from councillib.files import write_atomically
from councillib.owner import acting_user
from councillib.paths import real_path, typed_path
from councillib.text import printable
from discussions.engine import process
from discussions.evaluation import attachments, page, services, wording
from discussions.evaluation.cases import read_cases
from discussions.evaluation.estimate import forecast
from discussions.evaluation.plan import Plan, make_plan, offered_options
from discussions.evaluation.records import MAX_BYTES
from discussions.evaluation.report import Report, as_json, report_of
from discussions.management.commands.discuss import FAILED_TURNS, INTERRUPTED
from discussions.models import Evaluation
from discussions.models.discussion import LEASE
from discussions.terminal import built_in, options
from discussions.terminal import evaluation as terminal
from discussions.terminal.output import STANDARD_OUTPUT, check_writable

EXIT_STATUS: dict[str, int] = {
    Evaluation.Status.COMPLETE: 0,
    Evaluation.Status.PARTIAL: FAILED_TURNS,
}


class Command(CouncilCommand):
    help = (
        "Measure the council against single models, on questions with known answers. "
        "Run it again to resume."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("file", metavar="FILE", help="JSONL or CSV: question, answer, and any options, attach")
        options.add_described(parser, offered_options())
        add("--limit", type=int, metavar="N", help="ask only the first N questions")
        add("-o", "--output", default="./output", metavar="DIR", help="default: ./output")
        add("-y", "--yes", action="store_true", help="agree to the estimate")
        earlier = parser.add_mutually_exclusive_group().add_argument
        earlier("--report", action="store_true", help="report on what has finished, asking nothing")
        earlier("--fresh", action="store_true", help="discard earlier answers, and ask again")
        add_json_option(parser)
        add_user_option(parser)

    def handle(self, *args: Any, **given: Any) -> None:
        options.check_none_empty(given)
        folder = typed_path(given["output"])
        plan = _plan(given, folder)
        if given["output"] in STANDARD_OUTPUT:
            raise CouncilError("The report is a file. Name a folder, or print it with --json.")
        check_writable(folder)
        self._note(
            "\n  ".join(["One panel sits for every question:", *wording.panel(plan.panel.seats)])
        )
        evaluation = _so_far(plan) if given["report"] else self._evaluate(plan, given)
        report = report_of(evaluation)
        self._show(report, folder, as_data=given["json"])
        if not given["report"] and (status := EXIT_STATUS.get(evaluation.status, INTERRUPTED)):
            self.warn("To go on from here, run the same command again.")
            sys.exit(status)

    def _evaluate(self, plan: Plan, given: dict[str, Any]) -> Evaluation:
        read = (notice for question in plan.questions for notice in question.read.notices)
        for notice in dict.fromkeys([*plan.panel.discussion.notices, *read]):
            self.warn(notice)
        for model in plan.panel.local_models:
            built_in.get_ready(model, self, agreed=given["yes"] or given["backend"] == "local")
        if earlier := plan.stored:
            self._wait_for_lease(earlier)
            if given["fresh"]:
                self._agree("Discard the answers that it has?", given)
                services.delete(earlier)
        evaluation, cap = services.store(plan), options.options_from(given).cap
        if evaluation.status == Evaluation.Status.COMPLETE:
            return evaluation
        for sentence in forecast(evaluation, cap):
            self._note(sentence)
        self._agree("Start?", given)
        process.load_sdks(plan.panel.seats, plan.panel.backends)
        services.start(evaluation, cap, on_server=False)
        self._note("Asking. Ctrl-C stops, and reports on what has finished.")
        progress = terminal.ProgressLines(evaluation, self._note)
        process.evaluate_here(evaluation, progress)
        if not (ended := plan.stored):
            raise CouncilError("This evaluation was deleted while it ran.")
        return ended

    def _wait_for_lease(self, evaluation: Evaluation) -> None:
        """Sits out the lease of a command that was killed, and refuses if it is alive after all."""
        held = Evaluation.objects.attended().filter(pk=evaluation.pk)
        last_beat = held.values_list("heartbeat_at", flat=True).first
        if beat := last_beat():
            self.warn(
                "Another process held this evaluation a moment ago. Waiting up to "
                f"{LEASE.seconds} seconds for it to let go."
            )
            while last_beat() == beat:
                time.sleep(0.2)
            if held.exists():
                raise CouncilError(f"{services.RUNNING} Add --report to see it so far.")

    def _agree(self, question: str, given: dict[str, Any]) -> None:
        if not (given["yes"] or self.confirm(question)):
            raise CouncilError("Nothing was asked. Add --yes to go ahead without a prompt.")

    def _show(self, report: Report, folder: Path, *, as_data: bool) -> None:
        if as_data:
            self.print_json(as_json(report))
            for caution in wording.cautions(report):
                self.warn(caution)
        else:
            self.say("\n".join(["", *terminal.lines(report)]))
        if report.rows:
            path = folder / f"{page.file_stem(report)}.html"
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, page.as_html(report).encode())
            (self._note if as_data else self.say)(f"Wrote {path}")

    def _note(self, text: str) -> None:
        self.stderr.write(printable(text), style_func=str)


def _plan(given: dict[str, Any], reports: Path) -> Plan:
    path, limit = typed_path(given["file"]), given["limit"]
    if limit is not None and limit < 1:
        raise CouncilError(f"--limit must be 1 or more, not {limit}.")
    try:
        with path.open("rb") as file:
            cases = read_cases(file.read(MAX_BYTES + 1), path.name, limit)
    except OSError as error:
        raise CouncilError(f"Cannot read {path} ({error.strerror}). Check the path.") from error
    return make_plan(
        acting_user(given["user"]),
        real_path(path) if path.is_file() else path,
        cases,
        attachments.beside(path, reports),
        options.options_from(given),
        council_folder=typed_path(given["council"]) if given["council"] else None,
        from_command=True,
    )


def _so_far(plan: Plan) -> Evaluation:
    if not (evaluation := plan.stored):
        raise CouncilError(
            f"{plan.name} has not been evaluated with this panel. Give the same options as when it "
            "was, or leave out --report."
        )
    services.settle_abandoned()
    evaluation.refresh_from_db()
    return evaluation if evaluation.is_running else services.store(plan)
