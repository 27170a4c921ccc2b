"""Who sits: the councilors and models that a proposal names, or leaves to be chosen."""

from pathlib import Path

from django.contrib.auth.models import User
from django.db.models import Q

from councillib.errors import CouncilError
from councilors import panels
from councilors import services as library
from councilors.models import TRUSTED, Councilor
from councilors.panels import MAX_SEATS
from councilors.persona import Persona
from councilors.storage import folders
from discussions import saved_panels
from discussions.formats.registry import format_for
from discussions.formats.values import Format
from discussions.start.options import Options
from discussions.start.proposal import Proposal
from settings_app.backends.catalog import Backends

AUTO = "auto"


def is_auto(proposal: Proposal, user: User | None) -> bool:
    """Says whether the person asked for a panel to be picked."""
    refs = proposal.options.councilors or ()
    if AUTO not in refs or _is_a_councilor(proposal, user):
        return False
    if set(refs) != {AUTO} or proposal.options.panel or proposal.council_folder:
        raise CouncilError("`auto` picks the whole panel. Give it alone, or name every councilor.")
    return True


def chair_picks(proposal: Proposal, options: Options, backends: Backends) -> bool:
    format = format_for(options)
    if not format.picks_panel or proposal.keeps_seats(format, backends.user):
        return False
    is_chosen = proposal.names_a_panel or backends.preferences.default_councilor_ids
    return not is_chosen or is_auto(proposal, backends.user)


def panel(
    proposal: Proposal, options: Options, backends: Backends
) -> tuple[list[Persona], list[str]]:
    """Returns the personas, and why any are left out. Until a pick is made, the default panel."""
    user, given = backends.user, proposal.options
    if not proposal.names_a_panel or is_auto(proposal, user):
        return _default(proposal, options, backends), []
    _check_size(len(given.councilors or ()))
    personas = panels.personas_in(proposal.council_folder) if proposal.council_folder else []
    absent: list[str] = []
    if given.panel:
        refs, absent = saved_panels.members(user, saved_panels.find(user, given.panel), backends)
        if not refs:
            raise CouncilError(" ".join([*absent, "Nobody in that panel is left. Choose others."]))
        # A panel never names a folder, since anyone may have saved it.
        personas += panels.personas(refs, user, allow_paths=False)
    if given.councilors:
        named = panels.personas(given.councilors, user, allow_paths=proposal.from_command)
        personas += [persona for persona in named if persona not in personas]
    _check_size(len(personas))
    return personas, absent


def player(proposal: Proposal, user: User | None, format: Format, role: str) -> Persona:
    if ref := (proposal.options.roles or {}).get(role):
        return panels.personas([ref], user, allow_paths=proposal.from_command)[0]
    return panels.personas([f"{format.name}/{role}"], user, allow_paths=False)[0]


def _default(proposal: Proposal, options: Options, backends: Backends) -> list[Persona]:
    user, format = backends.user, format_for(options)
    folder = Path.cwd() if proposal.from_command else None
    try:
        # A forced backend replaces the councilors' own, and whatever is wrong with those.
        return panels.default_panel(user, folder, None if options.backend else backends)
    except CouncilError as error:
        is_for_the_chair = format.picks_panel and isinstance(error, panels.TooManyError)
        if is_for_the_chair or is_auto(proposal, user):
            return panels.starters(user)
        raise


def _is_a_councilor(proposal: Proposal, user: User | None) -> bool:
    """Says whether `auto` is the id of one of staff's councilors, or of the person's own."""
    places = (Path(AUTO), Path("council", AUTO)) if proposal.from_command else ()
    library.discover_all()
    theirs = Councilor.objects.visible_to(user).filter(TRUSTED | Q(owner=user), handle=AUTO)
    return any(map(folders.find_about, places)) or theirs.exists()


def _check_size(count: int) -> None:
    if count > MAX_SEATS:
        raise CouncilError(f"A council has at most {MAX_SEATS} seats, not {count}. Choose fewer.")
