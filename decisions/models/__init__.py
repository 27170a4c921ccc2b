from decisions.models.background import Background
from decisions.models.brief import BriefEdit, BriefLink
from decisions.models.comment import Comment
from decisions.models.decision import Decision, Revision, Score
from decisions.models.notification import Delivery, Mailbox, Notification, Webhook
from decisions.models.poll import Invitation, Poll, Stance

__all__ = [
    "Background",
    "BriefEdit",
    "BriefLink",
    "Comment",
    "Decision",
    "Delivery",
    "Invitation",
    "Mailbox",
    "Notification",
    "Poll",
    "Revision",
    "Score",
    "Stance",
    "Webhook",
]
