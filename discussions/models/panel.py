from django.contrib.auth.models import Group, User
from django.db import models


class Panel(models.Model):
    """A set of councilors and models that is seated often. A built-in one is never saved."""

    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=60)
    councilor_ids = models.JSONField("councilors")
    shared = models.BooleanField("shared with the site", default=False)
    groups = models.ManyToManyField(
        Group, blank=True, related_name="+", verbose_name="shared with groups"
    )

    # How many of its councilors are left out of `councilor_ids`, for a reader who may not see them.
    withheld = 0

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_panel_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def reach(self) -> str:
        if self.pk is None:
            return "built in"
        return "shared" if self.shared or self.groups.all() else "private"
