"""Pictures, made small enough for every provider and stripped of their metadata."""

import io
from typing import IO, cast

from PIL import Image, ImageOps

from councillib.documents import limits
from councillib.documents.converters.result import (
    TOO_COMPLEX,
    Bounds,
    Converted,
    Picture,
    UnreadableError,
)

_FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]
_EDGES = (limits.IMAGE_EDGE_PIXELS, limits.IMAGE_EDGE_PIXELS)
_BYTES_A_PIXEL = 4
_QUALITIES = (88, 75, 50, 25, 10)


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    original = opened(file)
    converted = Converted(pictures=[picture(original, "")])
    frames = getattr(original, "n_frames", 1)
    if original.format == "TIFF":
        # Scanners and fax machines put a document's pages in one file.
        last = min(frames, bounds.pictures + 1)
        for page in range(2, last + 1):
            original.seek(page - 1)
            converted.pictures.append(picture(original, f"page {page}"))
        converted.note_pictures(unsent=range(last + 1, frames + 1))
    elif frames > 1 and original.format != "MPO":
        converted.notices.append("holds several pictures, and only the first was read.")
    return converted


def opened(file: IO[bytes]) -> Image.Image:
    """Open a picture, refusing from its header one that would not fit in memory."""
    try:
        original = Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise UnreadableError(TOO_COMPLEX) from error
    original.draft(None, _EDGES)
    if original.width * original.height * _BYTES_A_PIXEL > limits.WORKING_MEMORY_BYTES:
        raise UnreadableError(TOO_COMPLEX)
    return original


def picture(original: Image.Image, label: str, *, photograph: bool = False) -> Picture:
    small = _with_eight_bits(original)
    scale = max(small.size) / limits.IMAGE_EDGE_PIXELS
    if scale > 1:
        size = (max(1, round(small.width / scale)), max(1, round(small.height / scale)))
        small = small.resize(size, reducing_gap=2)
    upright = ImageOps.exif_transpose(small).convert("RGBA")
    # A fresh canvas leaves behind the metadata, which may say where a photograph was taken.
    canvas = Image.new("RGB", upright.size, _background(upright))
    canvas.paste(upright, mask=upright)
    kind = "jpeg" if photograph or original.format in ("JPEG", "MPO") else "png"
    data = _saved(canvas, kind, _QUALITIES[0])
    for quality in _QUALITIES:
        if len(data) > limits.IMAGE_BYTES:
            kind, data = "jpeg", _saved(canvas, "jpeg", quality)
    return Picture(label, f"image/{kind}", data)


def _with_eight_bits(original: Image.Image) -> Image.Image:
    if original.mode.startswith(("I", "F")):
        # Converting would clip at 255. Instruments seldom use the whole range, so it is measured.
        deep = original.convert("F" if original.mode == "F" else "I")
        low, high = cast("tuple[float, float]", deep.getextrema())
        low = min(low, 0)
        scale = 255 / (high - low or 1)
        return deep.point(lambda value: value * scale - low * scale).convert("L")
    if original.mode == "P" or "transparency" in original.info:
        return original.convert("RGBA")
    return original.convert("L") if original.mode == "1" else original


def _background(upright: Image.Image) -> str:
    """Choose white, unless all that is drawn is white too and would vanish."""
    on_white = Image.new("RGB", upright.size, "white")
    on_white.paste(upright, mask=upright)
    vanishes = on_white.convert("L").point(lambda value: value < 240).getbbox() is None
    return "black" if vanishes and upright.getchannel("A").getbbox() else "white"


def _saved(canvas: Image.Image, kind: str, quality: int) -> bytes:
    saved = io.BytesIO()
    canvas.save(saved, kind, quality=quality)
    return saved.getvalue()
