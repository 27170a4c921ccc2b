from discussions.models.admin_reading import AdminReading
from discussions.models.attachment import Attachment
from discussions.models.content import Content
from discussions.models.discussion import Access, Blindfold, Discussion, Share, Status
from discussions.models.evaluation import ArmAnswer, Evaluation, Question
from discussions.models.infographic import Infographic
from discussions.models.panel import Panel
from discussions.models.turn import Seat, Turn

__all__ = [
    "Access",
    "AdminReading",
    "ArmAnswer",
    "Attachment",
    "Blindfold",
    "Content",
    "Discussion",
    "Evaluation",
    "Infographic",
    "Panel",
    "Question",
    "Seat",
    "Share",
    "Status",
    "Turn",
]
