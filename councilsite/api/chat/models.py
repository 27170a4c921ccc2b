from django.db import models
from django.db.models.functions import Now

from discussions.models import Discussion


class ChatRequest(models.Model):
    """One request for a completion, kept for a few minutes so that any server knows its retry."""

    class State(models.TextChoices):
        WAITING = "waiting"
        LEFT = "left"
        ANSWERED = "answered"

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, db_index=True, help_text="Of what was asked.")
    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    seen_at = models.DateTimeField(db_default=Now(), help_text="Renewed while its client waits.")

    def __str__(self) -> str:
        return f"request for {self.discussion_id}"
