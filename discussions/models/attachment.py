from collections.abc import Callable, Iterable
from typing import Literal, TypeVar, cast

from django.db import models, transaction

from councillib.documents import memory
from councillib.documents.source import Sheet, Source
from councillib.providers.contract import Image
from discussions.models.content import Content
from discussions.models.discussion import Discussion

T = TypeVar("T")


class AttachmentManager(models.Manager["Attachment"]):
    def attach(
        self, sources: Iterable[Source], discussion: Discussion, *, by_tool: bool = False
    ) -> list["Attachment"]:
        rows = [
            Attachment(
                discussion=discussion,
                content=Content.of(source.text, source.image, source.sheets),
                name=source.name,
                kind=source.kind,
                size=source.size,
                characters=len(source.text),
                weight=source.weight,
                in_folder=source.in_folder,
                by_tool=by_tool,
            )
            for source in sources
        ]
        with transaction.atomic():
            Content.objects.store(row.content for row in rows)
            return self.bulk_create(rows)


class Attachment(models.Model):
    """A source as it was read, so that citations still open after the file has changed."""

    discussion = models.ForeignKey(Discussion, models.CASCADE, related_name="attachments")
    content = models.ForeignKey(Content, models.PROTECT, related_name="attachments")
    name = models.TextField()
    kind = models.CharField(max_length=8)
    size = models.PositiveBigIntegerField(help_text="Bytes in the original.")
    characters = models.PositiveIntegerField(help_text="Length of the text that was read.")
    weight = models.PositiveIntegerField(default=0, help_text="What its text counts for in limits.")
    in_folder = models.BooleanField(default=False, help_text="Found in an attached folder.")
    by_tool = models.BooleanField(default=False, help_text="Fetched by a councilor.")

    objects = AttachmentManager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def source(self) -> Source:
        content, kind = self.content, cast(Literal["file", "link", "image", "change"], self.kind)
        image = Image(content.media_type, bytes(content.image)) if content.media_type else None
        sheets = tuple(Sheet(*sheet) for sheet in content.sheets)
        return Source(self.name, kind, content.text, self.size, image, sheets, self.in_folder)

    def read(self, take: Callable[[Source], T]) -> T:
        """Returns what `take` makes of its text, which is loaded once there is memory for it."""
        texts = Content.objects.values_list("text", flat=True)
        with memory.for_text(self.weight):
            return take(Source(self.name, "file", texts.get(pk=self.content_id), self.size))
