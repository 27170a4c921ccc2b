"""Exports as text and as files."""

import json
from base64 import b64decode
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path

from django.contrib.auth.models import User

from audit.log import record_export
from councillib.errors import CouncilError
from discussions.exports.markdown import as_markdown
from discussions.exports.sarif import sarif
from discussions.models import Discussion
from discussions.transcript import outline
from discussions.transcript.document import Document, document

MEDIA_TYPES = {
    "md": "text/markdown",
    "json": "application/json",
    "html": "text/html",
    "sarif": "application/sarif+json",
}


def render(
    discussion: Discussion, reader: User | None, format: str, *, on_behalf: bool = False
) -> str:
    whole = document(discussion, reader, images=format != "md", on_behalf=on_behalf)
    text = render_document(whole, format, partial(_html, discussion, reader, whole))
    if on_behalf:
        record_export(None, f"discussion {discussion.pk}", f"As {format}, as its owner sees it")
    else:
        record_export(reader, f"discussion {discussion.pk}", f"As {format}")
    return text


def file_stem(discussion: Discussion) -> str:
    return _stem(discussion.created_at)


def write_files(
    discussion: Discussion, reader: User | None, folder: Path, formats: Iterable[str]
) -> list[Path]:
    whole, wanted = document(discussion, reader), list(formats)
    paths = write_document(whole, folder, wanted, partial(_html, discussion, reader, whole))
    record_export(reader, f"discussion {discussion.pk}", f"As {' and '.join(wanted)}, to files")
    return paths


def write_document(
    whole: Document, folder: Path, formats: Iterable[str], html: Callable[[], str]
) -> list[Path]:
    """Writes the exports and the infographics under one name that no file has yet."""
    wanted, started = list(formats), datetime.fromisoformat(whole["startedAt"])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for attempt in count(1):
            stem = _stem(started) + (f"-{attempt}" if attempt > 1 else "")
            if not any(folder.glob(f"{stem}.*")):
                pictures = _pictures(whole, stem)
                texts = {
                    f"{stem}.{each}": render_document(whole, each, html, list(pictures)).encode()
                    for each in wanted
                }
                if _create_all(folder, texts | pictures):
                    break
    except OSError as error:
        raise CouncilError(
            f"Cannot write to {folder} ({error.strerror}). The discussion is saved: export it "
            f"with `council history {whole['id']} --output FOLDER`."
        ) from error
    return [folder / name for name in texts | pictures]


def render_document(
    whole: Document, format: str, html: Callable[[], str], pictures: Sequence[str] = ()
) -> str:
    """Needs no database, so a command can use it on a server's export. `html` makes the page."""
    if format == "md":
        return as_markdown(whole, pictures)
    if format == "json":
        return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"
    if format == "html":
        return html()
    if format == "sarif":
        return sarif(whole)
    known = ", ".join(MEDIA_TYPES)
    raise CouncilError(f"There is no format called {format!r}. Use one of {known}.")


def _html(discussion: Discussion, reader: User | None, whole: Document) -> str:
    from discussions.exports.html import as_html

    return as_html(discussion, reader, whole)


def _stem(started: datetime) -> str:
    return f"council-{started:%Y-%m-%dT%H-%M-%S}"


def _pictures(whole: Document, stem: str) -> dict[str, bytes]:
    drawn = outline.drawn(whole)
    return {
        f"{stem}-infographic-{number}.{each['mediaType'].rpartition('/')[2]}": b64decode(image)
        for number, (each, image) in enumerate(zip(drawn, whole["infographics"], strict=True), 1)
    }


def _create_all(folder: Path, contents: Mapping[str, bytes]) -> bool:
    """Creates all or none. False if a name is taken, if only by a quicker writer."""
    with ExitStack() as undo:
        for name, content in contents.items():
            try:
                with (folder / name).open("xb") as file:
                    undo.callback((folder / name).unlink)
                    file.write(content)
            except FileExistsError:
                return False
        undo.pop_all()
    return True
