"""Keeps the rows in step with the files. Finding folders is cheap, so it is apart from reading."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from asgiref.sync import async_to_sync
from django.conf import settings
from django.db import transaction

from councillib.errors import CouncilError
from councillib.http import is_web_address
from councillib.owner import site_owner
from councillib.paths import real_path
from councillib.text import printable
from councilors.models import Collection, Councilor, CouncilorQuerySet
from councilors.storage import avatars, files, folders, names, references, remotes
from settings_app.config_file import read_config

Kind = Collection.Kind
BUILT_IN = (Kind.CONFIG, *Collection.SHIPPED, Kind.HOME)
MAX_WATCHED = 200
READ_FIELDS = (
    *("name", "description", "backend", "model", "tags", "avatar", "avatar_url"),
    *("missing", "problem", "warning", "watched", "stamp"),
)


def built_in_collections() -> dict[str, Collection]:
    found = {
        collection.kind: collection for collection in Collection.objects.filter(kind__in=BUILT_IN)
    }
    for kind in BUILT_IN:
        if kind not in found:
            # Someone may have added a folder of this name before a release shipped one.
            others = set(Collection.objects.exclude(kind=kind).values_list("name", flat=True))
            found[kind], _ = Collection.objects.get_or_create(
                name=names.unused(kind.value, others.__contains__),
                defaults={"kind": kind.value, "owner": site_owner()},
            )
    return found


def discover_built_in() -> dict[str, Collection]:
    collections = built_in_collections()
    _discover_each([collections[kind] for kind in BUILT_IN])
    return collections


def discover_all() -> None:
    discover_built_in()
    discover_added()


def discover_added() -> None:
    _discover_each(Collection.objects.exclude(kind__in=BUILT_IN).order_by("pk"))


def discover(collection: Collection) -> None:
    """Gives each new folder of the collection a row, without reading it."""
    _discover_each([collection])


def _discover_each(collections: Iterable[Collection]) -> None:
    # A folder in the home that has no row is left alone: nothing says whose it is.
    searched = [collection for collection in collections if collection.kind != Kind.HOME]
    if not searched:
        return
    known: defaultdict[int, dict[str, str]] = defaultdict(dict)
    rows = Councilor.objects.filter(collection__in=searched).order_by()
    for collection_id, slug, place in rows.values_list("collection", "slug", "location"):
        known[collection_id][slug] = place
    for collection in searched:
        _discover(collection, known[collection.pk])


def _discover(collection: Collection, known: dict[str, str]) -> None:
    found = (
        _configured(collection, known)
        if collection.kind == Kind.CONFIG
        else _new_in(collection, known)
    )
    # A name that is not valid text cannot be stored, or typed.
    found = {slug: place for slug, place in found.items() if printable(place) == place}
    for slug in found.keys() & known.keys():
        if found[slug] != known[slug]:
            collection.councilors.filter(slug=slug).update(location=found[slug], stamp="")
    rows = [
        Councilor(slug=slug, location=place, owner_id=collection.owner_id, shared=collection.shared)
        for slug, place in found.items()
        if slug not in known
    ]
    if rows:
        enrol(collection, rows)


@transaction.atomic
def enrol(collection: Collection, rows: Sequence[Councilor]) -> None:
    """Saves new rows. The first to use an id keeps it, so a saved panel never changes meaning."""
    if collection.kind == Kind.CONFIG:
        _take_ids_from_starters({row.slug for row in rows})
    taken = Councilor.objects.only("handle").in_bulk([r.slug for r in rows], field_name="handle")
    closed = references.closed_to(rows[0].owner)
    for row in rows:
        row.collection, row.name = collection, row.slug
        is_taken = row.slug in taken or row.slug.lower() in closed
        # An adviser's short id is left for anyone who wants it, now or later.
        row.handle = row.full_id if is_taken or collection.kind == Kind.ADVISERS else row.slug
    # Another process may have found the same folders a moment ago.
    Councilor.objects.bulk_create(rows, ignore_conflicts=True)
    if collection.is_added:
        copy_groups(collection, collection.councilors.filter(slug__in=[row.slug for row in rows]))


def copy_groups(collection: Collection, councilors: CouncilorQuerySet) -> None:
    """Shares these councilors with their collection's groups, and with no others."""
    link, groups = Councilor.groups.through, list(collection.groups.all())
    link.objects.filter(councilor__in=councilors).delete()
    ids = councilors.values_list("pk", flat=True) if groups else ()
    links = (link(councilor_id=pk, group=group) for pk in ids for group in groups)
    link.objects.bulk_create(links, ignore_conflicts=True)


def refresh(councilors: Iterable[Councilor]) -> list[Councilor]:
    """Reads again the folders that changed since their rows were written."""
    rows = list(councilors)
    changed = []
    for row in filter(_is_stale, rows):
        before = _as_read(row)
        read_into(row)
        if _as_read(row) != before:
            changed.append(row)
    if changed:
        with transaction.atomic():
            for row in changed:
                Councilor.objects.filter(pk=row.pk).update(**_as_read(row))
    return rows


def refresh_for_page(councilors: Iterable[Councilor]) -> list[Councilor]:
    """Refreshes rows, and sends for avatars that no sync fetched, such as config.json's."""
    rows = refresh(councilors)
    avatars.fetch_in_background(row.avatar_url for row in rows if row.lacks_avatar)
    return rows


def fetch_avatars(councilors: Iterable[Councilor]) -> None:
    """Gets the avatars that are URLs and not yet in the store. This waits on the network."""
    lacking = [row for row in councilors if row.lacks_avatar]
    if lacking:
        async_to_sync(avatars.fetch_all)({row.avatar_url for row in lacking})
        refresh(lacking)


def _as_read(row: Councilor) -> dict[str, object]:
    return {name: getattr(row, name) for name in READ_FIELDS}


def _new_in(collection: Collection, known: dict[str, str]) -> dict[str, str]:
    path = collection.path
    if collection.is_added and folders.find_about(path):
        return {} if "" in known.values() else {_root_slug(collection): ""}
    return {name: name for name in folders.subfolders(path, frozenset(known.values()))}


def _root_slug(collection: Collection) -> str:
    if collection.kind == Kind.GIT:
        return remotes.repository_name(collection.location)
    return collection.path.name


def _configured(collection: Collection, known: dict[str, str]) -> dict[str, str]:
    found = {
        printable(slug)[:255]: str(Path(settings.COUNCIL_HOME) / _expanded(entry.path))
        for slug, entry in read_config().councilors.items()
        if entry.path
    }
    if dropped := known.keys() - found.keys():
        # The person took these out of config.json. Their folders stay where they are.
        collection.councilors.filter(slug__in=dropped, pending_edit="").exclude(
            handle=None
        ).delete()
    return found


def _expanded(path: str) -> Path:
    return real_path(path) if path.startswith("~") else Path(path)


def _take_ids_from_starters(slugs: set[str]) -> None:
    """Gives these ids to config.json's entries, which had them before Council was installed."""
    for row in Councilor.objects.present().filter(
        collection__kind__in=(Kind.STARTERS, Kind.VERDICT)
    ):
        if row.handle in slugs:
            row.handle = row.full_id
            row.save(update_fields=["handle"])


def _is_stale(row: Councilor) -> bool:
    watched = row.watched.split("\n")
    # A path changes when the home or the installation is moved, and on a starter's first edit.
    moved = Path(watched[0]).parent != row.path
    return moved or row.stamp != files.stamp(watched)


def read_into(row: Councilor) -> None:
    folder = row.folder
    found = folders.find_about(folder.path)
    watched = [str(found or folder.path / folders.ABOUT)]
    before = files.stamp(watched)
    row.missing, row.problem, row.warning = found is None, "", ""
    try:
        contents = folder.read()
    except CouncilError as error:
        # The fault may be in a file that is not watched, so a broken row is always read again.
        row.problem, row.watched, row.stamp = printable(str(error)), watched[0], ""
        return
    about = contents.about
    row.name, row.description = about.name, about.description
    row.backend, row.model, row.tags = about.backend, about.model, "\n".join(about.interests)
    row.avatar = contents.avatar
    row.avatar_url = about.avatar if is_web_address(about.avatar) else ""
    row.warning = "\n".join(contents.warnings)
    unchanged = before == files.stamp(watched)
    watched += [printable(str(path)) for path in contents.consulted[:MAX_WATCHED]]
    row.watched, row.stamp = "\n".join(watched), files.stamp(watched) if unchanged else ""
