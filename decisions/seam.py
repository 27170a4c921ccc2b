"""What this app adds to a discussion's page and exports. See `discussions.team.Team`."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User

from decisions.briefs import editing
from decisions.export import positions, team_keys
from decisions.notes import exposures
from decisions.notifications.causes import runs_ended
from decisions.pages import blind_page, invitation, section
from discussions.models import Discussion, Seat, Turn

__all__ = ["blind_page", "export", "exposures", "invitation", "positions", "runs_ended", "section"]


def export(
    discussion: Discussion,
    reader: User | None,
    seats: Sequence[Seat],
    turns: Sequence[Turn],
    *,
    blind: bool,
) -> dict[str, Any]:
    brief = None if blind else editing.standing_from(discussion, seats, turns).export()
    return {**team_keys(discussion, reader, blind=blind), "brief": brief}
