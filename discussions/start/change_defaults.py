"""How a change is reviewed, wherever the person has not said."""

from dataclasses import replace

from discussions.changes.unpacking import holds_change
from discussions.formats import decide
from discussions.formats.change import QUESTION
from discussions.formats.registry import format_for, takes
from discussions.start.proposal import Proposal

OPTIONS = ("merge", "fix", "reject")
PANEL = "code-change"


def for_a_change(proposal: Proposal) -> Proposal:
    """Returns any other proposal as it is."""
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
