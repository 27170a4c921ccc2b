"""What differs between the places where the tools run."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from councilors.models import Councilor
from councilsite.mcp.actor import Actor
from councilsite.mcp.arguments import File
from discussions import access
from discussions.access import Permission
from discussions.start.options import Options
from discussions.start.proposal import Proposal

POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Question:
    topic: str
    options: Mapping[str, Any]
    attach: Sequence[str]
    files: Sequence[File]
    request_key: str
    follows: str | None = None

    def proposal(self, user: User | None) -> Proposal:
        """Returns it without its sources, which each host takes in its own way."""
        ref = self.follows
        parent = None if ref is None else access.find(user, ref, Permission.FOLLOW_UP)
        return Proposal(self.topic, Options.of(self.options), parent=parent)


class Host(ABC):
    actor: Actor
    # The tools' arguments that it does not take.
    withheld: tuple[str, ...]

    @abstractmethod
    def start(self, user: User | None, question: Question) -> str:
        """Sets a discussion running, and returns its id without waiting for it."""

    @abstractmethod
    def resume(self, user: User | None, ref: str, cost_cap: float | None) -> str:
        """Sets it running again, and returns its id."""

    @abstractmethod
    def councilors(self, user: User | None) -> list[Councilor]:
        """Lists those who can be seated by id."""

    async def pause(self, discussion_id: str) -> None:
        """Waits until a running discussion is worth another look."""
        await asyncio.sleep(POLL_SECONDS)
