"""Web pages, and documents on the web, as sources."""

import asyncio
import re
import tempfile
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import IO
from urllib.parse import urlsplit

from councillib.documents import limits
from councillib.documents.batch import Batch
from councillib.documents.content import File, Form, form_by_name
from councillib.documents.source import ReadResult, Source, merge
from councillib.errors import CouncilError
from councillib.http import Visit, download, without_credentials

# Typographic and full-width punctuation ends a link, as Chinese puts no space after one.
_LINK = re.compile(
    r"https?://[^\s<>\"`|\\“”‘’«»…—\u3000-\u303f\uff00-\uff65\x00-\x1f]+", re.IGNORECASE
)
_CODE_BLOCK = re.compile(r"^```.*?(?:^```|\Z)", re.MULTILINE | re.DOTALL)
_HUNK = re.compile(r"[\s>]*@@+ -\d+(?:,(\d{1,9}))? (?:-[\d,]+ )*\+\d+(?:,(\d{1,9}))? @@")
_COMMIT = re.compile(r"(?:commit|From) [0-9a-f]{40}")
_BRACKET = re.compile(r"[][(){}]")
_MAX_LENGTH = 4_000
_OFFICE_TYPES = ("officedocument", "opendocument", "msword", "ms-excel", "ms-powerpoint", "epub")


def links_in(text: str) -> list[str]:
    """Each link once, in order. Addresses in a fenced code block or a diff are only code."""
    text = _CODE_BLOCK.sub("\n", _without_diffs(text)).replace("](", "] (")
    links = (_trimmed(found) for found in _LINK.findall(text) if len(found) <= _MAX_LENGTH)
    return list(dict.fromkeys(link for link in links if link.partition("://")[2]))


def link_name(url: str) -> str:
    """What the source fetched from this address is called."""
    return without_credentials(url.partition("#")[0])


async def read_link(url: str, *, allow_private: bool, visit: Visit | None = None) -> Source:
    """Read one link for a tool, which has no room for pictures of pages."""
    with tempfile.TemporaryFile() as body:
        file = await _fetched(url, body, allow_private, visit)
        batch = Batch(max_text=limits.MAX_FETCHED_TEXT)
        return (await asyncio.to_thread(batch.read, file)).sources[0]


def read_links(
    urls: Iterable[str], *, allow_private: bool, visit: Visit | None = None
) -> ReadResult:
    """Fetch links together, blocking until all are read. One that fails becomes a notice."""
    distinct = list({link_name(url): url for url in urls}.values())
    if len(distinct) > limits.MAX_LINKS:
        raise CouncilError(
            f"There are {len(distinct)} links, and the limit is {limits.MAX_LINKS}. "
            "Keep the ones that matter, or put the others in a code block."
        )
    # Read a few at a time, so that the rest are not read once the limit is passed.
    batch, reading = Batch(), threading.Semaphore(limits.CONVERSIONS_AT_ONCE)

    def attempt(url: str) -> ReadResult:
        try:
            with tempfile.TemporaryFile() as body:
                file = asyncio.run(_fetched(url, body, allow_private, visit))
                with reading:
                    return batch.read(file)
        except limits.LimitError:
            raise
        except CouncilError as error:
            return ReadResult(notices=[str(error)], failures=[str(error)])

    with ThreadPoolExecutor(limits.MAX_LINKS) as pool:
        return merge(*pool.map(attempt, distinct), ReadResult(notices=batch.left_out.notices()))


async def _fetched(url: str, body: IO[bytes], allow_private: bool, visit: Visit | None) -> File:
    final, media_type = await download(
        url, body, allow_private=allow_private, max_bytes=limits.MAX_LINK_BYTES, visit=visit
    )
    form = _form(media_type) or form_by_name(urlsplit(final).path)
    return File(link_name(url), body.tell(), lambda: nullcontext(body), kind="link", form=form)


def _form(media_type: str) -> Form | None:
    if "html" in media_type:
        return "web"
    if media_type.startswith("image/") and "svg" not in media_type:
        return "image"
    return "office" if any(mark in media_type for mark in _OFFICE_TYPES) else None


def _without_diffs(text: str) -> str:
    """Drop the hunks of unified diffs, and what git writes before each commit's."""
    kept: list[str] = []
    inside, commit = False, None
    # The lines that the hunk's heading promises of the old file and of the new.
    old = new = 0
    for line in text.split("\n"):
        if commit is None and _COMMIT.match(line):
            commit = len(kept)
        mark = line.rstrip("\r")[:1]
        if hunk := _HUNK.match(line):
            inside, old, new = True, int(hunk[1] or 1), int(hunk[2] or 1)
            if commit is not None:
                del kept[commit:]
                commit = None
        elif line.startswith("```"):
            inside, old, new = False, 0, 0
        elif old > 0 or new > 0:
            old, new = old - (mark not in ("+", "\\")), new - (mark not in ("-", "\\"))
        # A diff that was edited or wrapped runs on past its counts.
        elif mark not in ("", " ", "\t", "+", "-", "\\", ">"):
            inside = False
        if not inside:
            kept.append(line)
    return "\n".join(kept)


def _trimmed(link: str) -> str:
    """Without the punctuation around it. Brackets that it opens itself are part of it."""
    depth = 0
    for bracket in _BRACKET.finditer(link):
        depth += 1 if bracket[0] in "[({" else -1
        if depth < 0:
            link = link[: bracket.start()]
            break
    return link.rstrip(".,;:!?'*~([{")
