"""Discussions that run in the command's own process, on this home."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import assert_never

from django.contrib.auth.models import User

from councillib.commands import CouncilCommand
from discussions import access, infographics, privacy, services
from discussions.access import Permission
from discussions.actions import Action, Actions
from discussions.engine import events, process
from discussions.models import Discussion, Status, Turn
from discussions.start.prepare import prepare
from discussions.start.preview import Preview, preview
from discussions.start.proposal import Proposal
from discussions.terminal import built_in
from discussions.terminal.archives import LocalRecord
from discussions.terminal.runs import CONCLUDED, Consent, Run
from discussions.terminal.view import View
from discussions.transcript.document import turn_entry
from settings_app.backends.catalog import Backends


class LocalRuns:
    def __init__(self, user: User | None, command: CouncilCommand) -> None:
        self._user, self._command = user, command

    def preview(self, proposal: Proposal, parent: str | None) -> Preview:
        return preview(self._user, self._following(proposal, parent))

    def start(self, proposal: Proposal, parent: str | None, consent: Consent) -> Run:
        prepared = prepare(self._user, self._following(proposal, parent))
        if prepared.unread_links and consent.to_unread_links:
            consent.to_unread_links(prepared.unread_links)
        for model in prepared.local_models:
            built_in.get_ready(model, self._command, agreed=consent.to_built_in)
        process.load_sdks(prepared.seats, prepared.backends)
        discussion = services.start(replace(prepared, unread_links=[]))
        return LocalRun(self._user, discussion, self._command.warn)

    def find(self, ref: str) -> Run:
        # Its turns are printed as they come, so they must be the person's to read.
        discussion = access.find(self._user, access.find(self._user, ref).pk, Permission.STEER)
        return LocalRun(self._user, discussion, self._command.warn)

    def close(self) -> None:
        pass

    def _following(self, proposal: Proposal, parent: str | None) -> Proposal:
        if parent is None:
            return proposal
        return replace(proposal, parent=access.find(self._user, parent, Permission.FOLLOW_UP))


class LocalRun(LocalRecord):
    def __init__(
        self, user: User | None, discussion: Discussion, warn: Callable[[str], None]
    ) -> None:
        super().__init__(user, discussion)
        self._warn = warn

    def resume(self, *, cost_cap: float | None, infographic: bool) -> None:
        discussion, backends = self._discussion, Backends(self._user)
        if infographic:
            infographics.painters(privacy.backends_for(discussion))
        # A command killed at the very end has a complete discussion, and only its files to write.
        if discussion.status != Status.COMPLETE or Actions.of(discussion).allows(Action.RESUME):
            if discussion.is_active:
                self._warn(
                    "Another process held this discussion a moment ago. Waiting for it to let go."
                )
            services.resume(discussion, on_server=False, cost_cap=cost_cap)
            process.load_sdks(discussion.seats.all(), backends)

    def follow(self, view: View) -> None:
        speaking: dict[int, Turn] = {}
        if self._discussion.is_active:
            process.run_here(self._discussion, partial(_tell, view, speaking))
        # An interrupted run stores its open turns without a word.
        for turn in speaking.values():
            view.ended(turn_entry(turn, turn.seat))
        self._discussion = access.find(self._user, self.id)

    def answer(self, answers: Sequence[str], options: Sequence[str] | None, *, done: bool) -> None:
        services.answer(self._discussion, answers, options, done=done)

    def draw(self, *, again: bool, on_begin: Callable[[], None]) -> bool:
        is_wanted = again or self._discussion.wants_infographic
        if not is_wanted or self._discussion.status not in CONCLUDED:
            return True
        on_begin()
        return process.draw_here(self._discussion)


def _tell(view: View, speaking: dict[int, Turn], event: events.Event) -> None:
    match event:
        case events.TurnStarted(turn):
            speaking[turn.pk] = turn
            view.started(turn_entry(turn, turn.seat))
        case events.TextAdded(turn_id):
            view.text(turn_id, speaking[turn_id].text)
        case events.TurnRestarted(turn_id, reason):
            view.restarted(turn_id, reason)
        case events.TurnWaiting(turn_id, reason, seconds):
            view.waiting(turn_id, reason, seconds)
        case events.ToolUsed(turn_id, summary):
            view.used_tool(turn_id, summary)
        case events.TurnEnded(turn):
            speaking.pop(turn.pk, None)
            view.ended(turn_entry(turn, turn.seat))
        case events.RunEnded():
            pass
        case _:
            assert_never(event)
