from django.contrib.auth.models import User
from django.db import models

from discussions.models import Discussion


class BriefEdit(models.Model):
    """One part of a brief in its owner's words. A part without one follows the record."""

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=20)
    heading = models.TextField(blank=True)
    text = models.TextField(blank=True)
    draft_mark = models.CharField(max_length=16, help_text="Of the draft that its owner last saw.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["discussion", "key"], name="one_edit_per_part")
        ]

    def __str__(self) -> str:
        return f"{self.key} in {self.discussion_id}"


class BriefLink(models.Model):
    """A brief as it was sent, for whoever has the token. Read it through `briefs.links`."""

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="+")
    made_by = models.ForeignKey(User, models.CASCADE, related_name="brief_links")
    digest = models.CharField(max_length=64, unique=True)
    note = models.CharField("for", max_length=100, blank=True)
    created_at = models.DateTimeField("made")
    expires_at = models.DateTimeField("expires")
    parts = models.JSONField()

    class Meta:
        verbose_name = "link to a brief"
        verbose_name_plural = "links to briefs"
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"Link {self.pk} to the brief of {self.discussion_id}"
