from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from discussions.models.discussion import Discussion


class AdminReading(models.Model):
    """A superuser's look, in the admin, at a discussion that was not shared with them."""

    class What(models.TextChoices):
        TRANSCRIPT = "transcript", "read it"
        EXPORT = "export", "downloaded it"
        PICTURE = "picture", "opened its infographic"
        FOLLOW_UP = "follow_up", "opened it for a follow-up"

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="admin_readings")
    reader = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    username = models.CharField(max_length=150, help_text="Outlives the reader's account.")
    what = models.CharField(max_length=12, choices=What)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-at"]

    def __str__(self) -> str:
        return f"{self.username} {self.get_what_display()}"
