"""The tools for councilors. Their docstrings are what the agent reads."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from django.contrib.auth.models import User
from django.utils.text import Truncator
from pydantic import BaseModel, Field

from councillib.errors import CouncilError
from councilors import services
from councilors.describe import notes
from councilors.models import Collection, Councilor
from councilors.readiness import unknown_backend
from councilors.storage.about import Effort
from councilsite.mcp.host import Host
from discussions import saved_panels
from settings_app.backends.catalog import Backends

MOST_LISTED, DESCRIPTION_CHARACTERS = 50, 300


class Described(BaseModel):
    id: str
    name: str
    description: str
    interests: list[str]
    model: str
    verdict_role: bool = Field(description="One of the four whom verdict mode seats by itself.")
    problems: list[str]


class Library(BaseModel):
    councilors: list[Described]
    not_shown: int = Field(description="How many more there are. Narrow the search to see them.")
    panels: dict[str, list[str]] = Field(description="Each name that `panel` takes, with its ids.")


@dataclass(frozen=True)
class LibraryTools:
    host: Host

    async def list_councilors(
        self,
        search: Annotated[str, Field(description="Words in a name, description or tag.")] = "",
    ) -> Library:
        """The councilors and panels to seat. Pick two to five who are likely to disagree."""
        return await self.host.actor(
            lambda user: _library(user, self.host.councilors(user), search)
        )

    async def create_councilor(
        self,
        name: Annotated[str, Field(description='Such as "The Lawyer".')],
        description: Annotated[str, Field(description="One line on what they bring.")],
        prompt: Annotated[
            str,
            Field(
                min_length=1,
                description='The system prompt, as "You are…": what they believe, what they ask '
                "first, what they argue against and how they speak. Source material may follow.",
            ),
        ],
        id: Annotated[str, Field(description="Made from the name if left out.")] = "",
        interests: Annotated[tuple[str, ...], Field(description="Tags.")] = (),
        backend: Annotated[
            str, Field(description="anthropic, openai, google, ollama or a connection's name.")
        ] = "default",
        model: Annotated[str, Field(description="The backend's default if left out.")] = "",
        effort: Annotated[
            Literal["", Effort], Field(description="How long a reasoning model thinks.")
        ] = "",
    ) -> Described:
        """Add a councilor to the user's library, to be seated by id. It never overwrites one."""
        fields = {
            "name": name,
            "description": description,
            "backend": backend,
            "model": model,
            "effort": effort,
            "interests": list(interests),
            "prompt": prompt,
        }
        return await self.host.actor(_create, fields, id)


def _create(user: User | None, fields: dict[str, Any], id: str) -> Described:
    backends = Backends(user)
    if problem := unknown_backend(fields["backend"], backends):
        raise CouncilError(problem)
    return _described(services.create(user, fields, slug=id), backends)


def _library(user: User | None, rows: list[Councilor], search: str) -> Library:
    words = search.casefold().split()
    found = [row for row in rows if _holds(row, words)]
    backends = Backends(user)
    shown = [_described(row, backends) for row in found[:MOST_LISTED]]
    panels = {panel.name: panel.councilor_ids for panel in saved_panels.available(user)}
    return Library(councilors=shown, not_shown=len(found) - len(shown), panels=panels)


def _holds(row: Councilor, words: list[str]) -> bool:
    text = " ".join([str(row), row.name, row.description, *row.interests]).casefold()
    return all(word in text for word in words)


def _described(row: Councilor, backends: Backends) -> Described:
    return Described(
        id=str(row),
        name=row.name,
        description=Truncator(row.description).chars(DESCRIPTION_CHARACTERS),
        interests=row.interests,
        model="/".join(filter(None, (row.backend, row.model))),
        verdict_role=row.collection.kind == Collection.Kind.VERDICT,
        problems=list(filter(None, [*notes(row), unknown_backend(row.backend, backends)])),
    )
