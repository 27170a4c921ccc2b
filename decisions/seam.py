"""What this app adds to a discussion's page and exports. See `discussions.team.Team`."""

from decisions.export import positions
from decisions.export import team_keys as export
from decisions.notifications.causes import runs_ended
from decisions.pages import blind_page, invitation, section

__all__ = ["blind_page", "export", "invitation", "positions", "runs_ended", "section"]
