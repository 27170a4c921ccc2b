"""Brings a collection up to date: pulls, merges and pushes its repository, and reads its files."""

from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.utils import timezone

from councillib.errors import CouncilError
from councillib.text import printable
from councilors.models import Collection, Councilor
from councilors.storage import files, folders, index
from councilors.storage.clone import Clone
from councilors.storage.git import Author
from councilors.storage.merge import Side


@dataclass
class SyncReport:
    collection: Collection
    added: list[Councilor] = field(default_factory=list)
    changed: list[Councilor] = field(default_factory=list)
    missing: list[Councilor] = field(default_factory=list)
    # Those whose folders the repository no longer has.
    removed: list[Councilor] = field(default_factory=list)
    # All whose files are faulty, whether or not they changed.
    broken: list[Councilor] = field(default_factory=list)
    merged: bool = False
    committed: bool = False
    pushed: bool = False
    # What became of a collection that was added a second time.
    notice: str = ""
    # Why git did not finish. After a conflict, `collection.conflict` holds the difference.
    problem: str = ""

    def __str__(self) -> str:
        counts = ("added", "changed", "missing", "removed")
        done = [f"{len(rows)} {what}" for what in counts if (rows := getattr(self, what))]
        done += [what for what in ("merged", "committed", "pushed") if getattr(self, what)]
        news = [f"{', '.join(done)}." if done else "", self.notice, self.problem]
        faults = f" {len(self.broken)} cannot run." if self.broken else ""
        return f"{self.collection}: {' '.join(filter(None, news)) or 'up to date.'}{faults}"


def sync(
    collection: Collection,
    user: User | None,
    *,
    commit: bool = False,
    push: bool = False,
    message: str = "",
    keep: Side | None = None,
    seen: str | None = None,
) -> SyncReport:
    """Pulls, and reads what changed. `push` commits first.

    `keep` settles a conflict, unless `seen` is the fingerprint of another difference than its own.
    """
    collection.require_editor(user)
    report = SyncReport(collection)
    if collection.kind == Collection.Kind.GIT:
        try:
            with files.locked(collection.name):
                if not collection.path.exists():
                    raise CouncilError(
                        "Its clone has gone. Add the repository again to restore it."
                    )
                clone = clone_of(collection)
                author = _author(clone, user)
                was_settled = _pull(report, clone, author, keep, seen)
                if commit or push or was_settled:
                    report.committed = clone.commit(printable(message).strip()[:2000], author)
                report.pushed = push and clone.push()
        except CouncilError as error:
            report.problem = str(error)
    return reconcile(report, user)


def present_conflict(collection: Collection, user: User | None) -> str:
    """Shows where the files here now clash with the repository. It uses no network."""
    collection.require_editor(user)
    is_open = collection.conflict and collection.is_cloned
    return clone_of(collection).plan_merge().conflict if is_open else ""


def unpushed_diff(collection: Collection, user: User | None) -> str:
    """Shows what a push would change. It uses no network."""
    collection.require_editor(user)
    return clone_of(collection).unpushed() if collection.is_cloned else ""


def has_unpushed_work(collection: Collection) -> bool:
    """Says whether the clone may hold something that exists nowhere else."""
    try:
        return collection.is_cloned and clone_of(collection).has_unpushed_work()
    except CouncilError:
        return True


def clone_of(collection: Collection) -> Clone:
    return Clone(collection.path, restricted=not collection.trusted)


def reconcile(report: SyncReport, user: User | None) -> SyncReport:
    """Reads the collection's folders, and notes in the report what changed."""
    collection = report.collection
    rows = Councilor.objects.present().filter(collection=collection)
    before = dict(rows.values_list("pk", "stamp"))
    # A row has no stamp while it is broken or missing, and also before it is first read.
    were_broken = set(rows.exclude(problem="").values_list("pk", flat=True))
    index.discover(collection)
    if collection.is_cloned:
        report.removed = _follow_deletions(collection)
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
    report.broken = [row for row in current if row.problem and not row.missing]
    index.fetch_avatars(current)
    if not report.problem:
        collection.synced_at = timezone.now()
        collection.save(update_fields=["synced_at"])
    return report


def _pull(
    report: SyncReport, clone: Clone, author: Author, keep: Side | None, seen: str | None
) -> bool:
    """Pulls and merges, and says whether a conflict had to be settled."""
    plan = clone.pull()
    conflict = plan.conflict if plan else ""
    _note_conflict(report.collection, conflict)
    if conflict and not keep:
        raise CouncilError(
            "It has changed both here and in the repository, so nothing was pulled or pushed. "
            "Look at the difference, and choose which side to keep."
        )
    if conflict and seen not in (None, files.fingerprint(conflict)):
        raise CouncilError(
            "It changed again after you saw the difference, so nothing was pulled or pushed. "
            "Look at the present difference, and choose again."
        )
    if plan:
        clone.merge(plan, keep or "mine", author)
        report.merged = True
        _note_conflict(report.collection, "")
    return bool(conflict)


def _note_conflict(collection: Collection, conflict: str) -> None:
    collection.conflict = conflict
    collection.save(update_fields=["conflict"])


def _follow_deletions(collection: Collection) -> list[Councilor]:
    """Withdraws the councilors whose folders are gone, and restores those that are back."""
    removed = []
    for row in collection.councilors.exclude(handle=None):
        # One with a pending edit stays, so that the edit can still be copied.
        is_gone = not row.pending_edit and folders.find_about(row.path) is None
        if is_gone != row.withdrawn:
            row.withdrawn = is_gone
            row.save(update_fields=["withdrawn"])
            removed += [row] * is_gone
    return removed


def _author(clone: Clone, user: User | None) -> Author:
    if (user is None or not user.email) and (identity := clone.identity()):
        return identity
    name = user.get_username() if user else "Council"
    return Author(name, (user and user.email) or "council@localhost")
