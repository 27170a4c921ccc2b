"""What a person asks for, from any front end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from councillib.errors import CouncilError
from councillib.text import printable
from discussions.formats.values import VERDICT_ROLES, Mode
from discussions.models import Discussion

DEFAULT_ROUNDS = 2
MAX_ROUNDS = 20
MAX_TOPIC_CHARACTERS = 200_000
MAX_COST_CAP = Decimal(1_000_000)
CENT = Decimal("0.01")


@dataclass(frozen=True)
class Proposal:
    """Whatever is left empty comes from the parent discussion, or else from the defaults."""

    topic: str
    topic_source: str = "inline"
    mode: str = ""
    rounds: int | None = None
    councilors: Sequence[str] = ()
    council_folder: Path | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    backend: str = ""
    model: str = ""
    summarise: bool = True
    web_search: bool | None = None
    always_debate: bool = False
    infographic: bool = False
    cost_cap: Decimal | None = None
    paths: Sequence[Path] = ()
    uploads: Sequence[tuple[str, bytes]] = ()
    parent: Discussion | None = None
    request_key: str = ""
    # From a command on this machine, which may name its paths, reach its network, and runs the
    # discussion itself. Otherwise a server runs it.
    by_operator: bool = False

    def checked_topic(self) -> str:
        if len(self.topic) > MAX_TOPIC_CHARACTERS:
            raise CouncilError(
                f"The topic is longer than {MAX_TOPIC_CHARACTERS:,} characters. Ask a short "
                "question and attach the rest as a file."
            )
        topic = printable("\n".join(self.topic.splitlines())).strip()
        if not any(character.isprintable() for character in "".join(topic.split())):
            raise CouncilError("The topic is empty. Give the council a question to discuss.")
        return topic

    def checked_mode(self, default: str) -> Mode:
        name = self.mode or (self.parent.mode if self.parent else default)
        if name not in tuple(Mode):
            raise CouncilError(f"There is no mode called {name!r}. Use one of {', '.join(Mode)}.")
        if name != Mode.VERDICT and (self.roles or self.web_search or self.always_debate):
            raise CouncilError(
                "Roles, web search and skipping the triage belong to verdict mode. Choose that "
                "mode, or leave them out."
            )
        if name == Mode.VERDICT and (self.councilors or self.council_folder):
            raise CouncilError(
                "Verdict mode seats four roles, not a panel. Cast a councilor in a role instead, "
                "as in scholar=critic."
            )
        if unknown := sorted(set(self.roles) - set(VERDICT_ROLES)):
            roles = ", ".join(VERDICT_ROLES)
            raise CouncilError(f"There is no role called {unknown[0]!r}. Use one of {roles}.")
        return Mode(name)

    def checked_rounds(self, mode: Mode) -> int:
        rounds = DEFAULT_ROUNDS if self.rounds is None else self.rounds
        if not 1 <= rounds <= MAX_ROUNDS:
            raise CouncilError(f"A discussion has 1 to {MAX_ROUNDS} rounds, not {rounds}.")
        return mode.fixed_rounds or rounds


def checked_cap(cap: Decimal | None) -> Decimal | None:
    if cap is not None and not (cap.is_finite() and CENT <= cap <= MAX_COST_CAP):
        raise CouncilError(f"A cap must be between ${CENT} and ${MAX_COST_CAP:,}.")
    return cap and cap.quantize(CENT)


def dollars(amount: float | None) -> Decimal | None:
    """A number from JSON, as it was written."""
    return None if amount is None else Decimal(str(amount))
