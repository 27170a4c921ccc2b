from decisions.models.comment import Comment
from decisions.models.poll import Invitation, Poll, Stance

__all__ = ["Comment", "Invitation", "Poll", "Stance"]
