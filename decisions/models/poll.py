import secrets

from django.contrib.auth.models import Group, User
from django.db import models
from django.utils import timezone

from discussions.models import Discussion


def new_key() -> str:
    return secrets.token_hex(8)


class Poll(models.Model):
    discussion = models.OneToOneField(Discussion, models.CASCADE, related_name="+")
    options = models.JSONField(
        default=list, blank=True, help_text="If empty, the council's until the first view is given."
    )
    groups = models.ManyToManyField(
        Group, blank=True, related_name="+", help_text="Whoever joins one is asked too."
    )
    anonymous = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True, blank=True)
    settled = models.BooleanField(
        default=False, help_text="The outcome is known, so no view can be given or changed."
    )

    def __str__(self) -> str:
        return str(self.discussion)


class Invitation(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        ANSWERED = "answered"
        DECLINED = "declined"

    poll = models.ForeignKey(Poll, models.CASCADE, related_name="invitations", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    unprejudiced = models.BooleanField(
        default=True, help_text="They could not have read any view before they were invited."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["poll", "user"], name="one_invitation_each")]

    def __str__(self) -> str:
        # The admin lists this, and a view, when a user is deleted.
        return f"To {self.user}"


class Stance(models.Model):
    """A person's view as it stands, and as they first gave it."""

    # Random, because numbers in sequence would tell who answered an anonymous poll when.
    id = models.CharField(primary_key=True, max_length=16, default=new_key, editable=False)
    poll = models.ForeignKey(Poll, models.CASCADE, related_name="stances", db_index=False)
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    option = models.TextField()
    confidence = models.PositiveSmallIntegerField()
    reason = models.TextField(blank=True)
    first_option = models.TextField()
    first_confidence = models.PositiveSmallIntegerField()
    first_reason = models.TextField(blank=True)
    blind = models.BooleanField(help_text="The first was given before they could see any other.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["poll", "user"], name="one_stance_each")]

    def __str__(self) -> str:
        return "A view"
