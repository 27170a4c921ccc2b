"""The avatar store. A file is named by its content, so a past discussion keeps its pictures."""

import asyncio
import io
import re
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from councillib.errors import CouncilError
from councillib.http import fetch
from councilors.storage import files

MAX_BYTES = 5 * files.MEGABYTE
FETCH_SECONDS = 10
FETCHES_AT_ONCE = 8
RETRY_SECONDS = 15 * 60
MEDIA_TYPES = {
    "png": "image/png",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
    "svg": "image/svg+xml",
}
NAME = rf"[0-9a-f]{{64}}\.(?:{'|'.join(MEDIA_TYPES)})"

_SVG = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<[?!][^>]*>\s*)*<svg[\s>]")
# When each URL may next be tried in the background, so that a dead one is not asked on every page.
_retry_at: dict[str, float] = {}


def path_of(name: str) -> Path:
    return Path(settings.COUNCIL_HOME, "avatars", name)


def store(data: bytes) -> str:
    """Keeps an image and returns its name."""
    if len(data) > MAX_BYTES:
        raise CouncilError(f"The avatar is larger than {MAX_BYTES // files.MEGABYTE} MB.")
    content = files.digest(data)
    for name in (f"{content}.{extension}" for extension in MEDIA_TYPES):
        if path_of(name).exists():
            return name
    name = f"{content}.{_extension(data)}"
    files.write_file(path_of(name), data)
    return name


def read(name: str) -> bytes:
    return files.read_bytes(path_of(name), "the uploaded avatar", MAX_BYTES)


def file_name(name: str) -> str:
    """Names an image for a councilor's folder, so that it replaces no other file."""
    return f"avatar-{name[:12]}{Path(name).suffix}"


def receipt_for(url: str) -> Path:
    """The file that names the image fetched from this URL."""
    return path_of("fetched") / files.digest(url.encode())


def fetched(url: str) -> str:
    receipt = receipt_for(url)
    return receipt.read_text() if receipt.exists() else ""


def fetch_in_background(urls: Iterable[str]) -> None:
    """Fetches in a thread. It writes only files, which the next look at a row notices."""
    now = time.monotonic()
    if due := {url for url in urls if _retry_at.get(url, now) <= now}:
        _retry_at.update(dict.fromkeys(due, now + RETRY_SECONDS))
        threading.Thread(
            target=asyncio.run, args=[fetch_all(due)], name="avatars", daemon=True
        ).start()


async def fetch_all(urls: Iterable[str]) -> None:
    """Fetches what can be had in a few seconds. The rest show as initials until another time."""
    waiting = iter(urls)

    async def work() -> None:
        for url in waiting:
            with suppress(CouncilError):
                # A councilor's author chose the address, whoever added the councilor.
                image = await fetch(url, allow_private=False, max_bytes=MAX_BYTES)
                files.write_file(receipt_for(url), store(image.data).encode())

    with suppress(TimeoutError):
        async with asyncio.timeout(FETCH_SECONDS):
            await asyncio.gather(*(work() for _ in range(FETCHES_AT_ONCE)))


def _extension(data: bytes) -> str:
    if _SVG.match(data[:4096]):
        return "svg"
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
            image.verify()
            # Phones save JPEG files with a second picture inside, which Pillow calls MPO.
            return str(image.format).lower().replace("mpo", "jpeg")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise CouncilError("The avatar is not a PNG, JPEG, GIF, WebP or SVG image.") from error
