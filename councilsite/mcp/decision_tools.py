"""The tools for decisions. Their docstrings are what the agent reads."""

from dataclasses import dataclass
from typing import Annotated, Any

from django.contrib.auth.models import User
from pydantic import BaseModel, Field

from councillib.errors import CouncilError
from councilsite.mcp import arguments as arg
from councilsite.mcp.actor import Actor
from decisions import record_export, records, shape
from discussions import access
from discussions.access import Permission

REVISIONS_SHOWN = 10


class Decisions(BaseModel):
    decisions: list[shape.ListedDecision]
    not_shown: int = Field(description="How many more there are. Narrow the search to see them.")


@dataclass(frozen=True)
class DecisionTools:
    actor: Actor

    async def list_decisions(
        self,
        search: Annotated[str, Field(description="Words in the question or the record.")] = "",
        due: Annotated[bool, Field(description="Only those whose review is due.")] = False,
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
    ) -> Decisions:
        """What the user and their team decided: first those due for review, then the newest."""
        return await self.actor(_listing, search, limit, due=due)

    async def read_decision(self, id: arg.Id) -> shape.Decision:
        """What was decided in a discussion, how it turned out, and its last ten versions."""
        return await self.actor(_read, id)

    async def record_decision(
        self,
        id: arg.Id,
        option: Annotated[str, Field(description="What was decided, in a few words.")],
        reason: str | None = None,
        review_on: Annotated[str | None, Field(description="YYYY-MM-DD.")] = None,
        decided_by: Annotated[str | None, Field(description="The user, if left out.")] = None,
        expected: Annotated[str | None, Field(description="What they expect to happen.")] = None,
        likelihood: Annotated[int | None, Field(description="Of that, from 0 to 100.")] = None,
    ) -> shape.Decision:
        """Record what the user says they decided, which may differ from the recommendation.

        Never decide for them. Calling it again changes the fields given, and keeps the history.
        """
        fields = {
            "option": option,
            "reason": reason,
            "review_on": review_on,
            "decided_by": decided_by,
            "expected": expected,
            "likelihood": likelihood,
        }
        given = {name: value for name, value in fields.items() if value is not None}
        return await self.actor(_record, id, given)

    async def record_outcome(
        self,
        id: arg.Id,
        outcome: Annotated[str, Field(description="What happened, with any figures.")],
        right_option: Annotated[
            str, Field(description="The option that proved right, or `cannot tell`.")
        ],
    ) -> shape.Decision:
        """Record how the user says a decision turned out. This ends the team's poll for good."""
        return await self.actor(_record_outcome, id, outcome, right_option)


def _listing(user: User | None, search: str, limit: int, *, due: bool) -> Decisions:
    found = records.search(user, search)
    found = found.due() if due else found
    shown = record_export.listed(records.page(found, limit))
    return Decisions(decisions=shown, not_shown=found.count() - len(shown))


def _read(user: User | None, ref: str) -> shape.Decision:
    if not (decision := record_export.decision_in(access.find(user, ref))):
        raise CouncilError(records.NO_DECISION)
    decision["history"] = decision["history"][-REVISIONS_SHOWN:]
    return decision


def _record(user: User | None, ref: str, given: dict[str, Any]) -> shape.Decision:
    discussion = access.find(user, ref, Permission.DECIDE)
    records.record(discussion, user, **given)
    return _read(user, discussion.pk)


def _record_outcome(user: User | None, ref: str, outcome: str, right: str) -> shape.Decision:
    discussion = access.find(user, ref, Permission.DECIDE)
    records.record_outcome(discussion, user, outcome=outcome, right_option=right)
    return _read(user, discussion.pk)
