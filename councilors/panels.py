"""Who takes the seats: councilors as they stand on disk at this moment."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councillib.http import is_web_address
from councillib.paths import real_path
from councillib.text import printable
from councilors.models import TRUSTED, Collection, Councilor, CouncilorQuerySet, is_trusted
from councilors.persona import Persona, is_model_ref, model_persona
from councilors.readiness import unknown_backend
from councilors.storage import folders, index, lookup
from councilors.storage.folders import Folder
from settings_app.backends.catalog import Backends
from settings_app.preferences import preferences

MAX_SEATS = 12
STARTER_ORDER = ("strategist", "creative", "critic")
_STARTERS = [f"{Collection.Kind.STARTERS}/{slug}" for slug in STARTER_ORDER]


class TooManyError(CouncilError):
    pass


@dataclass(frozen=True)
class DefaultPanel:
    personas: list[Persona]
    # Why anyone is left out, in sentences that this person may read.
    warnings: list[str]
    is_too_large: bool = False


@dataclass(frozen=True)
class _Choice:
    id: str
    full_id: str
    # A councilor's files, or a model that needs none.
    origin: Folder | Persona
    has_pending_edit: bool = False
    pk: int | None = None

    @property
    def place(self) -> str:
        origin = self.origin
        return str(real_path(origin.path)) if isinstance(origin, Folder) else origin.ref


def personas(refs: Sequence[str], user: User | None, *, allow_paths: bool) -> list[Persona]:
    """Seats councilors by id, and models; with `allow_paths`, also by path or from `./council/`."""
    index.discover_built_in()
    nearby = folders.nearby_folder(Path.cwd()) if allow_paths else None
    return _seat(_choose(ref, user, nearby, allow_paths) for ref in refs)


def personas_in(folder: Path) -> list[Persona]:
    return _seat(_at_most_a_panel([_from_path(path) for path in folders.councilor_folders(folder)]))


def default_panel(
    user: User | None, working_folder: Path | None, backends: Backends | None = None
) -> list[Persona]:
    """Seats the default panel for a discussion. The first seat carries the panel's warnings."""
    panel = seat_default(user, working_folder, backends)
    if not panel.personas:
        raise (TooManyError if panel.is_too_large else CouncilError)(" ".join(panel.warnings))
    first, *rest = panel.personas
    return [replace(first, warnings=(*first.warnings, *panel.warnings)), *rest]


def starters(user: User | None) -> list[Persona]:
    return personas(_STARTERS, user, allow_paths=False)


def seat_default(
    user: User | None, working_folder: Path | None = None, backends: Backends | None = None
) -> DefaultPanel:
    """Seats all of the default panel who can be seated, and says why the others cannot.

    With `backends`, a councilor on a backend that the site does not have is left out too.
    """
    try:
        choices, warnings = _default_choices(
            user, working_folder, Councilor.objects.visible_to(user)
        )
    except CouncilError as error:
        return DefaultPanel([], [str(error)], isinstance(error, TooManyError))
    seated = []
    for name, choice in _named(choices):
        try:
            persona = _persona(name, choice)
            if backends and (problem := _obstacle(persona, backends)):
                raise CouncilError(problem)
            seated.append(persona)
        except CouncilError as error:
            warnings.append(f"{name} is not seated, because it cannot run. {error}")
    if not seated:
        warnings.append("Nobody in the default panel can be seated. Choose some councilors.")
    return DefaultPanel(seated, warnings)


def default_members() -> set[int]:
    """Gives the keys of the councilors in the default panel that everyone gets."""
    with suppress(CouncilError):
        choices, _ = _default_choices(None, None, _shared())
        return {choice.pk for choice in choices if choice.pk}
    return set()


def check_default(refs: Sequence[str]) -> None:
    """Refuses a default panel that some people could not seat."""
    if len(refs) > MAX_SEATS:
        raise CouncilError(f"A council has at most {MAX_SEATS} seats. Choose fewer.")
    index.discover_built_in()
    for ref in refs:
        try:
            _as_model(ref, _shared()) or lookup.find_default(ref, _shared())
        except CouncilError as error:
            raise CouncilError(f"{error} Only those shared with the site count here.") from error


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
    model = _as_model(ref, Councilor.objects.visible_to(user))
    return model or _from_row(lookup.find(ref, user), user)


def _as_model(ref: str, rows: CouncilorQuerySet) -> _Choice | None:
    """Reads `BACKEND:MODEL`, unless staff have a councilor whose folder has that very name."""
    model = model_persona(ref)
    if model is None or rows.filter(TRUSTED, handle=ref).exists():
        return None
    return _Choice(model.id, model.id, model)


def _obstacle(persona: Persona, backends: Backends) -> str:
    # One that is ruled out gets a stand-in.
    if is_model_ref(persona.ref) and not backends.refusal(persona.backend):
        return backends.problem(persona.backend)
    return unknown_backend(persona.backend, backends)


def _from_path(path: Path) -> _Choice:
    name = printable(path.name)
    return _Choice(name, f"{printable(path.parent.name)}/{name}", Folder(path, shows_path=True))


def _from_row(row: Councilor, user: User | None) -> _Choice:
    folder = replace(row.folder, shows_path=is_trusted(user))
    return _Choice(str(row), row.full_id, folder, bool(row.pending_edit), row.pk)


def _shared() -> CouncilorQuerySet:
    return Councilor.objects.present().filter(shared=True)


def _default_choices(
    user: User | None, working_folder: Path | None, rows: CouncilorQuerySet
) -> tuple[list[_Choice], list[str]]:
    """Chooses the saved default, else `./council/` with what staff added, else the starters."""
    index.discover_built_in()
    nearby = folders.nearby_folder(working_folder) if working_folder else None
    if saved := preferences().default_councilor_ids:
        return _listed(saved, user, rows, nearby)
    choices = [_from_path(nearby / name) for name in folders.subfolders(nearby)] if nearby else []
    if working_folder and folders.holds_the_starters(working_folder / "council"):
        choices, _ = _listed(_STARTERS, user, rows)
    registered, absent = _registered(user, rows)
    if choices or registered:
        return _at_most_a_panel(choices + registered), absent
    choices, hidden = _listed(_STARTERS, user, rows)
    return choices, absent + hidden


def _listed(
    refs: Sequence[str], user: User | None, rows: CouncilorQuerySet, nearby: Path | None = None
) -> tuple[list[_Choice], list[str]]:
    """Finds each of these, and gives a warning for each that is gone."""
    choices, absent, refs = [], [], [printable(ref) for ref in refs]
    exact = lookup.exact_defaults(refs, rows)
    for ref in refs:
        if nearby and ref in folders.subfolders(nearby):
            choices.append(_from_path(nearby / ref))
            continue
        try:
            model = _as_model(ref, rows)
            choices.append(
                model or _from_row(exact.get(ref) or lookup.find_default(ref, rows), user)
            )
        except lookup.UnknownCouncilorError:
            absent.append(f"{ref} is not seated, because it was removed or made private.")
        except CouncilError as error:
            absent.append(f"{ref} is not seated. {error}")
    return choices, absent


def _registered(user: User | None, rows: CouncilorQuerySet) -> tuple[list[_Choice], list[str]]:
    """Lists the councilors that staff added, and a warning for each whose folder has gone."""
    index.discover_added()
    kinds = (Collection.Kind.CONFIG, Collection.Kind.FOLDER, Collection.Kind.GIT)
    added = rows.filter(TRUSTED, collection__kind__in=kinds).order_by("pk")
    choices, absent = [], []
    for row in added.iterator(chunk_size=50):
        if folders.find_about(row.path):
            choices.append(_from_row(row, user))
        else:
            absent.append(f"{row} is not seated, because its folder is missing.")
        if len(choices) > 2 * MAX_SEATS:
            break
    return choices, absent[: folders.MAX_WARNINGS]


def _distinct(choices: Iterable[_Choice]) -> list[_Choice]:
    by_place: dict[str, _Choice] = {}
    for choice in choices:
        by_place.setdefault(choice.place, choice)
    return list(by_place.values())


def _at_most_a_panel(choices: list[_Choice]) -> list[_Choice]:
    if len(_distinct(choices)) > MAX_SEATS:
        raise TooManyError(
            f"There are more than {MAX_SEATS} councilors to seat. Choose some with "
            "--councilors, or save a default panel in the settings."
        )
    return choices


def _seat(choices: Iterable[_Choice]) -> list[Persona]:
    return [_persona(name, choice) for name, choice in _named(choices)]


def _named(choices: Iterable[_Choice]) -> Iterable[tuple[str, _Choice]]:
    """Gives each folder once, under an id of its own."""
    named: dict[str, _Choice] = {}
    for choice in _distinct(choices):
        names = (choice.id, choice.full_id, f"{choice.full_id}-{len(named) + 1}")
        named[next(name for name in names if name not in named)] = choice
    return named.items()


def _persona(name: str, choice: _Choice) -> Persona:
    if isinstance(choice.origin, Persona):
        return choice.origin
    contents = choice.origin.read()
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
        tool_servers=about.tool_servers,
        prompt=contents.prompt,
        avatar=contents.avatar,
        avatar_url=about.avatar if is_web_address(about.avatar) else "",
        warnings=tuple(f"{about.name}: {warning}" for warning in warnings),
        ref=choice.full_id if choice.pk else printable(choice.place),
    )
