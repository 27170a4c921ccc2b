"""Everything that can be checked and read before anything is stored or paid for."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from councillib.db import release_connection
from councillib.documents.files import read_paths, read_uploads
from councillib.documents.links import links_in, read_links
from councillib.documents.source import ReadResult, Source, merge
from councillib.errors import CouncilError
from discussions import infographics
from discussions.formats.prompts import Earlier, Exchange, Remark
from discussions.formats.values import Kind, Mode, TurnStatus
from discussions.models import Discussion, Seat
from discussions.start.options import Proposal, checked_cap
from discussions.start.seats import take_seats
from settings_app.backends.catalog import Backends


@dataclass(frozen=True)
class Prepared:
    """Unsaved rows. `discussion.notices` and `unread_links` are for the person to see first."""

    discussion: Discussion
    seats: list[Seat]
    sources: list[Source]
    unread_links: list[str]
    backends: Backends

    @property
    def local_models(self) -> set[str]:
        return {seat.model for seat in self.seats if seat.backend == "local"}


def prepare(user: User | None, proposal: Proposal) -> Prepared:
    """Blocks while it reads files and links. Raises `CouncilError` for anything wrong."""
    topic = proposal.checked_topic()
    backends = Backends(user)
    mode = proposal.checked_mode(backends.preferences.default_mode)
    parent = proposal.parent
    if parent and parent.is_active:
        raise CouncilError("That discussion is still running. Interject, or wait until it ends.")
    discussion = Discussion(
        owner=user,
        topic=topic,
        topic_source=proposal.topic_source,
        mode=mode,
        rounds=proposal.checked_rounds(mode),
        web_search=_searches(user, proposal, mode),
        always_debate=proposal.always_debate,
        wants_infographic=proposal.infographic,
        cost_cap=checked_cap(proposal.cost_cap),
        parent=parent,
        earlier=_remembered(parent) if parent else {},
        request_key=proposal.request_key,
        on_server=not proposal.by_operator,
    )
    discussion.thread = parent.thread if parent else discussion.pk
    seats, warnings = take_seats(user, proposal, mode, backends)
    if proposal.infographic:
        infographics.painters(backends)
        if not proposal.summarise and mode != Mode.VERDICT:
            raise CouncilError(
                "An infographic is drawn from the summary. Keep the summary, or go without both."
            )
    reading = _read(proposal, topic)
    discussion.notices = warnings + reading.notices
    inherited = [row.source for row in parent.attachments.all()] if parent else []
    # A file that is attached again replaces the copy that the follow-up inherits.
    sources = {source.name: source for source in inherited + reading.sources}
    return Prepared(discussion, seats, list(sources.values()), reading.failures, backends)


def _searches(user: User | None, proposal: Proposal, mode: Mode) -> bool:
    """One person's consent to a web search does not cover another's question."""
    parent = proposal.parent
    if proposal.web_search is None and parent and parent.owner == user:
        return parent.web_search and mode == Mode.VERDICT
    return bool(proposal.web_search)


def _read(proposal: Proposal, topic: str) -> ReadResult:
    release_connection()
    readings = []
    if proposal.paths:
        readings.append(read_paths(proposal.paths))
    if proposal.uploads:
        readings.append(read_uploads(proposal.uploads))
    if links := links_in(topic):
        readings.append(read_links(links, allow_private=proposal.by_operator))
    return merge(*readings)


def _remembered(parent: Discussion) -> Earlier:
    turns = list(parent.turns.filter(status=TurnStatus.COMPLETE))
    conclusion = next((turn.text for turn in turns if turn.kind == Kind.CONCLUSION), "")
    last = max((turn.round for turn in turns if turn.kind == Kind.SPEECH), default=0)
    return Earlier(
        exchanges=[
            *parent.earlier.get("exchanges", []),
            Exchange(question=parent.topic, conclusion=conclusion),
        ],
        last_round=[
            Remark(name=turn.name, text=turn.text)
            for turn in turns
            if turn.round == last and turn.kind in (Kind.SPEECH, Kind.INTERJECTION)
        ],
    )
