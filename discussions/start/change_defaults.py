"""How a change is reviewed, wherever the person has not said."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from django.utils.text import Truncator

from councillib.documents.files import gather
from councillib.documents.source import Source
from councillib.errors import CouncilError
from discussions.changes import DIFF
from discussions.changes.git import Repository
from discussions.changes.text import path_of
from discussions.changes.unpacking import holds_change
from discussions.formats import decide
from discussions.formats.change import QUESTION, Change
from discussions.formats.registry import format_for, takes
from discussions.formats.secretary import LONGEST_TITLE
from discussions.start.proposal import Proposal

OPTIONS = ("merge", "fix", "reject")
PANEL = "code-change"


def for_a_change(proposal: Proposal) -> Proposal:
    """Returns any other proposal as it is."""
    proposal = _with_diff_uploaded(proposal)
    if not holds_change(proposal.uploads):
        return proposal
    options = proposal.options
    options.check()
    if not options.ask:
        options = replace(options, mode=options.mode or decide.FORMAT.name)
        format = format_for(options)
        if takes(format, "options"):
            options = replace(options, options=options.options or OPTIONS)
        if not (proposal.names_a_panel or format.roles or proposal.parent):
            options = replace(options, panel=PANEL)
    return replace(proposal, topic=proposal.topic.strip() or QUESTION, options=options)


def title_for(topic: str, sources: Sequence[Source]) -> str:
    """Names a change by its most changed file, unless the person asked their own question."""
    if topic != QUESTION or not (change := _change_in(sources)):
        return ""
    lines = change.lines
    largest = max(lines, key=lambda path: sum(map(len, lines[path])))
    more = f" and {len(lines) - 1:,} more" * (len(lines) > 1)
    return Truncator(f"Change to {largest}{more}").chars(LONGEST_TITLE)


def check_reviewers(refs: Iterable[str], sources: Sequence[Source]) -> None:
    """Refuses a councilor whose folder the change touches: its text would be an instruction."""
    folders = [Path(ref).resolve() for ref in refs if Path(ref).is_absolute()]
    if not folders or not (change := _change_in(sources)):
        return
    root = Repository(Path.cwd()).root.resolve()
    for name in change.lines:
        path = root / os.fsdecode(path_of(name))
        if any(map(path.is_relative_to, folders)):
            raise CouncilError(
                f"The change touches {name}, so that councilor cannot review it. Seat others, or "
                "name a copy of its folder that lies outside the repository."
            )


def _with_diff_uploaded(proposal: Proposal) -> Proposal:
    """Makes a saved diff an upload, which is how a server gets it."""
    diffs = [path for path in proposal.paths if path.name == DIFF and path.is_file()]
    if not diffs:
        return proposal
    return replace(
        proposal,
        paths=[path for path in proposal.paths if path not in diffs],
        uploads=[*proposal.uploads, *gather(diffs).uploads],
    )


def _change_in(sources: Sequence[Source]) -> Change | None:
    return next((Change(each.name, each.text) for each in sources if each.kind == "change"), None)
