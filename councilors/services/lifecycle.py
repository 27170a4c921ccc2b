"""Making, copying, sharing and removing one councilor."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib.auth.models import Group, User

from audit.log import Action, record
from councillib.errors import CouncilError
from councilors.models import Collection, Councilor, is_trusted
from councilors.services import collections, edit
from councilors.storage import about, about_writer, files, folders, index, names, references


def create(
    user: User | None,
    content: Mapping[str, Any] | str,
    *,
    slug: str = "",
    slug_from: str = "",
    extra_files: Mapping[str, bytes] | None = None,
    shared: bool | None = None,
) -> Councilor:
    """Makes a folder in the home, from `About` fields or the text of an ABOUT.md.

    Without a `slug`, a free one is made from `slug_from`, or else from the name.
    `extra_files` go beside it, for `{{includes}}`. Staff's councilors are shared by default.
    """
    text = about.unix_lines(content) if isinstance(content, str) else about_writer.compose(content)
    name = edit.check(text).name
    contents = _with_extras(text, extra_files or {})
    home = index.built_in_collections()[Collection.Kind.HOME]
    with files.locked(home.name):
        slug = free_slug(slug, slug_from or name, user)
        files.write_folder(home.path / slug, contents)
        shared = is_trusted(user) if shared is None else shared
        index.enrol(home, [Councilor(slug=slug, location=slug, owner=user, shared=shared)])
    created = index.refresh(Councilor.objects.present().filter(collection=home, slug=slug))
    index.fetch_avatars(created)
    return created[0]


def duplicate(councilor: Councilor, user: User | None) -> Councilor:
    """Makes the person's own copy. Only the files that ABOUT.md names come along."""
    text = edit.read(councilor, user).text
    contents = councilor.folder.read()
    name = f"{contents.about.name[: about.MAX_LENGTHS['name'] - 7]} (copy)"
    extras = {
        relative: files.read_bytes(path, relative, folders.MAX_BYTES)
        for relative, path in contents.own_files.items()
        if relative.lower() != folders.ABOUT.lower()
    }
    shared = councilor.shared and is_trusted(user)
    return create(
        user, about_writer.revise(text, {"name": name}), extra_files=extras, shared=shared
    )


def share(
    councilor: Councilor, user: User | None, shared: bool, groups: Sequence[Group] = ()
) -> None:
    councilor.require_editor(user)
    if councilor.collection.kind == Collection.Kind.VERDICT and not shared:
        raise CouncilError(f"{councilor} must stay shared, because every verdict needs it.")
    councilor.set_reach(user, shared, groups)


def remove(councilor: Councilor, user: User | None) -> None:
    """Takes it out of the library. No folder that a person made is deleted."""
    check_removable(councilor, user)
    collection = councilor.collection
    if collection.kind == Collection.Kind.HOME:
        with files.locked(collection.name):
            if councilor.path.exists():
                files.move_to_trash(councilor.path)
            councilor.delete()
    elif takes_its_collection(councilor, user):
        collections.remove_collection(collection, user)
    else:
        Councilor.objects.filter(pk=councilor.pk).update(handle=None)
    record(user, Action.DELETION, f"councilor {councilor}")


def takes_its_collection(councilor: Councilor, user: User | None) -> bool:
    """Says whether removing this councilor would remove its collection too, as the last in it."""
    collection = councilor.collection
    others = Councilor.objects.present().filter(collection=collection).exclude(pk=councilor.pk)
    return collection.is_added and collection.may_edit(user) and not others.exists()


def check_removable(councilor: Councilor, user: User | None) -> None:
    councilor.require_editor(user)
    if councilor.collection.is_shipped:
        raise CouncilError(f"{councilor} comes with Council. It can be edited, but not removed.")


def _with_extras(text: str, extras: Mapping[str, bytes]) -> dict[str, bytes]:
    if any(name.lower() == folders.ABOUT.lower() for name in extras):
        raise CouncilError(f"An included file cannot be called {folders.ABOUT}. Rename it.")
    if sum(map(len, extras.values())) > folders.MAX_BYTES:
        limit = folders.MAX_BYTES // files.MEGABYTE
        raise CouncilError(f"The included files come to more than {limit} MB. Include less.")
    return {**extras, folders.ABOUT: text.encode(errors="replace")}


def free_slug(slug: str, name: str, user: User | None) -> str:
    """Checks the id that was asked for, or makes one from the name."""
    home = index.discover_built_in()[Collection.Kind.HOME]
    closed = references.closed_to(user)

    def is_taken(candidate: str) -> bool:
        if {candidate, f"{home}/{candidate}"} & closed:
            return True
        in_use = Councilor.objects.filter(handle=candidate) | home.councilors.filter(slug=candidate)
        return in_use.exists() or (home.path / candidate).exists()

    if not slug:
        return names.unused(name, is_taken)
    if slug != names.as_slug(slug):
        raise CouncilError(
            f"{slug!r} cannot be an id. Use up to {names.MAX_LENGTH} small letters, digits and "
            "hyphens."
        )
    if is_taken(slug):
        raise CouncilError(f"The id {slug!r} is taken. Try {names.unused(slug, is_taken)!r}.")
    return slug
