from django.contrib.auth.models import User
from django.db import models

from councilsite.accounts.sso.models import ClaimedMembership, Identity, KeptGroup, SignOn

__all__ = ["ApiToken", "ClaimedMembership", "Identity", "KeptGroup", "Link", "SignOn", "Submission"]


class Link(models.Model):
    """A link that works once. Its row is deleted when it is used or revoked."""

    class Purpose(models.TextChoices):
        SETUP = "setup"
        INVITATION = "invitation"
        RESET = "reset"

    purpose = models.CharField(max_length=10, choices=Purpose)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    made_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    # Whose password a reset link sets.
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="reset_links")
    note = models.CharField(max_length=100, blank=True)
    makes_staff = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.purpose} link"


class Submission(models.Model):
    """A form that was sent, with its encrypted response once there is one."""

    digest = models.CharField(max_length=64, primary_key=True)
    response = models.BinaryField(null=True)
    sent_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return f"form sent at {self.sent_at}"


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    last_characters = models.CharField(max_length=4)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name
