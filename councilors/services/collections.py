"""Adding, sharing and removing collections of councilors."""

import shutil
from collections.abc import Sequence

from django.contrib.auth.models import Group, User
from django.db import transaction

from audit.log import Action, record
from councillib.errors import CouncilError
from councillib.paths import real_path
from councillib.text import printable
from councilors.models import Collection, is_trusted
from councilors.services import syncing
from councilors.services.syncing import SyncReport
from councilors.storage import files, folders, index, names, references, remotes
from councilors.storage.clone import Clone

MAX_LOCATION = 2000


def add_collection(
    location: str, user: User | None, *, branch: str = "", shared: bool | None = None
) -> SyncReport:
    """Adds a folder, a folder of folders or a git URL. Doing so again restores what was removed."""
    location, branch = location.strip(), branch.strip()
    if not 0 < len(location) <= MAX_LOCATION or printable(location + branch) != location + branch:
        raise CouncilError("Give the path of a folder, or a git URL.")
    if len(branch) > 200:
        raise CouncilError("That is too long to be the name of a branch.")
    index.discover_built_in()
    collection = Collection(owner=user, branch=branch, kind=Collection.Kind.GIT)
    collection.shared = is_trusted(user) if shared is None else shared
    if not is_trusted(user):
        remotes.public_pin(location)
    elif not remotes.is_url(location):
        location = str(real_path(location))
        if not branch and not files.is_file(f"{location}/HEAD"):
            collection.kind = Collection.Kind.FOLDER
    add = _add_git if collection.kind == Collection.Kind.GIT else _add_folder
    report = SyncReport(add(collection, location))
    if report.collection is not collection:
        report.notice = _add_again(report.collection, user, shared)
    return syncing.reconcile(report, user)


def collections_of(user: User | None) -> list[Collection]:
    """Lists the collections that this person may sync."""
    index.discover_built_in()
    collections = Collection.objects.visible_to(user).select_related("owner")
    return [collection for collection in collections if collection.may_edit(user)]


def find_collection(name: str, user: User | None) -> Collection:
    collections = {collection.name: collection for collection in collections_of(user)}
    if name not in collections:
        known = f"Use one of {', '.join(collections)}." if collections else "You have added none."
        raise CouncilError(f"There is no collection called {name!r}. {known}")
    return collections[name]


def share_collection(
    collection: Collection, user: User | None, shared: bool, groups: Sequence[Group] = ()
) -> None:
    """Shares or hides all its councilors, and those that it gains later."""
    _require_added(collection, user)
    with transaction.atomic():
        collection.set_reach(user, shared, groups)
        collection.councilors.update(shared=shared)
        index.copy_groups(collection, collection.councilors.all())


def remove_collection(collection: Collection, user: User | None) -> None:
    """Takes it out of the library. A folder stays, and a clone with unpushed work is trashed."""
    _require_added(collection, user)
    with files.locked(collection.name):
        if syncing.has_unpushed_work(collection):
            files.move_to_trash(collection.path)
        elif collection.is_cloned:
            shutil.rmtree(collection.path)
        collection.delete()
    record(user, Action.DELETION, f"collection {collection}")


def _require_added(collection: Collection, user: User | None) -> None:
    collection.require_editor(user)
    if not collection.is_added:
        raise CouncilError(f"{collection} is built in. Change its councilors one by one.")


def _add_again(collection: Collection, user: User | None, shared: bool | None) -> str:
    collection.councilors.filter(handle=None).delete()
    if shared is False:
        share_collection(collection, user, False)
        return "It was already in the library, and is now private."
    # A box that starts out ticked must not publish what was private.
    reach = "private" if collection.is_private else "shared"
    return f"It was already in the library, and stays {reach}."


def _twin_of(collection: Collection) -> Collection | None:
    same = Collection.objects.filter(
        kind=collection.kind, location=collection.location, branch=collection.branch
    )
    return same.filter(owner=collection.owner).first()


def _name(collection: Collection, wanted: str) -> None:
    taken = set(Collection.objects.values_list("name", flat=True))
    taken |= {ref.rpartition("/")[0] for ref in references.closed_to(collection.owner)}
    clones = files.library_dir() / "git"
    collection.name = names.unused(wanted, lambda name: name in taken or (clones / name).exists())


def _add_folder(collection: Collection, location: str) -> Collection:
    path = folders.named_by(location)
    if not files.is_folder(path):
        raise CouncilError(
            f"{path} is not a folder. Check the path, or start a git URL with https:// or git@."
        )
    folders.councilor_folders(path)
    if path.is_relative_to(real_path(files.library_dir())):
        raise CouncilError(f"{path} is Council's own. Copy it somewhere else, and add the copy.")
    collection.location = str(path)
    with files.locked("new collections"):
        if twin := _twin_of(collection):
            return twin
        _name(collection, path.name)
        collection.save()
    return collection


def _add_git(collection: Collection, url: str) -> Collection:
    collection.location = remotes.shown(url)
    twin = _twin_of(collection)
    if twin and twin.path.exists():
        if url != collection.location:
            syncing.clone_of(twin).set_url(url)
        return twin
    with files.staging(files.library_dir() / "git") as staging:
        Clone(staging, restricted=not collection.trusted).create(url, collection.branch)
        if not folders.find_about(staging) and not folders.subfolders(staging):
            raise CouncilError(
                f"{collection.location} has no councilors: there is no ABOUT.md at its root or in "
                "a direct subfolder."
            )
        with files.locked("new collections"):
            if twin is None:
                _name(collection, remotes.repository_name(collection.location))
                collection.save()
            staging.rename((twin or collection).path)
    return twin or collection
