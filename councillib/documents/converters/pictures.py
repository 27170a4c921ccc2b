"""The pictures inside an Office document: sent if they are all there is, and otherwise named."""

import io
import re

from councillib.documents.converters.package import Package
from councillib.documents.converters.result import (
    Bounds,
    Converted,
    Picture,
    UnreadableError,
)
from councillib.text import counted

# A document with less text than this for each picture is a scan or a set of screenshots.
CAPTION_CHARACTERS = 100
_PICTURE = re.compile(r".*\.(?:png|jpe?g|gif|bmp|tiff?|webp|svg|[ew]mf|wdp|mp[34]|wav|mov)", re.I)
_PREVIEW = re.compile(r"docProps/|Thumbnails/")
# Anything smaller is a logo or a bullet.
_SMALLEST_PIXELS = 250_000


def add_pictures(converted: Converted, package: Package, bounds: Bounds) -> None:
    names = [name for name in package.zip.namelist() if is_picture(name)]
    if len(converted.text) < CAPTION_CHARACTERS * len(names):
        for number, name in enumerate(sorted(names, key=lambda name: (len(name), name)), 1):
            if len(converted.pictures) < bounds.pictures and (
                found := picture(package, name, f"picture {number}")
            ):
                converted.pictures.append(found)
    note_unread(converted, len(names) - len(converted.pictures))


def note_unread(converted: Converted, count: int) -> None:
    if count:
        converted.notices.append(f"has {counted(count, 'picture')}, which went unread.")


def is_picture(name: str) -> bool:
    return bool(_PICTURE.fullmatch(name)) and not _PREVIEW.match(name)


def picture(package: Package, name: str, label: str) -> Picture | None:
    """Prepare a picture for models, unless it is small or of a kind that they cannot see."""
    from councillib.documents.converters import image

    try:
        original = image.opened(io.BytesIO(package.zip.read(name)))
        large = original.width * original.height >= _SMALLEST_PIXELS
        return image.picture(original, label) if large else None
    except (OSError, UnreadableError):
        return None
