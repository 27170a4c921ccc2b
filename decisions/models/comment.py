from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from discussions.models import Discussion, Turn


class Comment(models.Model):
    """Words between people. No model sees them, unless someone reconvenes the council on them."""

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="+")
    author = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="replies"
    )
    turn = models.ForeignKey(
        Turn,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="Where code found the quotation.",
    )
    quote = models.TextField(blank=True)
    text = models.TextField(blank=True, help_text="Empty once deleted, if it has replies.")
    request_key = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        # Without its words, since the admin lists this when a user is deleted.
        return f"Comment {self.pk}"

    def get_absolute_url(self) -> str:
        return f"{Discussion(pk=self.discussion_id).get_absolute_url()}#comment-{self.pk}"
