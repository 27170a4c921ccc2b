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
from councilors.models import Councilor, Source, is_operator
from councilors.storage import files, folders, git, index, names, remotes

Side = Literal["mine", "theirs"]
MAX_LOCATION = 2000


@dataclass
class SyncReport:
    source: Source
    added: list[Councilor] = field(default_factory=list)
    changed: list[Councilor] = field(default_factory=list)
    missing: list[Councilor] = field(default_factory=list)
    committed: bool = False
    pushed: bool = False
    # Why git did not finish. After a conflict, `source.conflict` holds the difference.
    problem: str = ""

    def __str__(self) -> str:
        counts = {"added": self.added, "changed": self.changed, "missing": self.missing}
        done = [f"{len(rows)} {what}" for what, rows in counts.items() if rows]
        done += ["committed"] * self.committed + ["pushed"] * self.pushed
        news = [f"{', '.join(done)}." if done else "", self.problem]
        return f"{self.source}: {' '.join(filter(None, news)) or 'up to date.'}"


def add_source(
    location: str, user: User | None, *, branch: str = "", shared: bool | None = None
) -> SyncReport:
    """A folder, a folder of folders or a git URL. Adding it again restores what was removed."""
    location, branch = location.strip(), branch.strip()
    if not 0 < len(location) <= MAX_LOCATION or printable(location + branch) != location + branch:
        raise CouncilError("Give the path of a folder, or a git URL.")
    if len(branch) > 200:
        raise CouncilError("That is too long to be the name of a branch.")
    index.discover_built_in()
    shared = is_operator(user) if shared is None else shared
    source = Source(owner=user, shared=shared, branch=branch, kind=Source.Kind.GIT)
    if not is_operator(user):
        remotes.public_pin(location)
    elif not remotes.is_url(location):
        location = str(real_path(location))
        if not branch and not files.is_file(f"{location}/HEAD"):
            source.kind = Source.Kind.FOLDER
    add = _add_git if source.kind == Source.Kind.GIT else _add_folder
    source = add(source, location)
    source.councilors.filter(handle=None).delete()
    return _reconcile(SyncReport(source))


def sync(
    source: Source,
    user: User | None,
    *,
    commit: bool = False,
    push: bool = False,
    message: str = "",
    keep: Side | None = None,
) -> SyncReport:
    """Pulls, and reads what changed. `keep` settles a conflict. `push` commits first."""
    source.require_editor(user)
    report = SyncReport(source)
    if source.kind == Source.Kind.GIT:
        message = printable(message).strip()[:2000]
        try:
            with files.locked(source.name):
                _exchange(report, user, commit=commit, push=push, message=message, keep=keep)
        except CouncilError as error:
            report.problem = str(error)
    return _reconcile(report, user)


def unpushed_diff(source: Source, user: User | None) -> str:
    """What a push would change in files that the repository has. It uses no network."""
    source.require_editor(user)
    is_cloned = source.kind == Source.Kind.GIT and source.path.exists()
    return _clone_of(source).difference() if is_cloned else ""


def sources_of(user: User | None) -> list[Source]:
    """The sources that this person may sync."""
    index.discover_built_in()
    sources = Source.objects.visible_to(user).select_related("owner")
    return [source for source in sources if source.may_edit(user)]


def find_source(name: str, user: User | None) -> Source:
    sources = {source.name: source for source in sources_of(user)}
    if name not in sources:
        known = f"Use one of {', '.join(sources)}." if sources else "You have added none."
        raise CouncilError(f"There is no source called {name!r}. {known}")
    return sources[name]


def share_source(source: Source, user: User | None, shared: bool) -> None:
    """With all its councilors, and those that it gains later."""
    _require_added(source, user)
    with transaction.atomic():
        source.shared = shared
        source.save(update_fields=["shared"])
        source.councilors.update(shared=shared)


def remove_source(source: Source, user: User | None) -> None:
    """A person's own folder is left alone. A clone with unpushed work goes to the trash."""
    _require_added(source, user)
    with files.locked(source.name):
        if source.kind == Source.Kind.GIT and source.path.exists():
            if _is_expendable(source):
                shutil.rmtree(source.path)
            else:
                files.move_to_trash(source.path)
        source.delete()


def _require_added(source: Source, user: User | None) -> None:
    source.require_editor(user)
    if not source.is_added:
        raise CouncilError(f"{source} is built in. Change its councilors one by one.")


def _clone_of(source: Source) -> git.Clone:
    return git.Clone(source.path, restricted=not source.trusted)


def _is_expendable(source: Source) -> bool:
    try:
        return not _clone_of(source).has_unpushed_work()
    except CouncilError:
        return False


def _twin_of(source: Source) -> Source | None:
    same = Source.objects.filter(kind=source.kind, location=source.location, branch=source.branch)
    return same.filter(owner=source.owner).first()


def _name(source: Source, wanted: str) -> None:
    taken = set(Source.objects.values_list("name", flat=True))
    clones = files.library_dir() / "git"
    source.name = names.unused(wanted, lambda name: name in taken or (clones / name).exists())


def _add_folder(source: Source, location: str) -> Source:
    path = folders.named_by(location)
    if not files.is_folder(path):
        raise CouncilError(
            f"{path} is not a folder. Check the path, or start a git URL with https:// or git@."
        )
    folders.councilor_folders(path)
    if path.is_relative_to(real_path(files.library_dir())):
        raise CouncilError(f"{path} is Council's own. Copy it somewhere else, and add the copy.")
    source.location = str(path)
    with files.locked("new sources"):
        if twin := _twin_of(source):
            return twin
        _name(source, path.name)
        source.save()
    return source


def _add_git(source: Source, url: str) -> Source:
    source.location = remotes.shown(url)
    twin = _twin_of(source)
    if twin and twin.path.exists():
        if url != source.location:
            _clone_of(twin).set_url(url)
        return twin
    with files.staging(files.library_dir() / "git") as staging:
        git.Clone(staging, restricted=not source.trusted).create(url, source.branch)
        if not folders.find_about(staging) and not folders.subfolders(staging):
            raise CouncilError(
                f"{source.location} has no councilors: there is no ABOUT.md at its root or in "
                "a direct subfolder."
            )
        with files.locked("new sources"):
            if twin is None:
                _name(source, remotes.repository_name(source.location))
                source.save()
            staging.rename((twin or source).path)
    return twin or source


def _exchange(
    report: SyncReport,
    user: User | None,
    *,
    commit: bool,
    push: bool,
    message: str,
    keep: Side | None,
) -> None:
    source, clone = report.source, _clone_of(report.source)
    if not source.path.exists():
        raise CouncilError("Its clone has gone. Add the repository again to restore it.")
    # Pulling comes first: edits that are not yet committed do not stop a fast-forward.
    source.conflict = clone.pull()
    source.save(update_fields=["conflict"])
    if source.conflict and not keep:
        raise CouncilError(
            "It has changed both here and in the repository, so nothing was pulled or pushed. "
            "Look at the difference, and choose which side to keep."
        )
    if commit or push or source.conflict:
        report.committed = clone.commit(message, _author(clone, user))
    if source.conflict:
        clone.merge(keep == "mine", _author(clone, user))
        source.conflict = ""
        source.save(update_fields=["conflict"])
    report.pushed = push and clone.push()


def _author(clone: git.Clone, user: User | None) -> git.Author:
    if (user is None or not user.email) and (identity := clone.identity()):
        return identity
    name = user.get_username() if user else "Council"
    return git.Author(name, (user and user.email) or "council@localhost")


def _reconcile(report: SyncReport, user: User | None = None) -> SyncReport:
    source = report.source
    before = dict(source.councilors.values_list("pk", "stamp"))
    # A row has no stamp while it is broken or missing, and also before it is first read.
    were_broken = set(source.councilors.exclude(problem="").values_list("pk", flat=True))
    index.discover(source)
    rows = Councilor.objects.present().filter(source=source)
    if source.kind == Source.Kind.HOME:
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
        source.synced_at = timezone.now()
        source.save(update_fields=["synced_at"])
    return report
