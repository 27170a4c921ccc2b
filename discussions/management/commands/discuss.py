import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, Self

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand
from councillib.errors import CouncilError
from councillib.owner import acting_user
from councillib.paths import typed_path
from discussions import access, infographics, services
from discussions.access import Permission
from discussions.actions import Action, Actions
from discussions.engine import process
from discussions.engine.events import Event
from discussions.exports import FILE_FORMATS
from discussions.exports.files import write_files
from discussions.models import Discussion, Status
from discussions.start.prepare import prepare
from discussions.terminal import built_in, options, report
from discussions.terminal.plain import PlainView
from discussions.transcript import phrases, recommendation, result
from discussions.transcript.document import Document, document
from settings_app.backends.catalog import Backends

FAILED_TURNS, INTERRUPTED = 3, 130
EXIT_STATUS: dict[str, int] = {Status.COMPLETE: 0, Status.FAILED: 1, Status.PARTIAL: FAILED_TURNS}


class View(Protocol):
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...
    def __call__(self, event: Event) -> None: ...
    def show(self, markdown: str) -> None: ...


class Command(CouncilCommand):
    help = "Put a question to the council."

    def add_arguments(self, parser: CommandParser) -> None:
        options.add_options(parser)

    def handle(self, *args: Any, **given: Any) -> None:
        options.check_none_empty(given)
        user, folder = acting_user(given["user"]), typed_path(given["output"])
        begin = self._start if given["resume"] is None else self._resume
        discussion = begin(user, folder, given)
        quiet = given["quiet"]
        if not quiet:
            so_far = document(discussion, user, images=False)
            self.say("\n".join(report.opening(so_far, discussion, Backends(user))) + "\n\n")
        view = self._view(discussion)
        if discussion.is_active:
            with view:
                process.run_here(discussion, (lambda event: None) if quiet else view)
        discussion = access.find(user, discussion.pk)
        drawn = self._draw(discussion, given)
        whole = document(discussion, user, images=False)
        said_anything = any(turn["content"] for turn in whole["turns"]) or whole["summary"]
        self._conclude(whole, view, quiet=quiet)
        files = (
            write_files(discussion, user, folder, FILE_FORMATS[given["format"]])
            if said_anything
            else []
        )
        if not quiet:
            self.say("\n".join([phrases.total_phrase(whole), *(f"Wrote {path}" for path in files)]))
        if discussion.status != Status.COMPLETE:
            self.warn(f"To go on from here: council discuss --resume {discussion.pk}")
        if status := EXIT_STATUS.get(discussion.status, INTERRUPTED) or (
            0 if drawn else FAILED_TURNS
        ):
            sys.exit(status)

    def _start(self, user: User | None, folder: Path, given: dict[str, Any]) -> Discussion:
        if given["ask_first"] is None:
            given["ask_first"] = self._is_attended(given)
        prepared = prepare(user, options.proposal_from(given, user, self.warn))
        check_writable(folder)
        for notice in report.cautions(prepared, rounds_given=given["rounds"] is not None):
            self.warn(notice)
        can_ask = self.has_terminal() and not (given["yes"] or given["allow_unread_links"])
        if prepared.unread_links and can_ask and not self.confirm("Go on without them?"):
            raise CouncilError("Nothing was started. Fix the link, or attach the page as a file.")
        for model in prepared.local_models:
            built_in.get_ready(model, self, agreed=given["yes"] or given["backend"] == "local")
        process.load_sdks(prepared.seats, prepared.backends)
        return services.start(replace(prepared, unread_links=[]))

    def _resume(self, user: User | None, folder: Path, given: dict[str, Any]) -> Discussion:
        options.check_only_resuming(given)
        # Its turns are printed as they come, so they must be the person's to read.
        discussion = access.find(user, access.find(user, given["resume"]).pk, Permission.STEER)
        check_writable(folder)
        backends = Backends(user)
        if given["infographic"]:
            infographics.painters(backends)
        # A command killed at the very end has a complete discussion, and only its files to write.
        if discussion.status != Status.COMPLETE or Actions.of(discussion).allows(Action.RESUME):
            if discussion.is_active:
                self.warn(
                    "Another process held this discussion a moment ago. Waiting for it to let go."
                )
            services.resume(discussion, on_server=False, cost_cap=given["cost_cap"])
            process.load_sdks(discussion.seats.all(), backends)
        return discussion

    def _is_attended(self, given: dict[str, Any]) -> bool:
        return self.has_terminal() and self.stdout.isatty() and not (given["quiet"] or given["yes"])

    def _view(self, discussion: Discussion) -> View:
        if not self.stdout.isatty():
            return PlainView(discussion, self.say, self.warn)
        from discussions.terminal.live import LiveView

        return LiveView(discussion, can_ask=self.has_terminal())

    def _draw(self, discussion: Discussion, given: dict[str, Any]) -> bool:
        """Draws any picture that is wanted. False if it could not be made."""
        wanted = given["infographic"] or discussion.wants_infographic
        if not wanted or discussion.status not in (Status.COMPLETE, Status.PARTIAL):
            return True
        if not given["quiet"]:
            self.warn("Drawing the infographic.")
        try:
            return process.draw_here(discussion)
        except CouncilError as error:
            self.warn(str(error))
            return False

    def _conclude(self, whole: Document, view: View, *, quiet: bool) -> None:
        # The opening has named any stand-ins already.
        unsaid: Document = whole if quiet else {**whole, "councilors": [], "secretary": None}
        for warning in result.warnings(unsaid):
            self.warn(warning)
        card = recommendation.card_in(whole)
        for warning in card.cautions if quiet and card else ():
            self.warn(warning)
        if text := result.answer(whole) if quiet else "\n\n".join(report.findings(whole)):
            view.show(text)


def check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise CouncilError(
            f"Cannot write to the output folder {folder} ({error.strerror}). Choose another with "
            "--output."
        ) from error
