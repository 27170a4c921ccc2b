"""Councilors made from agent definition files. The files are copied, and never written to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councillib.paths import real_path
from councillib.text import decode, printable
from councilors.models import Collection, Councilor, is_trusted
from councilors.services import edit, lifecycle
from councilors.storage import about, agents, files, folders, remotes

MOST_FILES = 200
MAX_BYTES = files.MEGABYTE
# Kept in the councilor's folder, so that a later version can be merged with edits made here.
ORIGINAL = "agent.md"


@dataclass
class AgentReport:
    councilors: list[Councilor] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def agent_files_at(location: str, user: User | None) -> list[tuple[str, bytes]]:
    """Reads the definitions that a path names. A folder of ABOUT.md councilors has none."""
    if not is_trusted(user) or remotes.is_url(location) or not location.strip():
        return []
    path = real_path(location)
    is_repository = files.is_file(path / "HEAD")
    if folders.find_about(folders.named_by(location)) or folders.subfolders(path) or is_repository:
        return []
    paths = sorted(path.glob("*.[mM][dD]")) if files.is_folder(path) else [path]
    found = [each for each in paths if each.suffix.lower() == ".md" and files.is_file(each)]
    _check_count(len(found))
    read = [(printable(each.name), _read(each)) for each in found]
    # In a folder, Markdown without frontmatter is a README or the like.
    return [each for each in read if found == [path] or _has_frontmatter(*each)]


def add_agents(
    definitions: Iterable[tuple[str, bytes]], user: User | None, *, shared: bool | None = None
) -> AgentReport:
    """Makes a councilor of each file, or updates the one made from it before."""
    definitions, report = list(definitions), AgentReport()
    _check_count(len(definitions))
    seen: set[str] = set()
    for name, data in definitions:
        try:
            agent = _convert(name, data)
            if agent.slug in seen:
                raise CouncilError(
                    f"{name} has the same `name` as another of the files. Change it."
                )
            seen.add(agent.slug)
            councilor, outcome = _add(agent, name, data, user, shared)
        except CouncilError as error:
            report.problems.append(printable(str(error)))
        else:
            report.councilors.append(councilor)
            report.outcomes.append(f"{outcome} {agent.notice}".strip())
    return report


def _add(
    agent: agents.Agent, name: str, data: bytes, user: User | None, shared: bool | None
) -> tuple[Councilor, str]:
    if not (earlier := _made_from(agent.slug, name, user)):
        extras = {ORIGINAL: data}
        made = lifecycle.create(
            user, agent.about_text, slug_from=agent.slug, extra_files=extras, shared=shared
        )
        return made, f"Added {made} ({made.name})."
    councilor, before = earlier
    if shared is False:
        lifecycle.share(councilor, user, False)
    if before == agent.about_text:
        return councilor, f"{councilor} is already in the library, and its file has not changed."
    try:
        edit.update_text(councilor, user, agent.about_text, version=edit.AboutFile(before).version)
    except edit.EditConflictError as error:
        if councilor.pending_edit:
            files.write_file(councilor.path / ORIGINAL, data)
        raise CouncilError(
            f"{name} and {councilor} have both been changed in one place. Choose between them on "
            f"the councilor's page, or with `council councilor resolve {councilor}`."
        ) from error
    files.write_file(councilor.path / ORIGINAL, data)
    return councilor, f"Updated {councilor} ({councilor.name})."


def _made_from(slug: str, name: str, user: User | None) -> tuple[Councilor, str] | None:
    """Finds the person's councilor that came from this agent, and the text that it was given."""
    own = Councilor.objects.present().filter(owner=user, collection__kind=Collection.Kind.HOME)
    # Its id has a number if the plain one was taken.
    for councilor in own.filter(slug__startswith=slug[:50]).order_by("pk"):
        if files.is_file(original := councilor.path / ORIGINAL):
            before = _convert(name, _read(original))
            if before.slug == slug:
                return councilor, before.about_text
    return None


def _convert(name: str, data: bytes) -> agents.Agent:
    if len(data) > MAX_BYTES:
        raise CouncilError(f"{name} is larger than 1 MB, too large for an agent's definition.")
    return agents.convert(name, decode(data, name))


def _read(path: Path) -> bytes:
    return files.read_bytes(path, printable(path.name), folders.MAX_BYTES)


def _has_frontmatter(name: str, data: bytes) -> bool:
    try:
        text = decode(data, name)
    except CouncilError:
        return False
    return about.body_of(text) != text


def _check_count(count: int) -> None:
    if count > MOST_FILES:
        raise CouncilError(f"At most {MOST_FILES} agent files can be added at once. Choose fewer.")
