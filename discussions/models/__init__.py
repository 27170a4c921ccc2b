from discussions.models.discussion import Access, Discussion, Share, Status
from discussions.models.material import Attachment, Infographic
from discussions.models.panel import Panel
from discussions.models.turn import Seat, Turn

__all__ = [
    "Access",
    "Attachment",
    "Discussion",
    "Infographic",
    "Panel",
    "Seat",
    "Share",
    "Status",
    "Turn",
]
