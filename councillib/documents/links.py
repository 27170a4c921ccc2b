"""Web pages, and documents on the web, as sources."""

import asyncio
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from councillib.documents import limits
from councillib.documents.content import Form, form_by_name, form_by_signature, read_content
from councillib.documents.source import ReadResult, Source, merge
from councillib.errors import CouncilError
from councillib.http import Fetched, fetch, without_credentials

# Typographic and full-width punctuation ends a link, as Chinese puts no space after one.
_LINK = re.compile(
    r"https?://[^\s<>\"`|\\“”‘’«»…—\u3000-\u303f\uff00-\uff65\x00-\x1f]+", re.IGNORECASE
)
_CODE_BLOCK = re.compile(r"^```.*?(?:^```|\Z)", re.MULTILINE | re.DOTALL)
_BRACKET = re.compile(r"[][(){}]")
_MAX_LENGTH = 4_000
_OFFICE_TYPES = ("officedocument", "opendocument", "msword", "ms-excel", "ms-powerpoint", "epub")


def links_in(text: str) -> list[str]:
    """Each link once, in order. Addresses in a fenced code block are code, not reading matter."""
    text = _CODE_BLOCK.sub("\n", text).replace("](", "] (")
    links = (_trimmed(found) for found in _LINK.findall(text) if len(found) <= _MAX_LENGTH)
    return list(dict.fromkeys(link for link in links if link.partition("://")[2]))


def link_name(url: str) -> str:
    """What the source fetched from this address is called."""
    return without_credentials(url.partition("#")[0])


async def read_link(url: str, *, allow_private: bool) -> Source:
    return (await _read(url, allow_private)).sources[0]


def read_links(urls: Iterable[str], *, allow_private: bool) -> ReadResult:
    """Blocks until all have been fetched, which happens together."""
    distinct = list({link_name(url): url for url in urls}.values())
    if len(distinct) > limits.MAX_LINKS:
        raise CouncilError(
            f"There are {len(distinct)} links, and the limit is {limits.MAX_LINKS}. "
            "Keep the ones that matter, or put the others in a code block."
        )

    def attempt(url: str) -> ReadResult:
        try:
            return asyncio.run(_read(url, allow_private))
        except CouncilError as error:
            return ReadResult(notices=[str(error)], failures=[str(error)])

    with ThreadPoolExecutor(limits.MAX_LINKS) as pool:
        return merge(*pool.map(attempt, distinct))


async def _read(url: str, allow_private: bool) -> ReadResult:
    fetched = await fetch(url, allow_private=allow_private, max_bytes=limits.MAX_LINK_BYTES)
    form = form_by_signature(fetched.data) or _form(fetched)
    return await asyncio.to_thread(read_content, link_name(url), fetched.data, form, "link")


def _form(fetched: Fetched) -> Form:
    media_type = fetched.media_type
    if "html" in media_type:
        return "page"
    if media_type.startswith("image/") and "svg" not in media_type:
        return "image"
    # Some servers call a CSV file Excel.
    if any(mark in media_type for mark in _OFFICE_TYPES) and b"\0" in fetched.data[:512]:
        return "office"
    return form_by_name(urlsplit(fetched.url).path)


def _trimmed(link: str) -> str:
    """Without the punctuation around it. Brackets that it opens itself are part of it."""
    depth = 0
    for bracket in _BRACKET.finditer(link):
        depth += 1 if bracket[0] in "[({" else -1
        if depth < 0:
            link = link[: bracket.start()]
            break
    return link.rstrip(".,;:!?'*~([{")
