"""Everything that is checked and read before a discussion is stored. Only `auto` costs money."""

import threading
from contextlib import closing
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from django.contrib.auth.models import User
from django.utils.text import Truncator

from billing.models import Charge
from councillib.db import release_connection
from councillib.documents.files import read_paths, read_uploads
from councillib.documents.limits import check_limits
from councillib.documents.links import links_in, read_links
from councillib.documents.source import ReadResult, Source, merge
from councillib.errors import CouncilError
from discussions import access, infographics, privacy, threads
from discussions.actions import STILL_RUNNING
from discussions.changes.unpacking import unpack
from discussions.evidence.tables.database import Database
from discussions.formats.registry import format_for
from discussions.formats.secretary import LONGEST_TITLE
from discussions.models import Attachment, Discussion, Seat
from discussions.start import chairs_pick, lineup, tools
from discussions.start.change_defaults import check_reviewers, for_a_change, title_for
from discussions.start.options import DEFAULT_ROUNDS, Options
from discussions.start.proposal import Proposal
from discussions.start.seats import take_seats
from discussions.start.suggestion import suggest
from settings_app.backends.catalog import Backends

# One person's sources are read one request at a time, which bounds the memory that they can take.
_readers: WeakValueDictionary[object, threading.Semaphore] = WeakValueDictionary()


@dataclass(frozen=True)
class Prepared:
    """Unsaved rows. `discussion.notices` and `unread_links` are for the person to see first."""

    discussion: Discussion
    seats: list[Seat]
    # Those attached now, and those that it will read from earlier in its thread.
    sources: list[Source]
    inherited: list[Attachment]
    unread_links: list[str]
    backends: Backends
    # The ledger's rows for the links that were fetched.
    visits: list[Charge] = field(default_factory=list)

    @property
    def local_models(self) -> set[str]:
        return {seat.model for seat in self.seats if seat.backend == "local"}


def prepare(user: User | None, proposal: Proposal) -> Prepared:
    """Reads the files and links, and takes the seats. Raises `CouncilError` for anything wrong."""
    proposal = for_a_change(proposal)
    topic, backends, parent = proposal.checked_topic(), proposal.backends(user), proposal.parent
    backends.asks_vendors = not proposal.is_dry_run
    options = proposal.settled_options(user, backends)
    format = format_for(options)
    if parent and parent.is_active:
        raise CouncilError(STILL_RUNNING)
    if parent:
        access.check_may_add_to(user, parent.thread)
    discussion = Discussion(
        owner=user,
        topic=topic,
        topic_source=proposal.topic_source,
        mode=format.name,
        rounds=format.rounds or options.rounds or DEFAULT_ROUNDS,
        stored_options=options.given,
        wants_infographic=bool(options.infographic),
        parent=parent,
        request_key=proposal.request_key,
        trusted=proposal.from_command,
        on_server=not proposal.from_command,
    )
    discussion.thread = parent.thread if parent else discussion.pk
    seats, warnings = take_seats(user, proposal, options, backends)
    if options.ask:
        # No call is spent on a title.
        asked = f"To {seats[0].name}: {' '.join(topic[:400].split())}"
        discussion.title = Truncator(asked).chars(LONGEST_TITLE)
    if options.infographic:
        infographics.painters(backends)
        if not format.has_conclusion(options):
            raise CouncilError(
                "An infographic is drawn from the summary. Keep the summary, or go without both."
            )
    visits = privacy.Visits(discussion)
    release_connection()
    with _readers.setdefault(user and user.pk, threading.Semaphore()):
        read = _read(proposal, topic, visits)
        privacy.check_material(discussion, read.sources)
        names = {source.name for source in read.sources}
        earlier = threads.attachments(discussion, user)
        inherited = [row for row in earlier if row.name not in names]
        check_limits([*inherited, *read.sources], local=proposal.from_command)
        with closing(Database(each for each in read.sources if not each.in_folder)) as tables:
            remarks = read.notices + tables.notices()
    discussion.title = discussion.title or title_for(topic, read.sources)
    pick = chairs_pick.plan(proposal, options, seats, backends)
    discussion.casting = pick.stored
    # A command asks about unread links. Anywhere else they end the start, so nothing is paid for.
    may_start = not read.failures or options.allow_unread_links or proposal.from_command
    may_pick = may_start and not (format.picks_panel or proposal.is_dry_run)
    if may_pick and lineup.is_auto(proposal, user):
        try:
            seats, warnings = _picked(proposal, options, backends, discussion)
        except CouncilError as error:
            warnings.append(f"The default panel sits, because none was picked. {error}")
    if proposal.from_command:
        refs = [*(seat.councilor_ref for seat in seats), *(offer.ref for offer in pick.offers)]
        check_reviewers(refs, read.sources)
    discussion.notices = warnings + tools.notices(seats, options, user) + remarks
    return Prepared(
        discussion, seats, read.sources, inherited, read.failures, backends, visits.rows
    )


def _picked(
    proposal: Proposal, options: Options, backends: Backends, discussion: Discussion
) -> tuple[list[Seat], list[str]]:
    suggestion = suggest(proposal, options, backends, discussion.pk)
    refs = tuple(offer.ref for offer, _ in suggestion.reasons)
    named = replace(proposal, options=replace(proposal.options, councilors=refs))
    seats, warnings = take_seats(backends.user, named, options, backends)
    return seats, suggestion.notices + warnings


def _read(proposal: Proposal, topic: str, visits: privacy.Visits) -> ReadResult:
    # First, so that the change and its files keep their names.
    change, uploads = unpack(proposal.uploads)
    results = [change]
    if proposal.paths:
        results.append(read_paths(proposal.paths))
    if uploads:
        results.append(read_uploads(uploads))
    if not proposal.is_dry_run and (links := [*links_in(topic), *proposal.links]):
        results.append(read_links(links, allow_private=proposal.from_command, visit=visits))
    return merge(*results)
