from typing import Self

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q
from django.utils import timezone

from discussions.formats import answers
from discussions.models import Discussion


def is_due() -> Q:
    return Q(reviewed_at=None, review_on__lte=timezone.localdate())


class DecisionQuerySet(models.QuerySet["Decision"]):
    def due(self) -> Self:
        """Selects those whose review date has come, and that have no outcome yet."""
        return self.filter(is_due())


class Decision(models.Model):
    """What people decided, and how it turned out. Only `decisions.records` writes it."""

    discussion = models.OneToOneField(Discussion, models.CASCADE, related_name="+")
    version = models.PositiveIntegerField(default=0, help_text="Its latest revision's number.")
    created_at = models.DateTimeField(default=timezone.now)
    review_on = models.DateField(null=True, blank=True)
    reviewed_at = models.DateTimeField(
        null=True, blank=True, help_text="When the outcome was first recorded."
    )
    recorded_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    likelihood = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="Of what is expected, from 0 to 100."
    )
    words = models.TextField(
        blank=True, help_text="Its words and its question's, folded, between spaces."
    )
    option = models.TextField()
    right_option = models.TextField(blank=True, help_text="Empty if nobody can tell.")
    decided_by = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    expected = models.TextField(blank=True)
    outcome = models.TextField(blank=True)

    objects = DecisionQuerySet.as_manager()

    class Meta:
        indexes = [
            # Holds all that a list is filtered and ordered by.
            models.Index(
                fields=["discussion", "reviewed_at", "review_on", "created_at"],
                name="decision_listed",
            ),
            models.Index(fields=["review_on"], condition=Q(reviewed_at=None), name="decision_due"),
        ]

    def __str__(self) -> str:
        # Without its words, since the admin's lists and log show this.
        return f"Decision in {self.discussion_id}"

    def get_absolute_url(self) -> str:
        return f"{Discussion(pk=self.discussion_id).get_absolute_url()}#decision"

    @property
    def is_due(self) -> bool:
        has_come = self.review_on is not None and self.review_on <= timezone.localdate()
        return has_come and not self.reviewed_at

    @property
    def proved_right(self) -> bool:
        return bool(self.right_option) and answers.same(self.option, self.right_option)


class Revision(models.Model):
    """A decision as it stood after one change."""

    decision = models.ForeignKey(Decision, models.CASCADE, related_name="revisions", db_index=False)
    version = models.PositiveIntegerField()
    author = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    content = models.JSONField(help_text="A `shape.Recorded`.")

    class Meta:
        ordering = ["version"]
        constraints = [
            models.UniqueConstraint(fields=["decision", "version"], name="one_per_version")
        ]

    def __str__(self) -> str:
        return f"Version {self.version}"


class Score(models.Model):
    """How one answer fared. Stored with the outcome, so that a track record only adds up."""

    class Kind(models.IntegerChoices):
        COUNCIL = 1
        TEAM = 2
        DECISION = 3
        COUNCILOR = 4
        MODEL = 5
        PERSON = 6

    decision = models.ForeignKey(Decision, models.CASCADE, related_name="scores")
    kind = models.PositiveSmallIntegerField(choices=Kind)
    name = models.TextField(blank=True, help_text="The councilor's or the model's.")
    # Not a cascade, whose list in the admin would tell which anonymous polls a user answered.
    user = models.ForeignKey(
        User, models.SET_NULL, null=True, blank=True, related_name="+", db_index=False
    )
    hit = models.PositiveSmallIntegerField(help_text="1 or 0.")
    brier = models.FloatField(null=True, blank=True, help_text="Empty without a confidence.")

    class Meta:
        indexes = [
            # A track record is one pass over this, already in its groups.
            models.Index(
                fields=["user", "kind", "name", "decision", "hit", "brier"], name="score_totals"
            )
        ]

    def __str__(self) -> str:
        return f"Score in decision {self.decision_id}"
