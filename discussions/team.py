"""The seam through which the `decisions` app, which cannot be imported here, adds the team."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.utils.safestring import SafeString

from discussions.models import Discussion, Seat, Status, Turn
from discussions.sharing import Circle

if TYPE_CHECKING:
    from discussions.transcript.shape import PersonStance


class Team(Protocol):
    def blind_page(self, request: HttpRequest, discussion: Discussion) -> HttpResponse:
        """Returns the page for someone who has yet to give their own view."""

    def section(self, request: HttpRequest, discussion: Discussion) -> SafeString:
        """Returns the team's part of a discussion's page."""

    def export(
        self,
        discussion: Discussion,
        reader: User | None,
        seats: Sequence[Seat],
        turns: Sequence[Turn],
        *,
        blind: bool,
    ) -> Mapping[str, Any]:
        """Returns the team's keys of the JSON export."""

    def positions(self, discussion: Discussion) -> "list[PersonStance]":
        """Returns the people who stand beside the councilors, the same for every reader."""

    def invitation(self, request: HttpRequest) -> "Callable[[Discussion], object] | None":
        """Checks the start page's fields, and returns what invites those whom they name."""

    def runs_ended(self, discussion_ids: Collection[str], status: Status, reason: str) -> None:
        """Tells the owners of a server's runs, in the transaction that gave them this status."""

    def exposures(self, request: HttpRequest, circle: Circle, thread: str) -> Iterable[str]:
        """Warns of the form's notes that would reach people who cannot read them now."""


@cache
def team() -> Team:
    return cast(Team, import_module(settings.COUNCIL_TEAM))
