"""Writes edits back to ABOUT.md, and never over a change that the editor has not seen."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councillib.text import decode, printable
from councilors.models import Councilor
from councilors.services.collections import Side
from councilors.storage import about, avatars, files, folders, index


class EditConflictError(CouncilError):
    """The file changed too. The edit is kept as the councilor's pending edit."""


@dataclass(frozen=True)
class AboutFile:
    text: str
    # None if the text is broken, when it can only be edited as text.
    fields: about.About | None

    @property
    def version(self) -> str:
        """A form sends this back. It fingerprints the text, and then each field."""
        values = [getattr(self.fields, name, None) for name in about.FIELDS]
        return ".".join(map(_fingerprint, [self.text, *values]))


def read(councilor: Councilor, user: User | None) -> AboutFile:
    if not Councilor.objects.overseen_by(user).filter(pk=councilor.pk).exists():
        raise CouncilError("There is no such councilor.")
    return _about_file(councilor.folder.about_text())


def update_fields(
    councilor: Councilor, user: User | None, fields: Mapping[str, Any], *, version: str | None
) -> None:
    """Sets the given `About` fields. With no `version`, whatever is in the file is the base."""
    seen = dict(zip(about.FIELDS, (version or "").split(".")[1:], strict=False))
    changes = {key: value for key, value in fields.items() if _fingerprint(value) != seen.get(key)}
    label = councilor.folder.label()
    _edit(councilor, user, version, lambda text: about.revise(text, changes, label))


def update_text(councilor: Councilor, user: User | None, text: str, *, version: str | None) -> None:
    untouched = _fingerprint(text) == (version or "").partition(".")[0]
    _edit(
        councilor,
        user,
        version,
        lambda old: old if untouched else about.with_line_endings_of(old, text),
    )


def set_avatar(councilor: Councilor, user: User | None, image: bytes) -> None:
    """Puts the image in the councilor's folder, under a name that no other file has."""
    councilor.require_editor(user)
    about.parse(councilor.folder.about_text(), councilor.folder.label())
    stored = avatars.path_of(avatars.store(image))
    name = f"avatar-{stored.stem[:12]}{stored.suffix}"
    with files.locked(councilor.collection.name):
        _make_writable(councilor)
        path = files.inside(councilor.path, name)
        if path is None:
            raise CouncilError(f"{name} in the councilor's folder is a link. Remove it.")
        files.write_file(path, image)
    update_fields(councilor, user, {"avatar": name}, version=None)


def conflict_diff(councilor: Councilor, user: User | None) -> str:
    """From the file as it is now to the edit that is waiting."""
    councilor.require_editor(user)
    sides = (
        about.unix_lines(councilor.folder.about_text()),
        about.unix_lines(councilor.pending_edit),
    )
    theirs, mine = (text.split("\n") for text in sides)
    return "\n".join(difflib.unified_diff(theirs, mine, "the file", "the edit", lineterm=""))


def resolve_conflict(
    councilor: Councilor, user: User | None, keep: Side, *, version: str | None
) -> None:
    """Mine is the waiting edit, and theirs is the file. `version` is the file as shown."""
    councilor.require_editor(user)
    councilor.refresh_from_db(fields=["pending_edit"])
    if not councilor.pending_edit:
        raise CouncilError(f"{councilor} has no conflict to resolve.")
    if keep == "mine":
        update_text(councilor, user, councilor.pending_edit, version=version)
    councilor.pending_edit = ""
    councilor.save(update_fields=["pending_edit"])


def reset(councilor: Councilor, user: User | None) -> None:
    """Makes an edited starter follow the installed one again. The edits go to the trash."""
    councilor.require_editor(user)
    if not councilor.is_edited_starter:
        raise CouncilError(f"{councilor} is not an edited starter, so there is nothing to reset.")
    with files.locked(councilor.collection.name):
        files.move_to_trash(councilor.edited_copy)
    index.refresh([councilor])


def check(text: str) -> about.About:
    if len(text) > folders.MAX_BYTES or len(text.encode(errors="replace")) > folders.MAX_BYTES:
        raise CouncilError(f"ABOUT.md may be at most {folders.MAX_BYTES // files.MEGABYTE} MB.")
    return about.parse(text)


def _edit(
    councilor: Councilor, user: User | None, version: str | None, change: Callable[[str], str]
) -> None:
    councilor.require_editor(user)
    with files.locked(councilor.collection.name):
        data = councilor.folder.about_bytes()
        old = decode(data, councilor.folder.label())
        new = change(old)
        if new != old:
            check(new)
            if version is not None and version.partition(".")[0] != _fingerprint(old):
                raise _keep_pending(councilor, new)
            _make_writable(councilor)
            files.write_file(councilor.folder.about_path(), files.encode_like(new, old, data))
    known_url = councilor.avatar_url
    index.refresh([councilor])
    if councilor.avatar_url != known_url:
        index.fetch_avatars([councilor])


def _keep_pending(councilor: Councilor, text: str) -> CouncilError:
    pending = printable(about.unix_lines(text))
    if not Councilor.objects.filter(pk=councilor.pk, pending_edit="").update(pending_edit=pending):
        return CouncilError(
            f"{councilor} changed again, and an earlier edit is still waiting. Nothing was "
            "saved. Look at that conflict first."
        )
    councilor.pending_edit = pending
    return EditConflictError(
        f"{councilor} was changed elsewhere while you were editing, so nothing was overwritten. "
        "Your edit is kept. Look at the difference, and choose which to use."
    )


def _make_writable(councilor: Councilor) -> None:
    if councilor.collection.is_shipped and not councilor.is_edited_starter:
        shipped = councilor.path
        paths = filter(files.is_file, shipped.rglob("*"))
        contents = {str(path.relative_to(shipped)): path.read_bytes() for path in paths}
        files.write_folder(councilor.edited_copy, contents)


def _about_file(text: str) -> AboutFile:
    try:
        return AboutFile(text, about.parse(text))
    except CouncilError:
        return AboutFile(text, None)


def _fingerprint(value: object) -> str:
    return files.digest(ascii(about.comparable(value)).encode())[:12]
