from django.db import models
from django.utils import timezone

from billing.models import COST
from discussions.formats.values import TurnStatus
from discussions.models.discussion import Discussion
from discussions.models.fields import choices


class Infographic(models.Model):
    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="infographics")
    backend = models.TextField(blank=True)
    model = models.TextField(blank=True)
    status = models.CharField(max_length=10, choices=choices(TurnStatus), db_index=True)
    error = models.TextField(blank=True)
    cost = models.DecimalField(
        **COST, null=True, blank=True, default=0, help_text="Empty if unknown."
    )
    created_at = models.DateTimeField(default=timezone.now)
    media_type = models.CharField(max_length=40, blank=True)
    image = models.BinaryField(default=b"")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Infographic {self.pk}"
