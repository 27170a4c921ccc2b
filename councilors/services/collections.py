"""Adding, syncing and removing the places that councilors come from."""

import shutil
from dataclasses import dataclass, field
from typing import Literal

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from councillib.errors import CouncilError
from councillib.paths import real_path
from councillib.text import printable
from councilors.models import Collection, Councilor, is_trusted
from councilors.storage import files, folders, git, index, names, remotes

Side = Literal["mine", "theirs"]
MAX_LOCATION = 2000


@dataclass
class SyncReport:
    collection: Collection
    added: list[Councilor] = field(default_factory=list)
    changed: list[Councilor] = field(default_factory=list)
    missing: list[Councilor] = field(default_factory=list)
    committed: bool = False
    pushed: bool = False
    # Why git did not finish. After a conflict, `collection.conflict` holds the difference.
    problem: str = ""

    def __str__(self) -> str:
        counts = {"added": self.added, "changed": self.changed, "missing": self.missing}
        done = [f"{len(rows)} {what}" for what, rows in counts.items() if rows]
        done += ["committed"] * self.committed + ["pushed"] * self.pushed
        news = [f"{', '.join(done)}." if done else "", self.problem]
        return f"{self.collection}: {' '.join(filter(None, news)) or 'up to date.'}"


def add_collection(
    location: str, user: User | None, *, branch: str = "", shared: bool | None = None
) -> SyncReport:
    """A folder, a folder of folders or a git URL. Adding it again restores what was removed."""
    location, branch = location.strip(), branch.strip()
    if not 0 < len(location) <= MAX_LOCATION or printable(location + branch) != location + branch:
        raise CouncilError("Give the path of a folder, or a git URL.")
    if len(branch) > 200:
        raise CouncilError("That is too long to be the name of a branch.")
    index.discover_built_in()
    shared = is_trusted(user) if shared is None else shared
    collection = Collection(owner=user, shared=shared, branch=branch, kind=Collection.Kind.GIT)
    if not is_trusted(user):
        remotes.public_pin(location)
    elif not remotes.is_url(location):
        location = str(real_path(location))
        if not branch and not files.is_file(f"{location}/HEAD"):
            collection.kind = Collection.Kind.FOLDER
    add = _add_git if collection.kind == Collection.Kind.GIT else _add_folder
    collection = add(collection, location)
    collection.councilors.filter(handle=None).delete()
    return _reconcile(SyncReport(collection), user)


def sync(
    collection: Collection,
    user: User | None,
    *,
    commit: bool = False,
    push: bool = False,
    message: str = "",
    keep: Side | None = None,
) -> SyncReport:
    """Pulls, and reads what changed. `keep` settles a conflict. `push` commits first."""
    collection.require_editor(user)
    report = SyncReport(collection)
    if collection.kind == Collection.Kind.GIT:
        message = printable(message).strip()[:2000]
        try:
            with files.locked(collection.name):
                _exchange(report, user, commit=commit, push=push, message=message, keep=keep)
        except CouncilError as error:
            report.problem = str(error)
    return _reconcile(report, user)


def unpushed_diff(collection: Collection, user: User | None) -> str:
    """What a push would change in files that the repository has. It uses no network."""
    collection.require_editor(user)
    is_cloned = collection.kind == Collection.Kind.GIT and collection.path.exists()
    return _clone_of(collection).difference() if is_cloned else ""


def collections_of(user: User | None) -> list[Collection]:
    """The collections that this person may sync."""
    index.discover_built_in()
    collections = Collection.objects.visible_to(user).select_related("owner")
    return [collection for collection in collections if collection.may_edit(user)]


def find_collection(name: str, user: User | None) -> Collection:
    collections = {collection.name: collection for collection in collections_of(user)}
    if name not in collections:
        known = f"Use one of {', '.join(collections)}." if collections else "You have added none."
        raise CouncilError(f"There is no collection called {name!r}. {known}")
    return collections[name]


def share_collection(collection: Collection, user: User | None, shared: bool) -> None:
    """With all its councilors, and those that it gains later."""
    _require_added(collection, user)
    with transaction.atomic():
        collection.shared = shared
        collection.save(update_fields=["shared"])
        collection.councilors.update(shared=shared)


def remove_collection(collection: Collection, user: User | None) -> None:
    """A person's own folder is left alone. A clone with unpushed work goes to the trash."""
    _require_added(collection, user)
    with files.locked(collection.name):
        if collection.kind == Collection.Kind.GIT and collection.path.exists():
            if _is_expendable(collection):
                shutil.rmtree(collection.path)
            else:
                files.move_to_trash(collection.path)
        collection.delete()


def _require_added(collection: Collection, user: User | None) -> None:
    collection.require_editor(user)
    if not collection.is_added:
        raise CouncilError(f"{collection} is built in. Change its councilors one by one.")


def _clone_of(collection: Collection) -> git.Clone:
    return git.Clone(collection.path, restricted=not collection.trusted)


def _is_expendable(collection: Collection) -> bool:
    try:
        return not _clone_of(collection).has_unpushed_work()
    except CouncilError:
        return False


def _twin_of(collection: Collection) -> Collection | None:
    same = Collection.objects.filter(
        kind=collection.kind, location=collection.location, branch=collection.branch
    )
    return same.filter(owner=collection.owner).first()


def _name(collection: Collection, wanted: str) -> None:
    taken = set(Collection.objects.values_list("name", flat=True))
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
            _clone_of(twin).set_url(url)
        return twin
    with files.staging(files.library_dir() / "git") as staging:
        git.Clone(staging, restricted=not collection.trusted).create(url, collection.branch)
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


def _exchange(
    report: SyncReport,
    user: User | None,
    *,
    commit: bool,
    push: bool,
    message: str,
    keep: Side | None,
) -> None:
    collection, clone = report.collection, _clone_of(report.collection)
    if not collection.path.exists():
        raise CouncilError("Its clone has gone. Add the repository again to restore it.")
    # Pulling comes first: edits that are not yet committed do not stop a fast-forward.
    collection.conflict = clone.pull()
    collection.save(update_fields=["conflict"])
    if collection.conflict and not keep:
        raise CouncilError(
            "It has changed both here and in the repository, so nothing was pulled or pushed. "
            "Look at the difference, and choose which side to keep."
        )
    if commit or push or collection.conflict:
        report.committed = clone.commit(message, _author(clone, user))
    if collection.conflict:
        clone.merge(keep == "mine", _author(clone, user))
        collection.conflict = ""
        collection.save(update_fields=["conflict"])
    report.pushed = push and clone.push()


def _author(clone: git.Clone, user: User | None) -> git.Author:
    if (user is None or not user.email) and (identity := clone.identity()):
        return identity
    name = user.get_username() if user else "Council"
    return git.Author(name, (user and user.email) or "council@localhost")


def _reconcile(report: SyncReport, user: User | None) -> SyncReport:
    collection = report.collection
    before = dict(collection.councilors.values_list("pk", "stamp"))
    # A row has no stamp while it is broken or missing, and also before it is first read.
    were_broken = set(collection.councilors.exclude(problem="").values_list("pk", flat=True))
    index.discover(collection)
    rows = Councilor.objects.present().filter(collection=collection)
    if collection.kind == Collection.Kind.HOME:
        rows = rows.visible_to(user)
    current = index.refresh(rows)
    for row in current:
        if row.pk not in before:
            report.added.append(row)
        elif row.missing:
            report.missing.append(row)
        elif before[row.pk] != row.stamp and (before[row.pk] or row.pk in were_broken):
            report.changed.append(row)
    index.fetch_avatars(current)
    if not report.problem:
        collection.synced_at = timezone.now()
        collection.save(update_fields=["synced_at"])
    return report
