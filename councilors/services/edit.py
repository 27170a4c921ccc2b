"""Writes edits back to ABOUT.md, merged with any change that the editor has not seen."""

import difflib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.core import signing

from councillib.errors import CouncilError
from councillib.text import decode, printable
from councilors.models import Councilor
from councilors.storage import about, about_writer, avatars, files, folders, index, merge
from councilors.storage.merge import Outcomes, Side

# A longer text and its copy in a form's version might not fit in one request.
LONGEST_CARRIED = 1_000_000
_SALT = "councilors.version"


class EditConflictError(CouncilError):
    """The file changed in the same place too. The edit is kept as the councilor's pending edit."""


@dataclass(frozen=True)
class AboutFile:
    text: str

    @classmethod
    def of_version(cls, version: str) -> "AboutFile":
        """Unpacks the file that a form was showing. Its text is empty if that is not known."""
        with suppress(signing.BadSignature):
            return cls(signing.Signer(salt=_SALT).unsign_object(version.partition(".")[2]))
        return cls("")

    @property
    def fields(self) -> about.About | None:
        """Parses the text. If it is broken, it can only be edited as text."""
        with suppress(CouncilError):
            return about.parse(self.text)
        return None

    @property
    def fingerprint(self) -> str:
        return files.fingerprint(about.unix_lines(self.text))

    @property
    def version(self) -> str:
        """Packs the text for a form to send back, since a merge needs what the editor saw."""
        text = self.text if len(self.text) <= LONGEST_CARRIED else ""
        return f"{self.fingerprint}.{signing.Signer(salt=_SALT).sign_object(text, compress=True)}"


def read(councilor: Councilor, user: User | None) -> AboutFile:
    if not Councilor.objects.overseen_by(user).filter(pk=councilor.pk).exists():
        raise CouncilError("There is no such councilor.")
    return AboutFile(councilor.folder.about_text())


def update_fields(
    councilor: Councilor,
    user: User | None,
    fields: Mapping[str, Any],
    *,
    version: str | None,
    upload: str = "",
) -> None:
    """Sets the given `About` fields. With no `version`, whatever is in the file is the base.

    `upload` names an image in the avatar store, which becomes the avatar.
    """
    changes = {**fields, "avatar": avatars.file_name(upload)} if upload else fields
    label = councilor.folder.label()
    _edit(councilor, user, version, lambda text: about_writer.revise(text, changes, label), upload)


def update_text(councilor: Councilor, user: User | None, text: str, *, version: str | None) -> None:
    _edit(councilor, user, version, lambda old: about.with_line_endings_of(old, text))


def conflict_diff(councilor: Councilor, user: User | None) -> str:
    """Shows where the file, as it is now, clashes with the pending edit."""
    councilor.require_editor(user)
    return _diff(_pending_merge(councilor, councilor.folder.about_text()))


def resolve_conflict(
    councilor: Councilor, user: User | None, keep: Side, *, seen: str | None
) -> None:
    """Merges the pending edit (mine) into the file (theirs). `keep` wins where they clash.

    `seen` is the fingerprint of the difference on which the choice was made.
    """
    councilor.require_editor(user)
    with files.locked(councilor.collection.name):
        councilor.refresh_from_db(fields=Councilor.PENDING)
        if not councilor.pending_edit:
            raise CouncilError(f"{councilor} has no conflict any more, so nothing was changed.")
        outcomes = _pending_merge(councilor, councilor.folder.about_text())
        if seen is not None and seen != files.fingerprint(_diff(outcomes)):
            raise CouncilError(
                f"{councilor} changed again after you saw the difference, so nothing was "
                "changed. Look at the present difference, and choose again."
            )
        _write(councilor, outcomes.preferring(keep), councilor.pending_avatar)
        _set_pending(councilor, "", "", "")
    _read_again(councilor)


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
    councilor: Councilor,
    user: User | None,
    version: str | None,
    change: Callable[[str], str],
    upload: str = "",
) -> None:
    councilor.require_editor(user)
    with files.locked(councilor.collection.name):
        now = AboutFile(councilor.folder.about_text())
        is_current = version is None or version.partition(".")[0] == now.fingerprint
        base = now.text if is_current else AboutFile.of_version(version or "").text
        edited = change(base or now.text)
        if edited != base:
            check(edited)
        outcomes = merge.text(base, edited, now.text, is_about=True)
        if outcomes.clash:
            raise _keep_pending(councilor, edited, base, upload)
        _write(councilor, outcomes.mine, upload)
    _read_again(councilor)


def _write(councilor: Councilor, text: str, upload: str) -> None:
    data = councilor.folder.about_bytes()
    old = decode(data, councilor.folder.label())
    text = about.with_line_endings_of(old, text) if "\r" not in text else text
    if text == old and not upload:
        return
    fields = check(text)
    _make_writable(councilor)
    if upload and fields.avatar == avatars.file_name(upload):
        path = files.inside(councilor.path, fields.avatar)
        if path is None:
            raise CouncilError(f"{fields.avatar} in the councilor's folder is a link. Remove it.")
        files.write_file(path, avatars.read(upload))
    files.write_file(councilor.folder.about_path(), files.encode_like(text, old, data))


def _read_again(councilor: Councilor) -> None:
    known_url = councilor.avatar_url
    index.refresh([councilor])
    if councilor.avatar_url != known_url:
        index.fetch_avatars([councilor])


def _keep_pending(councilor: Councilor, text: str, base: str, upload: str) -> CouncilError:
    text, base = (printable(about.unix_lines(each)) for each in (text, base))
    councilor.refresh_from_db(fields=Councilor.PENDING)
    if councilor.pending_edit not in ("", text):
        return CouncilError(
            f"{councilor} changed again, and an earlier edit is still waiting. Settle that "
            "conflict in another tab, then save this again."
        )
    _set_pending(councilor, text, base, upload)
    return EditConflictError(
        f"{councilor} was changed in the same place while you were editing, so nothing was "
        "overwritten. Your edit is kept. Look at the difference, and choose which to use."
    )


def _set_pending(councilor: Councilor, text: str, base: str, upload: str) -> None:
    councilor.pending_edit, councilor.pending_base, councilor.pending_avatar = text, base, upload
    councilor.save(update_fields=Councilor.PENDING)


def _pending_merge(councilor: Councilor, text: str) -> Outcomes[str]:
    return merge.text(councilor.pending_base, councilor.pending_edit, text, is_about=True)


def _diff(outcomes: Outcomes[str]) -> str:
    theirs, mine = (about.unix_lines(text).split("\n") for text in (outcomes.theirs, outcomes.mine))
    return "\n".join(difflib.unified_diff(theirs, mine, "the file", "the edit", lineterm=""))


def _make_writable(councilor: Councilor) -> None:
    if councilor.collection.is_shipped and not councilor.is_edited_starter:
        shipped = councilor.path
        paths = filter(files.is_file, shipped.rglob("*"))
        contents = {str(path.relative_to(shipped)): path.read_bytes() for path in paths}
        files.write_folder(councilor.edited_copy, contents)
