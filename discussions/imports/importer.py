"""Stores each history file once, whole or not at all."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.db import transaction

from billing import allowances
from councillib.errors import CouncilError
from councillib.text import printable
from discussions.imports import copies
from discussions.imports.copies import Copy
from discussions.imports.rows import Rows
from discussions.imports.schema import HistoryFile, check_size, read_history
from discussions.models import Discussion, Infographic, Seat, Turn
from discussions.search import fulltext


@dataclass(frozen=True)
class Outcome:
    file: str
    result: Literal["imported", "updated", "already there", "failed", "joined"]
    id: str | None = None
    problem: str | None = None


def default_folder() -> Path:
    return Path(settings.COUNCIL_HOME, "history")


def import_paths(paths: Sequence[Path], owner: User | None) -> list[Outcome]:
    """Imports files, and the JSON files directly inside folders. They are only read."""
    return import_files(_files_in(paths), owner)


def import_files(files: Iterable["Path | File[bytes]"], owner: User | None) -> list[Outcome]:
    outcomes = [Outcome("", "joined", pk) for pk in _join_duplicates(owner)]
    for file in files:
        name = printable(str(file))
        try:
            outcomes.append(_store(read_history(_read(file, name), name), name, owner))
        except CouncilError as error:
            problem = str(error) if name in str(error) else f"{name}: {error}"
            outcomes.append(Outcome(name, "failed", problem=problem))
    _link_follow_ups(owner)
    fulltext.catch_up()
    return outcomes


def tally(outcomes: Sequence[Outcome]) -> str:
    results: list[str] = [outcome.result for outcome in outcomes]
    kinds = ["imported", *["updated"] * ("updated" in results), "already there", "failed"]
    joined = f" Runs that were stored twice and are now one: {results.count('joined')}."
    counts = ", ".join(f"{results.count(kind)} {kind}" for kind in kinds)
    return f"{counts}.{joined * ('joined' in results)}"


@transaction.atomic
def _join_duplicates(owner: User | None) -> list[str]:
    allowances.lock_account(owner)
    return copies.join_duplicates(owner)


def _files_in(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        # On other disks and in archives, macOS leaves a hidden `._NAME` beside each file.
        yield from sorted(path.glob("[!.]*.[jJ][sS][oO][nN]")) if path.is_dir() else [path]


def _read(file: "Path | File[bytes]", name: str) -> bytes:
    try:
        check_size(file.stat().st_size if isinstance(file, Path) else file.size, name)
        with file.open("rb") as opened:
            return bytes(opened.read())
    except OSError as error:
        raise CouncilError(f"Cannot read {name} ({error.strerror}). Check the path.") from error


@transaction.atomic
def _store(file: HistoryFile, name: str, owner: User | None) -> Outcome:
    allowances.lock_account(owner)
    key, own = _request_key(file), Discussion.objects.filter(owner=owner).order_by()
    # Two look-ups, so that each uses its own index. This one finds an export come home.
    if own.filter(pk=file.id, topic=file.topic).exists():
        return Outcome(name, "already there", file.id)
    rows = Rows(file, known_as=Path(name).stem)
    new = Copy(rows.discussion, rows.seats, rows.turns, rows.infographics)
    same_file = own.filter(request_key=key).exclude(request_key="")[:1]
    if earlier := next(map(Copy.of, same_file), None) or copies.stored_copy(new, owner):
        has_grown = copies.top_up(earlier, new)
        if file.local_only and not earlier.discussion.options.local_only:
            earlier.discussion.stored_options["local_only"] = has_grown = True
            earlier.discussion.save(update_fields=["stored_options"])
        return Outcome(name, "updated" if has_grown else "already there", earlier.discussion.pk)
    rows.discussion.owner, rows.discussion.request_key = owner, key
    rows.discussion.save(force_insert=True)
    Seat.objects.bulk_create(rows.seats)
    Turn.objects.bulk_create(rows.turns)
    Infographic.objects.bulk_create(rows.infographics)
    return Outcome(name, "imported", rows.discussion.pk)


def _request_key(file: HistoryFile) -> str:
    """Identifies a file, even if it was renamed, saved in another encoding or exported again."""
    started = file.started_at.isoformat(timespec="milliseconds")
    said = [started, file.topic, file.summary, *(turn.content for turn in file.turns)]
    return copies.IMPORTED + hashlib.sha256(json.dumps(said).encode()).hexdigest()


@transaction.atomic
def _link_follow_ups(owner: User | None) -> None:
    """Joins imported follow-ups to the discussions that they name, whichever came in first."""
    imported = copies.imported_by(owner)
    ids: dict[str, str] = {}
    for pk, first, names in imported.values_list(
        "pk", "imported__keys__importedId", "imported__names"
    ):
        ids |= dict.fromkeys([str(first), *(names or ())], pk)
    for child in imported.filter(imported__keys__has_key="continuedFrom").order_by("created_at"):
        named = child.imported["keys"]["continuedFrom"]
        earlier = Discussion.objects.filter(owner=owner, created_at__lt=child.created_at)
        if parent := earlier.filter(pk=ids.get(named, named)).only("thread").first():
            copies.forget_parent(child.imported["keys"])
            child.parent = parent
            child.save(update_fields=["parent", "imported"])
            Discussion.objects.filter(thread=child.pk).update(thread=parent.thread)
