"""Shrinks a request's images when together they are more than a provider takes."""

import asyncio
import io
import threading
from dataclasses import replace
from weakref import WeakKeyDictionary

from councillib.providers.contract import Image, Request

# As base64 this stays under 20 MB, the lowest of the providers' limits on a request.
MOST_BYTES = 14_000_000
# Models see no more detail than this.
LONGEST_SIDE = 2_000
QUALITY = 85

# Every seat sends the same images in every round.
_shrunk: WeakKeyDictionary[Image, Image] = WeakKeyDictionary()
_shrinking = threading.Lock()


async def fitted(request: Request) -> Request:
    sizes = [len(image.data) for message in request.messages for image in message.images]
    if sum(sizes) <= MOST_BYTES:
        return request
    return await asyncio.to_thread(_fit, request, MOST_BYTES // len(sizes))


def _fit(request: Request, share: int) -> Request:
    with _shrinking:
        messages = tuple(
            replace(message, images=tuple(_within(image, share) for image in message.images))
            for message in request.messages
        )
    return replace(request, messages=messages)


def _within(image: Image, share: int) -> Image:
    import PIL.Image
    from PIL.ImageOps import exif_transpose

    if len((best := _shrunk.get(image, image)).data) <= share:
        return best
    with PIL.Image.open(io.BytesIO(image.data)) as opened:
        picture = exif_transpose(opened).convert("RGBA")
    page = PIL.Image.new("RGB", picture.size, "white")
    page.paste(picture, mask=picture)
    side = min(LONGEST_SIDE, max(page.size))
    while len(best.data) > share and side:
        page.thumbnail((side, side))
        page.save(file := io.BytesIO(), "JPEG", quality=QUALITY)
        best, side = Image("image/jpeg", file.getvalue()), side * 3 // 4
    _shrunk[image] = best
    return best
