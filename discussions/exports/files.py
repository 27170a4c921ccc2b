"""Exports as text and as files."""

import json
from base64 import b64decode
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from discussions.exports.markdown import as_markdown
from discussions.models import Discussion
from discussions.transcript import outline
from discussions.transcript.document import Document, document

FORMATS = {"md": "text/markdown", "json": "application/json", "html": "text/html"}


def render(
    discussion: Discussion, reader: User | None, format: str, *, on_behalf: bool = False
) -> str:
    whole = document(discussion, reader, images=format != "md", on_behalf=on_behalf)
    return _render(discussion, reader, whole, format)


def file_stem(discussion: Discussion) -> str:
    return f"council-{discussion.created_at:%Y-%m-%dT%H-%M-%S}"


def write_files(
    discussion: Discussion, reader: User | None, folder: Path, formats: Iterable[str]
) -> list[Path]:
    """Writes the exports and the infographics under one name that no file has yet."""
    whole, wanted = document(discussion, reader), list(formats)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for attempt in count(1):
            stem = file_stem(discussion) + (f"-{attempt}" if attempt > 1 else "")
            if not any(folder.glob(f"{stem}.*")):
                pictures = _pictures(whole, stem)
                texts = {
                    f"{stem}.{format}": _render(
                        discussion, reader, whole, format, list(pictures)
                    ).encode()
                    for format in wanted
                }
                if _create_all(folder, texts | pictures):
                    break
    except OSError as error:
        raise CouncilError(
            f"Cannot write to {folder} ({error.strerror}). The discussion is saved: export it "
            f"with `council history {discussion.pk} --output FOLDER`."
        ) from error
    return [folder / name for name in texts | pictures]


def _render(
    discussion: Discussion,
    reader: User | None,
    whole: Document,
    format: str,
    pictures: Sequence[str] = (),
) -> str:
    if format == "md":
        return as_markdown(whole, pictures)
    if format == "json":
        return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"
    if format == "html":
        from discussions.exports.html import as_html

        return as_html(discussion, reader, whole)
    raise CouncilError(f"There is no format called {format!r}. Use one of {', '.join(FORMATS)}.")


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
