"""Councilors as rows that are up to date with their files."""

from pathlib import Path

from django.contrib.auth.models import User

from councillib.text import printable
from councilors.models import Collection, Councilor, CouncilorQuerySet
from councilors.storage import files, folders, index, lookup


def library(user: User | None) -> list[Councilor]:
    """Lists all that this person may see, reading only changed folders and no network."""
    return list(up_to_date(Councilor.objects.visible_to(user)).advisers_last())


def up_to_date(rows: CouncilorQuerySet) -> CouncilorQuerySet:
    """Reads again the rows whose files changed, so that the query is safe to search."""
    index.discover_all()
    stamps = rows.order_by().values_list("pk", "watched", "stamp")
    changed = [pk for pk, watched, stamp in stamps if stamp != files.stamp(watched.split("\n"))]
    # A starter's folder can move while the files that it watches stay as they were.
    shipped = rows.filter(collection__kind__in=Collection.SHIPPED)
    index.refresh([*shipped, *rows.exclude(pk__in=shipped).in_bulk(changed).values()])
    return rows.all()


def find(ref: str, user: User | None) -> Councilor:
    """Finds one by id or `collection/id`. Someone else's private councilor is unknown."""
    index.discover_built_in()
    return index.refresh([lookup.find(ref, user)])[0]


def unregistered(paths: list[Path]) -> list[Councilor]:
    """Makes unsaved rows for folders that a command named, each with its own problem if broken."""
    collection = Collection(kind=Collection.Kind.FOLDER)
    rows = []
    for path in paths:
        name = printable(path.name)
        row = Councilor(
            collection=collection, slug=name, handle=name, name=name, location=str(path)
        )
        index.read_into(row)
        rows.append(row)
    return rows


def library_and_nearby(user: User | None, working_folder: Path) -> list[Councilor]:
    """Lists what the command line can seat by id. `./council/` wins a clash, as it does there."""
    rows = library(user)
    nearby = folders.nearby_folder(working_folder)
    if nearby is None:
        return rows
    registered = {row.path for row in rows}
    paths = [nearby / name for name in folders.subfolders(nearby)]
    local = unregistered([path for path in paths if path not in registered])
    shadowing = {path.name: path for path in paths}
    for row in rows:
        if row.handle in shadowing and shadowing[row.handle] != row.path:
            row.handle = row.full_id
    return local + rows
