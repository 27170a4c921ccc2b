"""What a command tells a discussion's owner, beyond what the export holds."""

from contextlib import suppress

# On Python 3.11 pydantic, which describes it for the API, reads only this TypedDict.
from typing_extensions import TypedDict

from councillib.errors import CouncilError
from discussions import infographics, privacy, threads
from discussions.models import Discussion, Status
from discussions.start.audience import audience_of
from discussions.start.preview import cost_warnings
from discussions.transcript import phrases


class Overview(TypedDict):
    # Changes each time that it is resumed.
    run: str
    # Who sees its text, as a sentence.
    audience: str
    # The chair has yet to pick the councilors.
    picksPanel: bool
    # An infographic is being drawn, or is about to be.
    isDrawing: bool
    # While it runs.
    costWarnings: list[str]
    deletionWarnings: list[str]


def overview(discussion: Discussion) -> Overview:
    backends, warnings = privacy.backends_for(discussion), []
    if discussion.is_active:
        size = threads.source_bytes(discussion, discussion.owner)
        # A key that has gone since the start is for the run to report.
        with suppress(CouncilError):
            seats = list(discussion.seats.select_related("character"))
            warnings = cost_warnings(discussion, seats, backends, size)
    has_ended = discussion.status in (Status.COMPLETE, Status.PARTIAL)
    return Overview(
        run=run_of(discussion),
        audience=audience_of(discussion, backends),
        picksPanel=bool(discussion.casting),
        isDrawing=(discussion.wants_infographic and discussion.on_server and has_ended)
        or infographics.pending().filter(discussion=discussion).exists(),
        costWarnings=warnings,
        deletionWarnings=deletion_warnings(discussion),
    )


def deletion_warnings(discussion: Discussion) -> list[str]:
    warnings = [phrases.TEAM_GOES_TOO] * bool(discussion.team_version)
    return warnings + [phrases.FOLLOW_UPS_KEEP] * discussion.follow_ups.exists()


def run_of(discussion: Discussion) -> str:
    return f"{discussion.queued_at.timestamp():.6f}"
