from decimal import Decimal
from typing import Any

from django.contrib.auth.models import Group, User
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

# Dollars, fine enough for the price of one cached token.
COST: dict[str, Any] = {"max_digits": 15, "decimal_places": 9}
LIMIT: dict[str, Any] = {"max_digits": 10, "decimal_places": 2, "null": True, "blank": True}


class Charge(models.Model):
    """One attempt at a call. It outlives its discussion and its owner, so nothing is refunded."""

    class State(models.TextChoices):
        # At its largest cost: it is under way, or its process died before it ended.
        RESERVED = "reserved"
        SETTLED = "settled"
        # The provider refused it, or was never reached.
        UNBILLED = "unbilled"
        # No call to a model: something else left the site, and the row says where it went.
        FREE = "free"

    class Purpose(models.TextChoices):
        TURN = "turn"
        INFOGRAPHIC = "infographic"
        COUNCILOR = "councilor"
        PANEL = "panel"
        TEST = "test"
        EVALUATION = "evaluation"
        LINK = "link"
        TOOL = "tool"
        WEBHOOK = "webhook"
        MAIL = "mail"
        BRIEF = "brief"

    owner = models.ForeignKey(
        User, models.SET_NULL, null=True, blank=True, related_name="+", db_index=False
    )
    discussion_id = models.CharField(max_length=12, blank=True, db_index=True)
    lease = models.CharField(max_length=32, blank=True, help_text="Of the run that made the call.")
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.TURN)
    state = models.CharField(max_length=8, choices=State, default=State.SETTLED)
    at = models.DateTimeField(default=timezone.now, db_index=True)
    backend = models.TextField()
    model = models.TextField()
    on_site_key = models.BooleanField()
    input_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()
    cost = models.DecimalField(**COST, null=True, blank=True, help_text="Empty if unknown.")
    counted = models.DecimalField(**COST, help_text="What it counts for against limits.")
    failure = models.CharField(
        max_length=20, blank=True, db_default="", default="", help_text="The kind of error, if any."
    )
    host = models.TextField(blank=True, db_default="", default="", help_text="Where it went.")
    inside = models.BooleanField(
        db_default=False, default=False, help_text="The host was the organisation's own."
    )
    sent = models.JSONField(
        null=True, blank=True, help_text="The ids of what it carried. Empty if not recorded."
    )
    thread = models.CharField(
        max_length=12,
        blank=True,
        db_default="",
        default="",
        help_text="Set for a follow-up's calls.",
    )

    class Meta:
        indexes = [
            models.Index(fields=["owner", "at"], name="charges_by_person"),
            models.Index(fields=["thread"], name="charges_by_thread"),
        ]

    def __str__(self) -> str:
        return f"{self.backend}/{self.model}"


class Tally(models.Model):
    """The totals of the charges up to one id. One row at most, which `billing.tally` keeps."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    through = models.BigIntegerField(default=0)
    totals = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Totals through charge {self.through}"


class Allowance(models.Model):
    """Limits for one person, for each member of a group or, with neither, the default ones."""

    user = models.OneToOneField(
        User,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Leave this and the group empty to set the limits for everyone who is not staff.",
    )
    group = models.OneToOneField(
        Group,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Each member who is not staff gets these limits, unless they have their own.",
    )
    monthly_budget = models.DecimalField(
        **LIMIT,
        default=20,
        validators=[MinValueValidator(0)],
        help_text="Dollars a calendar month on the site's keys. Empty is no limit.",
    )
    discussion_cap = models.DecimalField(
        "cap on a discussion",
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
    storage_megabytes = models.PositiveIntegerField(
        "storage",
        null=True,
        blank=True,
        default=500,
        help_text="Megabytes of sources that one person may keep. Empty is no limit.",
    )
    unknown_price = models.DecimalField(
        "rate for unknown prices",
        max_digits=10,
        decimal_places=2,
        default=10,
        validators=[MinValueValidator(0)],
        help_text="Dollars that a million tokens count for when the model's price is unknown.",
    )

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(user=None) | models.Q(group=None),
                name="limits_for_one",
                violation_error_message="Choose a person or a group, not both.",
            )
        ]

    def __str__(self) -> str:
        if self.group:
            return f"Each member of {self.group}"
        return str(self.user or "Everyone who is not staff")

    def if_group_deleted(self) -> str:
        return (
            "Its limits will be lifted. Members get those of their other groups or the default "
            "ones, which may be higher."
        )

    def lower_cap(self, chosen: Decimal | None) -> Decimal | None:
        """Returns the cap that holds for a discussion that was started with this one."""
        return min((cap for cap in (self.discussion_cap, chosen) if cap is not None), default=None)


class OwnAddress(models.Model):
    """An address that staff say is the organisation's own, with everything under its path."""

    url = models.CharField(
        "address",
        max_length=500,
        unique=True,
        help_text="Such as https://llm.example.com/v1 or smtp://mail.example.com:587.",
    )

    class Meta:
        ordering = ["url"]
        verbose_name_plural = "own addresses"

    def __str__(self) -> str:
        return self.url


class PrivacyRule(models.Model):
    """Where the text of a group's members may go or, with no group, everyone's."""

    group = models.OneToOneField(
        Group,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Leave empty for the whole site.",
    )
    local_only = models.BooleanField("require local only", default=False)
    backends = models.JSONField(
        default=list, blank=True, help_text="The only backends allowed. Empty is all of them."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Coalesce("group", 0, output_field=models.IntegerField()), name="one_rule_each"
            )
        ]

    def __str__(self) -> str:
        return str(self.group or "The whole site")

    @property
    def in_words(self) -> str:
        said = ["Local only is required."] if self.local_only else []
        said += [f"Only {', '.join(self.backends)} may be used."] if self.backends else []
        return " ".join(said) or "No restriction."

    def if_group_deleted(self) -> str:
        return f"Its privacy rule will no longer hold: {self.in_words}"
