import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from django.core.management.base import CommandParser

from councillib.client import UnreachableError
from councillib.commands import CouncilCommand
from councillib.errors import CouncilError
from councillib.owner import acting_user
from councillib.text import printable
from discussions.formats.registry import ALL_FORMATS
from discussions.models import Status
from discussions.terminal import gate, options, report
from discussions.terminal.output import Output, check_writable, print_export
from discussions.terminal.plain import PlainView
from discussions.terminal.runs import Consent, Run, Runs
from discussions.terminal.view import View
from discussions.transcript import phrases, recommendation, result
from discussions.transcript.shape import Document

FAILED, FAILED_TURNS, INTERRUPTED = 1, 3, 130
EXIT_STATUS: dict[str, int] = {
    Status.COMPLETE: 0,
    Status.FAILED: FAILED,
    Status.PARTIAL: FAILED_TURNS,
}


class Command(CouncilCommand):
    help = "Put a question to the council."

    def add_arguments(self, parser: CommandParser) -> None:
        options.add_options(parser)

    def handle(self, *args: Any, **given: Any) -> None:
        options.check_none_empty(given)
        if given["allow_unread_files"] and not given["fail_on"]:
            raise CouncilError("--allow-unread-files belongs to a gate. Add --fail-on.")
        self._given, self._output = given, Output.of(given)
        # Standard output holds the export alone, if it holds that.
        self._screen = self.stdout if self._output.folder else self.stderr
        self._said: set[str] = set()
        if given["resume"] is not None:
            options.check_only_resuming(given)
        with closing(self._runs()) as runs:
            if given["dry_run"]:
                self._preview(runs)
                return
            if self._output.folder:
                check_writable(self._output.folder)
            run = self._start(runs) if given["resume"] is None else self._resume(runs)
            try:
                status = self._see_through(run)
            except (UnreachableError, KeyboardInterrupt) as error:
                self._caution([str(error), _way_back(run)])
                status = FAILED if isinstance(error, UnreachableError) else INTERRUPTED
        if status:
            sys.exit(status)

    def _runs(self) -> Runs:
        # Each would slow the other's start.
        if server := self.team_server(self._given):
            from discussions.terminal.remote_runs import RemoteRuns

            return RemoteRuns(server, lambda warning: self._caution([warning]))
        from discussions.terminal.local_runs import LocalRuns

        return LocalRuns(acting_user(self._given["user"]), self)

    def _preview(self, runs: Runs) -> None:
        given = self._given
        planned = runs.preview(options.proposal_from(given, self.warn), given["continue"])
        if given["fail_on"]:
            gate.failing_options(given["fail_on"], planned["options"])
        self._caution([*planned["notices"], *self._ignored(planned["mode"])])
        if self._output.formats == ["json"] and not self._output.folder:
            self.print_json(planned)
        else:
            self.say("\n".join(report.dry_run(planned)))

    def _start(self, runs: Runs) -> Run:
        given = self._given
        if given["ask_first"] is None:
            is_attended = self.has_terminal() and self._screen.isatty()
            given["ask_first"] = is_attended and not (given["quiet"] or given["yes"])
        proposal = options.proposal_from(given, self.warn)
        if given["fail_on"]:
            fixed: Sequence[str] = proposal.options.options or ()
            if not fixed and given["diff"] is not None:
                # A change brings options of its own. A pipe among the paths is read only once.
                fixed = runs.preview(replace(proposal, paths=()), given["continue"])["options"]
            gate.failing_options(given["fail_on"], fixed)
        can_ask = self.has_terminal() and not (given["yes"] or given["allow_unread_links"])
        consent = Consent(
            to_built_in=given["yes"] or given["backend"] == "local",
            to_unread_links=self._ask_about_links if can_ask else None,
        )
        return runs.start(proposal, given["continue"], consent)

    def _ask_about_links(self, failures: Sequence[str]) -> None:
        self._caution(failures)
        if not self.confirm("Go on without them?"):
            raise CouncilError("Nothing was started. Fix the link, or attach the page as a file.")

    def _resume(self, runs: Runs) -> Run:
        given = self._given
        run = runs.find(given["resume"])
        if given["fail_on"]:
            advice = run.document()["recommendation"]
            gate.failing_options(given["fail_on"], advice["options"] if advice else ())
        run.resume(cost_cap=given["cost_cap"], infographic=bool(given["infographic"]))
        return run

    def _see_through(self, run: Run) -> int:
        """Follows it to its end, hands over the result, and returns the exit status."""
        quiet, so_far = self._given["quiet"], run.document()
        self._open(run, so_far)
        view = self._view(run, so_far)
        with View(self.warn) if quiet else view as watching:
            run.follow(watching)
        drawn = self._draw(run)
        whole = run.document()
        self._conclude(whole, view)
        self._export(run, whole)
        if whole["status"] != Status.COMPLETE:
            self.warn(_way_back(run))
        status = EXIT_STATUS.get(whole["status"], INTERRUPTED) or (0 if drawn else FAILED_TURNS)
        if not self._given["fail_on"]:
            return status
        allowed = self._given["allow_unread_files"] or ()
        verdict, reason = gate.judge(self._given["fail_on"], whole, allowed)
        self._caution([reason])
        return verdict if verdict == gate.RECOMMENDED else status or verdict

    def _open(self, run: Run, so_far: Document) -> None:
        overview = run.overview()
        if self._given["resume"] is None:
            ignored = self._ignored(so_far["mode"])
            self._caution([*so_far["notices"], *ignored, *overview["costWarnings"]])
        if not self._given["quiet"]:
            self._tell("\n".join(report.opening(so_far, overview)) + "\n\n")

    def _ignored(self, mode: str) -> list[str]:
        if self._given["rounds"] is None or not ALL_FORMATS[mode].rounds:
            return []
        return [f"--rounds is ignored: a {mode} always takes the same steps."]

    def _view(self, run: Run, so_far: Document) -> View:
        format = ALL_FORMATS[so_far["mode"]]
        if not self._screen.isatty():
            return PlainView(format, self._tell, self.warn)
        from discussions.terminal.live import LiveView
        from discussions.terminal.questions import Interview

        interview = Interview(run, self._write) if self.has_terminal() else None
        on_stderr = self._screen is self.stderr
        return LiveView(format, self.warn, on_stderr=on_stderr, interview=interview)

    def _draw(self, run: Run) -> bool:
        """Draws any picture that is wanted. False if it could not be made."""
        given = self._given
        again = bool(given["infographic"]) and given["resume"] is not None
        notes = [] if given["quiet"] else ["Drawing the infographic."]
        try:
            return run.draw(again=again, on_begin=lambda: self._caution(notes))
        except UnreachableError:
            raise
        except CouncilError as error:
            self.warn(str(error))
            return False

    def _conclude(self, whole: Document, view: View) -> None:
        quiet = self._given["quiet"]
        # The opening has named any stand-ins already.
        unsaid: Document = whole if quiet else {**whole, "councilors": [], "secretary": None}
        for warning in result.warnings(unsaid):
            self.warn(warning)
        card = recommendation.card_in(whole)
        for warning in card.cautions if quiet and card else ():
            self.warn(warning)
        if quiet and not self._output.folder:
            return
        if text := result.answer(whole) if quiet else "\n\n".join(report.findings(whole)):
            view.show(result.marked(whole, text))

    def _export(self, run: Run, whole: Document) -> None:
        folder, formats, files = self._output.folder, self._output.formats, []
        if not folder:
            print_export(self, run.render(formats[0]))
        elif any(turn["content"] for turn in whole["turns"]) or whole["summary"]:
            files = run.write(folder, formats)
        if not self._given["quiet"]:
            lines = [phrases.total_phrase(whole), *(f"Wrote {path}" for path in files)]
            self._tell("\n".join(lines) + "\n")

    def _caution(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if warning and warning not in self._said:
                self._said.add(warning)
                self.warn(warning)

    def _tell(self, text: str) -> None:
        try:
            self._write(text)
        except BrokenPipeError:
            # The reader, such as `head`, has gone. The discussion goes on, to write its files.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._screen.fileno())

    def _write(self, text: str) -> None:
        self._screen.write(printable(text), style_func=str, ending="")
        self._screen.flush()


def _way_back(run: Run) -> str:
    return f"To go on from here: council discuss --resume {run.id}"
