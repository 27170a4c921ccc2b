from discussions.models.discussion import Access, Discussion, Share, Status
from discussions.models.material import Attachment, Infographic
from discussions.models.money import Allowance, Charge
from discussions.models.panel import Panel
from discussions.models.turn import Seat, Turn

__all__ = [
    "Access",
    "Allowance",
    "Attachment",
    "Charge",
    "Discussion",
    "Infographic",
    "Panel",
    "Seat",
    "Share",
    "Status",
    "Turn",
]
