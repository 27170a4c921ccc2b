"""Stored discussions as the commands see them, in this home or on the team's server."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast
from urllib.parse import quote

from django.contrib.auth.models import User

from councillib.client import Server, ServerError
from councillib.errors import CouncilError
from councillib.text import printable
from discussions import access, history
from discussions.access import Permission
from discussions.formats.registry import ALL_FORMATS
from discussions.models import Discussion
from discussions.models.discussion import ACTIVE
from discussions.transcript.shape import Document

# A listing needs neither the services nor the Markdown parser, and starts sooner without. So the
# methods here import what they use.
if TYPE_CHECKING:
    from discussions.overview import Overview
    from discussions.recipients import Recipients


class Record(Protocol):
    id: str

    def document(self) -> Document:
        """Returns the export as it is now. It may lack the pictures."""

    def overview(self) -> "Overview": ...

    def recipients(self) -> "Recipients": ...

    def render(self, format: str) -> str: ...

    def write(self, folder: Path, formats: Iterable[str]) -> list[Path]: ...

    def delete(self) -> None: ...


class Archive(Protocol):
    def entries(self, words: str, limit: int) -> tuple[list[history.Entry], bool]:
        """Lists the person's own, and says whether there are more."""

    def find(self, ref: str, *, to_delete: bool = False) -> Record: ...


class LocalRecord:
    def __init__(self, user: User | None, discussion: Discussion) -> None:
        self.id: str = discussion.pk
        self._user, self._discussion = user, discussion

    def document(self) -> Document:
        from discussions.transcript.document import document

        return document(self._discussion, self._user, images=False)

    def overview(self) -> "Overview":
        from discussions.overview import overview

        return overview(self._discussion)

    def recipients(self) -> "Recipients":
        from discussions.recipients import recipients

        return recipients(self._discussion, self._user)

    def render(self, format: str) -> str:
        from discussions.exports.files import render

        return render(self._discussion, self._user, format)

    def write(self, folder: Path, formats: Iterable[str]) -> list[Path]:
        from discussions.exports.files import write_files

        return write_files(self._discussion, self._user, folder, formats)

    def delete(self) -> None:
        from discussions import services

        services.delete(self._discussion)


class LocalArchive:
    def __init__(self, user: User | None) -> None:
        self._user = user

    def entries(self, words: str, limit: int) -> tuple[list[history.Entry], bool]:
        page = history.page(history.find(self._user, words, whose="mine"), words, limit)
        return page.entries(self._user), page.has_more

    def find(self, ref: str, *, to_delete: bool = False) -> Record:
        permission = Permission.DELETE if to_delete else Permission.READ
        return LocalRecord(self._user, access.find(self._user, ref, permission))


class RemoteRecord:
    def __init__(self, server: Server, id: str) -> None:
        self.id, self._server, self._path = id, server, path_of(id)
        # The export, for as long as nothing can have changed it.
        self._settled: Document | None = None

    def document(self) -> Document:
        if self._settled:
            return self._settled
        whole: Document = self._server.json("GET", self._path)
        if whole["mode"] not in ALL_FORMATS:
            raise CouncilError(
                f"This command does not know the mode {whole['mode']!r}. Install the version "
                f"that {self._server.url} runs."
            )
        self._settled = None if whole["status"] in ACTIVE else whole
        return whole

    def overview(self) -> "Overview":
        return cast("Overview", self._server.json("GET", f"{self._path}/overview"))

    def recipients(self) -> "Recipients":
        return cast("Recipients", self._server.json("GET", f"{self._path}/recipients"))

    def render(self, format: str) -> str:
        from discussions.exports.files import render_document

        return render_document(self.document(), format, self._html)

    def write(self, folder: Path, formats: Iterable[str]) -> list[Path]:
        from discussions.exports.files import write_document

        return write_document(self.document(), folder, formats, self._html)

    def delete(self) -> None:
        try:
            self._server.request("DELETE", self._path)
        except ServerError as error:
            # An attempt whose answer was lost has deleted it already.
            if error.code != "not_found":
                raise

    def _html(self) -> str:
        return self._server.request("GET", self._path, params={"format": "html"}).text


class RemoteArchive:
    def __init__(self, server: Server) -> None:
        self._server = server

    def entries(self, words: str, limit: int) -> tuple[list[history.Entry], bool]:
        items, has_more = self._server.items(
            "/discussions", limit, q=printable(words), whose="mine"
        )
        return list(map(_entry, items)), has_more

    def find(self, ref: str, *, to_delete: bool = False) -> Record:
        return RemoteRecord(self._server, self.id_of(ref))

    def id_of(self, ref: str) -> str:
        """Looks `last` up once, so that a repeated request cannot mean another discussion."""
        if ref != "last":
            return ref
        entries, _ = self.entries("", 1)
        if not entries:
            raise CouncilError(f"You have no earlier discussion on {self._server.url}.")
        return entries[0]["id"]


def path_of(id: str) -> str:
    if not re.fullmatch(r"\w[\w.:+-]*", id):
        raise CouncilError(f"{id[:60]!r} is not a discussion's id. `council history` lists them.")
    return f"/discussions/{quote(id)}"


def _entry(item: dict[str, Any]) -> history.Entry:
    times = {k: datetime.fromisoformat(item[k]) for k in ("startedAt", "completedAt") if item[k]}
    return cast(history.Entry, item | times)
