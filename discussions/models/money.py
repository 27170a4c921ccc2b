from django.contrib.auth.models import User
from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone

from discussions.models.discussion import Discussion
from discussions.models.fields import COST, LIMIT


class Charge(models.Model):
    """One billed call. It outlives its discussion, so that deleting one refunds nothing."""

    owner = models.ForeignKey(
        User, models.CASCADE, null=True, blank=True, related_name="+", db_index=False
    )
    discussion = models.ForeignKey(
        Discussion, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    at = models.DateTimeField(default=timezone.now, db_index=True)
    backend = models.TextField()
    model = models.TextField()
    on_site_key = models.BooleanField()
    input_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()
    cost = models.DecimalField(**COST, null=True, blank=True, help_text="Empty if unknown.")
    counted = models.DecimalField(**COST, help_text="What it counts for against limits.")

    class Meta:
        indexes = [models.Index(fields=["owner", "at"])]

    def __str__(self) -> str:
        return f"{self.backend}/{self.model}"


class Allowance(models.Model):
    """Limits for one person or, with no person, for everyone who is not staff."""

    user = models.OneToOneField(
        User,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Leave empty to set the limits for everyone who is not staff.",
    )
    monthly_budget = models.DecimalField(
        **LIMIT,
        default=20,
        validators=[MinValueValidator(0)],
        help_text="Dollars a calendar month on the site's keys. Empty is no limit.",
    )
    discussion_cap = models.DecimalField(
        **LIMIT,
        default=5,
        validators=[MinValueValidator(0)],
        help_text="Dollars after which a discussion stops until it is resumed. Empty is no limit.",
    )
    max_running = models.PositiveSmallIntegerField(
        "discussions at once",
        null=True,
        blank=True,
        default=3,
        validators=[MinValueValidator(1)],
        help_text="Further ones wait their turn. Empty is no limit.",
    )
    unknown_price = models.DecimalField(
        max_digits=10,
        decimal_places=2,
        default=10,
        validators=[MinValueValidator(0)],
        help_text="Dollars that a million tokens count for when the model's price is unknown.",
    )

    def __str__(self) -> str:
        return str(self.user or "Everyone who is not staff")
