"""Who takes the seats: councilors as they stand on disk at this moment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from django.contrib.auth.models import User
from django.db.models import Q

from councillib.errors import CouncilError
from councillib.paths import real_path
from councillib.text import printable
from councilors.models import Collection, Councilor, is_trusted
from councilors.storage import avatars, folders, index, lookup
from councilors.storage.folders import Folder
from settings_app.preferences import preferences

MAX_SEATS = 12
STARTER_ORDER = ("strategist", "creative", "critic")
ROLES = ("captain", "scholar", "logician", "contrarian")


@dataclass(frozen=True)
class Persona:
    id: str
    name: str
    description: str
    backend: str
    model: str = ""  # Empty for the backend's default.
    temperature: float | None = None
    prompt: str = ""  # With includes and skills expanded.
    avatar: str = ""  # A name in the avatar store.
    avatar_url: str = ""
    warnings: tuple[str, ...] = ()
    effort: str = ""  # "low", "medium" or "high". Empty leaves it to the discussion.


@dataclass(frozen=True)
class _Choice:
    id: str
    full_id: str
    folder: Folder
    has_pending_edit: bool = False


def personas(refs: Sequence[str], user: User | None, *, allow_paths: bool) -> list[Persona]:
    """By library id or `collection/id`; with `allow_paths`, also by path or as `./council/ID`."""
    index.discover_built_in()
    nearby = folders.nearby_folder(Path.cwd()) if allow_paths else None
    return _seat(_choose(ref, user, nearby, allow_paths) for ref in refs)


def personas_in(folder: Path) -> list[Persona]:
    return _seat(_at_most_a_panel([_from_path(path) for path in folders.councilor_folders(folder)]))


def default_panel(user: User | None, working_folder: Path | None) -> list[Persona]:
    """The saved default, else `./council/` with what staff added, else the starters."""
    index.discover_built_in()
    nearby = folders.nearby_folder(working_folder) if working_folder else None
    if saved := preferences().default_councilor_ids:
        try:
            return _seat(_choose(ref, user, nearby, allow_paths=False) for ref in saved)
        except CouncilError as error:
            raise CouncilError(f"The saved default panel cannot be seated. {error}") from error
    choices = [_from_path(nearby / name) for name in folders.subfolders(nearby)] if nearby else []
    if working_folder and folders.holds_the_starters(working_folder / "council"):
        choices = _starters(user)
    registered, absent = _registered(user)
    panel = _seat(_at_most_a_panel(choices + registered or _starters(user)))
    if not panel:
        raise CouncilError("There is no default panel. Choose some councilors.")
    return [replace(panel[0], warnings=(*panel[0].warnings, *absent)), *panel[1:]]


def check_default(refs: Sequence[str]) -> None:
    """Refuses a default panel that some people could not seat."""
    if len(refs) > MAX_SEATS:
        raise CouncilError(f"A council has at most {MAX_SEATS} seats. Choose fewer.")
    index.discover_built_in()
    for ref in refs:
        try:
            lookup.find(ref, None)
        except CouncilError as error:
            raise CouncilError(f"{error} Only those shared with the site count here.") from error


def role_persona(role: str, user: User | None) -> Persona:
    if role not in ROLES:
        raise CouncilError(f"There is no role called {role!r}. Use one of {', '.join(ROLES)}.")
    return personas([f"{Collection.Kind.VERDICT}/{role}"], user, allow_paths=False)[0]


def _choose(ref: str, user: User | None, nearby: Path | None, allow_paths: bool) -> _Choice:
    ref = printable(ref)
    if allow_paths and ref:
        path = folders.named_by(ref)
        if folders.find_about(path):
            return _from_path(path)
        if ref.startswith((".", "/", "~")):
            raise CouncilError(f"{ref} is not a folder with an ABOUT.md in it. Check the path.")
    if nearby and ref in folders.subfolders(nearby):
        return _from_path(nearby / ref)
    return _from_row(lookup.find(ref, user), user)


def _from_path(path: Path) -> _Choice:
    name = printable(path.name)
    return _Choice(name, f"{printable(path.parent.name)}/{name}", Folder(path, shows_path=True))


def _from_row(row: Councilor, user: User | None) -> _Choice:
    folder = replace(row.folder, shows_path=is_trusted(user))
    return _Choice(str(row), row.full_id, folder, bool(row.pending_edit))


def _starters(user: User | None) -> list[_Choice]:
    rows = Councilor.objects.visible_to(user).filter(collection__kind=Collection.Kind.STARTERS)
    by_slug = {row.slug: row for row in rows}
    return [_from_row(by_slug[slug], user) for slug in STARTER_ORDER if slug in by_slug]


def _registered(user: User | None) -> tuple[list[_Choice], list[str]]:
    """Lists the councilors that staff added, and a warning for each whose folder has gone."""
    index.discover_added()
    rows = Councilor.objects.visible_to(user).filter(
        Q(owner=None) | Q(owner__is_staff=True),
        collection__kind__in=(Collection.Kind.CONFIG, Collection.Kind.FOLDER, Collection.Kind.GIT),
    )
    choices, absent = [], []
    for row in rows.order_by("pk").iterator(chunk_size=50):
        if folders.find_about(row.path):
            choices.append(_from_row(row, user))
        else:
            absent.append(f"{row} is not seated, because its folder is missing.")
        if len(choices) > 2 * MAX_SEATS:
            break
    return choices, absent[: folders.MAX_WARNINGS]


def _distinct(choices: Iterable[_Choice]) -> list[_Choice]:
    by_folder: dict[Path, _Choice] = {}
    for choice in choices:
        by_folder.setdefault(real_path(choice.folder.path), choice)
    return list(by_folder.values())


def _at_most_a_panel(choices: list[_Choice]) -> list[_Choice]:
    if len(_distinct(choices)) > MAX_SEATS:
        raise CouncilError(
            f"There are more than {MAX_SEATS} councilors to seat. Choose some with "
            "--councilors, or save a default panel in the settings."
        )
    return choices


def _seat(choices: Iterable[_Choice]) -> list[Persona]:
    """Each folder once, and each under an id of its own."""
    seated: dict[str, Persona] = {}
    for choice in _distinct(choices):
        names = (choice.id, choice.full_id, f"{choice.full_id}-{len(seated) + 1}")
        name = next(name for name in names if name not in seated)
        seated[name] = _persona(name, choice)
    return list(seated.values())


def _persona(name: str, choice: _Choice) -> Persona:
    contents = choice.folder.read()
    about, warnings = contents.about, contents.warnings
    if choice.has_pending_edit:
        warnings.append("An edit conflicts with the file, and is not used until that is resolved.")
    return Persona(
        id=name,
        name=about.name,
        description=about.description,
        backend=about.backend,
        model=about.model,
        temperature=about.temperature,
        effort=contents.effort,
        prompt=contents.prompt,
        avatar=contents.avatar,
        avatar_url=about.avatar if avatars.is_url(about.avatar) else "",
        warnings=tuple(f"{about.name}: {warning}" for warning in warnings),
    )
