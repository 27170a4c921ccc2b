import secrets
from datetime import timedelta
from typing import Self

from django.contrib.auth.models import Group, User
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator

from discussions.formats.registry import ALL_FORMATS, mode_choices
from discussions.formats.values import Format
from discussions.start.options import Options

LEASE = timedelta(seconds=10)


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETE = "complete"
    PARTIAL = "partial"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


ACTIVE = (Status.QUEUED, Status.RUNNING)


class Access(models.IntegerChoices):
    NONE = 0, "No access"
    READ = 1, "Can read"
    COMMENT = 2, "Can comment"
    TAKE_PART = 3, "Can take part"
    OWN = 4, "Owner"


def new_id() -> str:
    return secrets.token_hex(6)


def new_seed() -> int:
    return secrets.randbits(31)


class DiscussionQuerySet(models.QuerySet["Discussion"]):
    def active(self) -> Self:
        return self.filter(status__in=ACTIVE)

    def attended(self) -> Self:
        """Running, under a lease that has not lapsed."""
        return self.filter(status=Status.RUNNING, heartbeat_at__gte=Now() - LEASE)

    def unattended(self) -> Self:
        """Active, but with nobody's lease on them. The database's clock decides."""
        return self.active().filter(Q(heartbeat_at=None) | Q(heartbeat_at__lt=Now() - LEASE))


class Discussion(models.Model):
    id = models.CharField(primary_key=True, max_length=12, default=new_id, editable=False)
    owner = models.ForeignKey(
        User, models.CASCADE, null=True, blank=True, related_name="+", db_index=False
    )
    site_access = models.PositiveSmallIntegerField(choices=Access.choices[:-1], default=Access.NONE)
    access_version = models.PositiveIntegerField(
        default=0, help_text="Raised when its sharing changes, for open pages to notice."
    )
    team_version = models.PositiveIntegerField(
        default=0, help_text="Raised by each view, comment or decision, for open pages to notice."
    )
    title = models.CharField(max_length=200, blank=True)
    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED, db_index=True)
    stop_reason = models.TextField(blank=True)

    mode = models.CharField(max_length=20, choices=mode_choices, default="freeform")
    rounds = models.PositiveSmallIntegerField(
        default=2, help_text="With any that interjections added."
    )
    seed = models.PositiveIntegerField(default=new_seed)
    stored_options = models.JSONField(default=dict, blank=True)
    wants_infographic = models.BooleanField(default=False, help_text="Until it has been ordered.")
    trusted = models.BooleanField(
        default=False, help_text="Begun by a command, so its links may reach private addresses."
    )

    parent = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="follow_ups"
    )
    thread = models.CharField(max_length=12, db_index=True, help_text="The first discussion's id.")
    request_key = models.CharField(
        max_length=300, blank=True, help_text="Makes a repeated request or import start nothing."
    )
    request_digest = models.CharField(
        max_length=64, blank=True, help_text="Tells a repeat from another request with that key."
    )

    on_server = models.BooleanField(default=False, help_text="Run by a server, not by a command.")
    lease = models.CharField(max_length=32, blank=True)
    heartbeat_at = models.DateTimeField(null=True, blank=True)
    stop_requested = models.BooleanField(default=False)
    wrap_up = models.BooleanField(default=False)
    skipped_seats = models.JSONField(
        default=list, blank=True, help_text="Numbers of the seats that this run goes on without."
    )
    interjectors = models.JSONField(
        default=list, blank=True, help_text="Ids of the others whose privacy rules now bind it."
    )
    reply = models.JSONField(
        default=dict, blank=True, help_text="The owner's answers to the chair, as they are typed."
    )
    recoveries = models.PositiveSmallIntegerField(
        default=0, help_text="How often this run has been taken over from a process that died."
    )

    created_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now, help_text="The last start or resume.")
    cap_since = models.DateTimeField(
        null=True, blank=True, help_text="When its cap began to count, if before the last resume."
    )
    completed_at = models.DateTimeField(null=True, blank=True)
    changed_at = models.DateTimeField(null=True, blank=True, help_text="By a person, last.")

    topic_source = models.CharField(max_length=8, default="inline")
    notices = models.JSONField(default=list, blank=True)
    casting = models.JSONField(
        default=dict, blank=True, help_text="Whom the chair may seat, until it has chosen."
    )
    topic = models.TextField()
    imported = models.JSONField(default=dict, blank=True, help_text="Imported keys with no field.")

    objects = DiscussionQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["owner", "-created_at"]),
            # Holds what a list filters by, so that rows that it skips are never read.
            models.Index(
                fields=["-created_at", "id", "owner", "site_access", "mode"], name="newest_first"
            ),
            models.Index(fields=["site_access"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "request_key"],
                condition=~Q(request_key=""),
                name="one_per_request",
            )
        ]

    def __str__(self) -> str:
        return self.title or Truncator(" ".join(self.topic[:400].split())).chars(80)

    def get_absolute_url(self) -> str:
        return reverse("discussions:detail", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def format(self) -> Format:
        return ALL_FORMATS[self.mode]

    @property
    def options(self) -> Options:
        return Options.of(self.stored_options)


class Share(models.Model):
    """Access for one person, or for whoever is in one group at the moment."""

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="shares")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", db_index=False)
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="+", db_index=False)
    access = models.PositiveSmallIntegerField(choices=Access.choices[1:-1], default=Access.READ)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["discussion", "user"], name="one_share_each"),
            models.UniqueConstraint(fields=["discussion", "group"], name="one_share_each_group"),
            models.CheckConstraint(
                condition=Q(user=None, group__isnull=False) | Q(user__isnull=False, group=None),
                name="share_for_one",
            ),
        ]
        # Each holds all that the access rule reads.
        indexes = [
            models.Index(fields=["user", "access", "discussion"], name="shares_by_person"),
            models.Index(fields=["group", "access", "discussion"], name="shares_by_group"),
        ]

    def __str__(self) -> str:
        return f"{self.user or self.group}: {self.get_access_display()}"


class Blindfold(models.Model):
    """Keeps every view in a discussion, and in the rest of its thread, from one person."""

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="blindfolds")
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "discussion"], name="one_blindfold_each")
        ]

    def __str__(self) -> str:
        return f"{self.user} in {self.discussion_id}"
