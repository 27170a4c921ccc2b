from datetime import timedelta

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from discussions.models import Discussion

FEWEST_DAYS, MOST_DAYS = 30, 36_500
# The least time between telling an owner and deleting.
NOTICE = timedelta(days=14)


class Retention(models.Model):
    """How long the site keeps discussions. One row at most, which `retention.set_days` writes."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    days = models.PositiveIntegerField(
        "days without activity",
        null=True,
        blank=True,
        validators=[MinValueValidator(FEWEST_DAYS), MaxValueValidator(MOST_DAYS)],
        help_text=f"At least {FEWEST_DAYS}. Empty keeps every discussion until someone deletes it.",
    )
    left_traces = models.BooleanField(
        default=False, editable=False, help_text="What it last deleted has yet to leave the disk."
    )

    class Meta:
        verbose_name_plural = "retention"
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_retention_row")]

    def __str__(self) -> str:
        return "Retention"


class Expiry(models.Model):
    """That an owner has been told when a discussion will go. Later activity makes it void."""

    discussion = models.OneToOneField(
        Discussion, models.CASCADE, primary_key=True, related_name="+"
    )
    told_at = models.DateTimeField()
    goes_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "expiries"

    def __str__(self) -> str:
        return f"Notice for {self.discussion_id}"
