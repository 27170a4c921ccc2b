"""Everything about an evaluation that can be checked and read before it is stored."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from django.contrib.auth.models import User

from billing.models import Charge
from councillib.documents.limits import check_limits
from councillib.documents.links import links_in, read_links
from councillib.documents.source import ReadResult, merge
from councillib.errors import CouncilError
from discussions import privacy
from discussions.errors import UnreadLinksError
from discussions.evaluation.attachments import Reader
from discussions.evaluation.cases import Case
from discussions.formats.registry import FORMATS, takes
from discussions.models import Content, Evaluation
from discussions.start.lineup import is_auto
from discussions.start.options import Option, Options, described
from discussions.start.prepare import Prepared, prepare
from discussions.start.proposal import Proposal

MODE = "decide"
# The file or the evaluation itself settles these.
NOT_OFFERED = ("mode", "options", "ask_first", "summary", "infographic", "private", "tools")
OWN_HELP = {
    "councilors": "Whom to seat: ids, or models as BACKEND:MODEL. By default the default panel.",
    "rounds": "The most rounds for a question, with its openings.",
    "cost_cap": "Stop before the whole evaluation, with its earlier runs, costs more than this.",
}
# What makes a seat answer differently.
SEAT_FACTS = ("role", "name", "description", "prompt", "backend", "model", "temperature", "effort")


@dataclass(frozen=True)
class Planned:
    case: Case
    # Of all that models are given. The expected answer is no part of it.
    digest: str
    read: ReadResult
    visits: list[Charge]


@dataclass(frozen=True)
class Plan:
    name: str
    key: str
    # The seats and options that every question gets, on a discussion that is never stored.
    panel: Prepared
    questions: list[Planned]

    @property
    def stored(self) -> Evaluation | None:
        return Evaluation.objects.filter(owner=self.panel.discussion.owner, key=self.key).first()


def offered_options() -> list[Option]:
    return [
        replace(each, help=OWN_HELP.get(each.name, each.help))
        for each in described()
        if each.name not in NOT_OFFERED and takes(FORMATS[MODE], each.name)
    ]


def make_plan(
    user: User | None,
    path: Path,
    cases: Sequence[Case],
    reader: Reader,
    options: Options,
    *,
    council_folder: Path | None = None,
    from_command: bool = False,
) -> Plan:
    """Seats one panel and reads the sources. `path` only names the file, and is not opened."""
    options.check()
    options = replace(options, mode=MODE, summary=False, cost_cap=None)
    proposal = Proposal(
        "Evaluation", options, council_folder=council_folder, from_command=from_command
    )
    if is_auto(proposal, user):
        raise CouncilError("An evaluation compares one panel throughout. Name its councilors.")
    panel = prepare(user, proposal)
    # Otherwise the chair would pick anew for each question.
    panel.discussion.casting = {}
    seats = [[getattr(seat, fact) for fact in SEAT_FACTS] for seat in panel.seats]
    settled = panel.discussion.options
    choices = (settled.rounds, settled.effort, bool(settled.web_search))
    # Questions that were stored without the mark must not be taken up for a run that has it.
    key = _digest(str(path), seats, *choices, *["local only"] * bool(settled.local_only))
    return Plan(path.name, key, panel, _questions(cases, cache(reader), panel))


def _questions(cases: Sequence[Case], reader: Reader, panel: Prepared) -> list[Planned]:
    planned, repeats, trusted = [], Counter[str](), panel.discussion.trusted
    for case in cases:
        try:
            attached = reader(case.attach) if case.attach else ReadResult()
            read, visits = attached, privacy.Visits(panel.discussion)
            if links := links_in(case.question):
                read = merge(attached, read_links(links, allow_private=trusted, visit=visits))
            privacy.check_material(panel.discussion, read.sources, case.question)
            if read.failures and not panel.discussion.options.allow_unread_links:
                raise UnreadLinksError(read.failures)
            check_limits(read.sources, local=trusted)
        except CouncilError as error:
            raise CouncilError(f"{case.place}: {error}") from error
        # Not their names, which depend on the working folder, nor pages, which change by the hour.
        contents = [Content.of(each.text, each.image, each.sheets).pk for each in attached.sources]
        digest = _digest(case.question, case.options, case.attach, sorted(contents))
        repeats[digest] += 1
        planned.append(Planned(case, _digest(digest, repeats[digest]), read, visits.rows))
    return planned


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()
