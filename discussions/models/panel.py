from django.contrib.auth.models import User
from django.db import models


class Panel(models.Model):
    """A set of councilors that a person seats often."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=60)
    councilor_ids = models.JSONField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_panel_per_name")]

    def __str__(self) -> str:
        return self.name
