from decisions.models.background import Background
from decisions.models.brief import BriefEdit, BriefLink
from decisions.models.comment import Comment
from decisions.models.decision import Decision, Revision, Score
from decisions.models.notification import Delivery, Mailbox, Notification, Webhook
from decisions.models.poll import Invitation, Poll, Stance
from decisions.models.retention import Expiry, Retention

__all__ = [
    "Background",
    "BriefEdit",
    "BriefLink",
    "Comment",
    "Decision",
    "Delivery",
    "Expiry",
    "Invitation",
    "Mailbox",
    "Notification",
    "Poll",
    "Retention",
    "Revision",
    "Score",
    "Stance",
    "Webhook",
]
