from django.contrib.auth.models import User
from django.db import models
from django.db.models.functions import Coalesce

LONGEST_BACKGROUND = 10_000


class Background(models.Model):
    """What a person, or the site, keeps at hand to tell the council."""

    user = models.ForeignKey(
        User,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Empty: the site's.",
    )
    text = models.TextField(max_length=LONGEST_BACKGROUND)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Coalesce("user", 0, output_field=models.IntegerField()), name="one_background_each"
            )
        ]

    def __str__(self) -> str:
        return f"Background of {self.user or 'the site'}"
