"""The library's index. The files are the truth; a row is what they said when last read."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import models, transaction
from django.urls import reverse
from django.utils.text import get_text_list

from audit.log import Action, record
from councillib.errors import CouncilError
from councillib.names import group_ids
from councilors.storage.files import library_dir

if TYPE_CHECKING:
    from councilors.storage.folders import Folder


def is_trusted(user: User | None) -> bool:
    """Says whether this is staff. `None` is whoever runs a command before there are accounts."""
    return user is None or user.is_staff or user.is_superuser


def check_reach(shared: bool, groups: Sequence[Group]) -> None:
    if shared and groups:
        raise CouncilError("Share it with the site or with groups, not both.")


def reach_phrase(shared: bool, groups: Iterable[Group]) -> str:
    if shared:
        return "shared with the site"
    names = sorted(map(str, groups), key=str.casefold)
    return f"shared with {get_text_list(list(names), 'and')}" if names else "private"


# The rows whose owner `is_trusted`.
TRUSTED = models.Q(owner=None) | models.Q(owner__is_staff=True) | models.Q(owner__is_superuser=True)
_Row = TypeVar("_Row", bound="Owned")


class OwnedQuerySet(models.QuerySet[_Row]):
    def visible_to(self, user: User | None) -> Self:
        """Keeps what this person may list and seat: their own, and what is shared with them."""
        if user is not None and not user.is_active:
            return self.none()
        visible = models.Q(shared=True) | models.Q(owner=user)
        if user is not None:
            visible |= models.Q(pk__in=_shared_with_groups(self.model, group__in=group_ids(user)))
        if user is not None and user.is_superuser:
            visible |= models.Q(owner=None)
        return self.filter(visible)

    def overseen_by(self, user: User | None) -> Self:
        """Keeps what this person may open, which for a superuser is everyone's."""
        return (
            self.all() if user and user.is_active and user.is_superuser else self.visible_to(user)
        )


def _shared_with_groups(model: Any, **conditions: Any) -> Any:
    """Selects ids, since a join would repeat a row for each of its groups."""
    return model.groups.through.objects.filter(**conditions).values(model._meta.model_name)


def delete_if_personal(collector: Any, field: Any, rows: Any, using: str) -> None:
    """Deletes an account's personal rows. What it ran for others stays, without an owner.

    A row without an owner is trusted, so nothing that a member added may be left behind. A
    councilor in a folder or a repository goes or stays with its collection.
    """
    made_by_them: dict[str, Any] = {"kind__in": (Collection.Kind.FOLDER, Collection.Kind.GIT)}
    if rows.model._meta.model_name == "councilor":
        made_by_them = {"collection__kind__in": (Collection.Kind.HOME,)}
    for_others = models.Q(shared=True) | models.Q(pk__in=_shared_with_groups(rows.model))
    personal = rows.filter(**made_by_them).exclude(for_others, owner__is_staff=True)
    models.CASCADE(collector, field, personal, using)
    models.SET_NULL(collector, field, rows.exclude(pk__in=personal.values("pk")), using)


class Owned(models.Model):
    owner = models.ForeignKey(User, delete_if_personal, null=True, blank=True, related_name="+")
    shared = models.BooleanField("shared with the site", default=True)
    groups = models.ManyToManyField(
        Group, blank=True, related_name="+", verbose_name="shared with groups"
    )

    class Meta:
        abstract = True

    @property
    def is_private(self) -> bool:
        return not (self.shared or self.groups.all())

    @property
    def reach(self) -> str:
        return reach_phrase(self.shared, self.groups.all())

    @property
    def trusted(self) -> bool:
        return is_trusted(self.owner)

    @transaction.atomic
    def set_reach(self, actor: User | None, shared: bool, groups: Sequence[Group]) -> None:
        """Shares it with the site, or with these groups, or with nobody."""
        check_reach(shared, groups)
        self.shared = shared
        self.save(update_fields=["shared"])
        self.groups.set(groups)
        record(actor, Action.SHARING, f"{self._meta.model_name} {self}", f"Now {self.reach}")

    def may_edit(self, user: User | None) -> bool:
        if user is None:
            return self.shared or self.owner_id is None
        allowed = self.owner_id == user.pk or user.is_superuser or (user.is_staff and self.shared)
        return user.is_active and allowed

    def require_editor(self, user: User | None) -> None:
        if not self.may_edit(user):
            raise CouncilError(f"Only its maker or staff can change {self}.")


class Collection(Owned):
    """A folder, git repository or built-in set of councilors."""

    class Kind(models.TextChoices):
        STARTERS = "starters", "Starters"
        ADVISERS = "advisers", "Advisers"
        VERDICT = "verdict", "Verdict roles"
        HOME = "home", "Made here"
        CONFIG = "config", "config.json"
        FOLDER = "folder", "Folder"
        GIT = "git", "Git repository"

    SHIPPED = (Kind.STARTERS, Kind.ADVISERS, Kind.VERDICT)

    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=10, choices=Kind)
    # A folder's path, or a git URL without its credentials, which stay in the clone.
    location = models.TextField(blank=True)
    branch = models.CharField(max_length=200, blank=True)
    # The difference that stopped the last pull.
    conflict = models.TextField(blank=True)
    synced_at = models.DateTimeField("last synced", null=True, blank=True)

    objects = OwnedQuerySet.as_manager()

    class Meta:
        # Backups of every release are read by this name, in plain SQL.
        db_table = "councilors_source"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_shipped(self) -> bool:
        return self.kind in self.SHIPPED

    @property
    def is_added(self) -> bool:
        return self.kind in (self.Kind.FOLDER, self.Kind.GIT)

    @property
    def is_cloned(self) -> bool:
        return self.kind == self.Kind.GIT and self.path.exists()

    @property
    def path(self) -> Path:
        """Works out the folder each time, so that the home and the installation can both move."""
        match self.kind:
            case self.Kind.STARTERS:
                return Path(settings.COUNCIL_STARTERS_DIR)
            case self.Kind.ADVISERS | self.Kind.VERDICT:
                return Path(settings.COUNCIL_STARTERS_DIR, self.kind)
            case self.Kind.HOME:
                return library_dir() / "home"
            case self.Kind.GIT:
                return library_dir() / "git" / self.name
        return Path(self.location)


ADVISERS = models.Q(collection__kind=Collection.Kind.ADVISERS)


class CouncilorQuerySet(OwnedQuerySet["Councilor"]):
    def present(self) -> Self:
        return (
            self.exclude(handle=None).filter(withdrawn=False).select_related("collection", "owner")
        )

    def visible_to(self, user: User | None) -> Self:
        return super().visible_to(user).present()

    def overseen_by(self, user: User | None) -> Self:
        return super().overseen_by(user).present()

    def without_roles(self) -> Self:
        """Leaves out the verdict roles, which that mode seats by itself."""
        return self.exclude(collection__kind=Collection.Kind.VERDICT)

    def advisers_last(self) -> Self:
        return self.order_by(models.Case(models.When(ADVISERS, then=1), default=0), "handle")

    def search(self, words: str) -> Self:
        found = self
        for word in words.split():
            # SQLite's LIKE ignores the case of ASCII letters only.
            lookup, text = ("icontains", word) if word.isascii() else ("iregex", re.escape(word))
            anywhere = models.Q()
            for field in ("handle", "name", "description", "tags"):
                anywhere |= models.Q((f"{field}__{lookup}", text))
            found = found.filter(anywhere)
        return found


class Councilor(Owned):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="councilors")
    slug = models.CharField(max_length=255, db_index=True)
    # The id that people use: the slug, or `collection/slug` if that was taken. A removed councilor
    # has none, and its row stays so that the next sync does not bring it back.
    handle = models.CharField("id", max_length=400, unique=True, null=True, blank=True)
    # The folder within the collection: empty for its root, absolute for an entry of config.json.
    location = models.TextField(blank=True)

    name = models.CharField(max_length=255)
    description = models.TextField(blank=True)
    backend = models.CharField(max_length=100, blank=True)
    model = models.CharField(max_length=200, blank=True)
    tags = models.TextField("interests", blank=True)
    avatar = models.CharField(max_length=80, blank=True)
    avatar_url = models.TextField(blank=True)

    missing = models.BooleanField(default=False)
    problem = models.TextField(blank=True)
    warning = models.TextField(blank=True)
    # Deleted from its repository. If it returns, it has the id and the privacy that it had.
    withdrawn = models.BooleanField(default=False)
    # An edit that clashes with a change to the file, the text that it began from, and its upload.
    pending_edit = models.TextField(blank=True)
    pending_base = models.TextField(blank=True)
    pending_avatar = models.CharField(max_length=80, blank=True)
    PENDING = ("pending_edit", "pending_base", "pending_avatar")
    # The files behind this row, one a line, and their state when they were read.
    watched = models.TextField(blank=True)
    stamp = models.CharField(max_length=64, blank=True)

    objects = CouncilorQuerySet.as_manager()

    class Meta:
        ordering = ["handle"]
        constraints = [
            models.UniqueConstraint("collection", "slug", name="one_slug_per_collection")
        ]

    def __str__(self) -> str:
        return self.handle or self.full_id

    @property
    def full_id(self) -> str:
        return f"{self.collection.name}/{self.slug}"

    @property
    def interests(self) -> list[str]:
        return self.tags.splitlines()

    @property
    def state(self) -> str:
        states = {
            "missing": self.missing,
            "conflict": self.pending_edit,
            "broken": self.problem,
            "warning": self.warning,
        }
        return next((state for state, holds in states.items() if holds), "ready")

    @property
    def lacks_avatar(self) -> bool:
        return bool(self.avatar_url) and not self.avatar

    @property
    def avatar_src(self) -> str:
        return reverse("councilors:avatar", args=[self.avatar]) if self.avatar else ""

    @property
    def edited_copy(self) -> Path:
        """Names the folder for edits to a shipped councilor, out of an upgrade's reach."""
        return library_dir() / self.collection.kind / self.slug

    @property
    def is_edited_starter(self) -> bool:
        return self.collection.is_shipped and self.edited_copy.is_dir()

    @property
    def path(self) -> Path:
        return self.edited_copy if self.is_edited_starter else self.collection.path / self.location

    @property
    def folder(self) -> "Folder":
        # Commands that never read a councilor start faster without YAML.
        from councilors.storage.folders import Folder

        foreign = self.collection.kind == Collection.Kind.GIT or not self.trusted
        return Folder(self.path, self.trusted, self.collection.path if foreign else None)
