import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Self

from django.db import models, transaction

from councillib.documents.source import Sheet
from councillib.providers.contract import Image

BATCH = 500


class ContentManager(models.Manager["Content"]):
    def store(self, contents: Iterable["Content"]) -> int:
        """Saves those that are new, and counts them. Its transaction keeps the rest from going."""
        remaining, count = iter({each.pk: each for each in contents}.values()), 0
        while batch := list(islice(remaining, BATCH)):
            rows = self.filter(pk__in=[each.pk for each in batch]).select_for_update(no_key=True)
            held = set(rows.order_by("pk").values_list("pk", flat=True))
            new = [each for each in batch if each.pk not in held]
            count += len(self.bulk_create(new, ignore_conflicts=True))
        return count

    def free_unused(self) -> None:
        unused = self.filter(attachments=None, seats=None).values_list("pk", flat=True)
        remaining = iter(list(unused))
        while batch := list(islice(remaining, BATCH)):
            with transaction.atomic():
                # Locked and then checked again, because a new discussion may be taking one up.
                list(self.filter(pk__in=batch).order_by("pk").select_for_update().values_list("pk"))
                self.filter(pk__in=list(unused.filter(pk__in=batch))).only("pk").delete()


class Content(models.Model):
    """A source or a prompt, stored once however many discussions use it."""

    digest = models.CharField(primary_key=True, max_length=64)
    size = models.PositiveBigIntegerField(help_text="Bytes stored.")
    media_type = models.CharField(max_length=40, blank=True)
    text = models.TextField(blank=True)
    sheets = models.JSONField(default=list, blank=True, help_text="Each one's name and its CSV.")
    image = models.BinaryField(default=b"")

    objects = ContentManager()

    def __str__(self) -> str:
        return self.digest

    @classmethod
    def of(cls, text: str, image: Image | None = None, sheets: Sequence[Sheet] = ()) -> Self:
        """Returns an unsaved row, named by what it holds."""
        image, tables = image or Image("", b""), [[sheet.name, sheet.csv] for sheet in sheets]
        parts = (text.encode(), image.data, json.dumps(tables).encode() if tables else b"")
        digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts))
        return cls(
            digest.hexdigest(), sum(map(len, parts)), image.media_type, text, tables, image.data
        )
