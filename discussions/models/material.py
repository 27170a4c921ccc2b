from typing import Literal, Self, cast

from django.db import models
from django.utils import timezone

from billing.models import COST
from councillib.documents.source import Source
from councillib.providers.contract import Image
from discussions.formats.values import TurnStatus
from discussions.models.discussion import Discussion
from discussions.models.fields import choices


class Attachment(models.Model):
    """A source as it was read, so that citations still open after the file has changed."""

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="attachments")
    name = models.TextField()
    kind = models.CharField(max_length=8)
    size = models.PositiveBigIntegerField(help_text="Bytes in the original.")
    characters = models.PositiveIntegerField(help_text="Length of the text that was read.")
    by_tool = models.BooleanField(default=False, help_text="Fetched by the Scholar.")
    media_type = models.CharField(max_length=40, blank=True)
    text = models.TextField(blank=True)
    image = models.BinaryField(default=b"")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, source: Source, discussion: Discussion, *, by_tool: bool = False) -> Self:
        image = source.image or Image("", b"")
        return cls(
            discussion=discussion,
            name=source.name,
            kind=source.kind,
            size=source.size,
            characters=len(source.text),
            by_tool=by_tool,
            media_type=image.media_type,
            text=source.text,
            image=image.data,
        )

    @property
    def source(self) -> Source:
        image = Image(self.media_type, bytes(self.image)) if self.media_type else None
        kind = cast(Literal["file", "link", "image"], self.kind)
        return Source(self.name, kind, self.text, self.size, image)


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
