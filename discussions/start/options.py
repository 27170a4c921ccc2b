"""A discussion's options. The command, the forms, the API and MCP are all made from this list."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from enum import Enum, auto
from functools import cache
from typing import Any, Self, get_args, get_origin, get_type_hints

from councillib.errors import CouncilError

DEFAULT_ROUNDS = 2
MAX_ROUNDS = 20
MAX_COST_CAP = 1_000_000
CENT = Decimal("0.01")
LONGEST_NAME = 400
MOST_CHOICES, LONGEST_CHOICE = 12, 200
# Options that the API was published with under another name.
PUBLISHED_AS = {"web_search": "web"}
_CONTAINERS: dict[object, type] = {tuple: tuple, Mapping: dict}


class Inherited(Enum):
    """Whether a follow-up keeps an option that it is not given."""

    NEVER = auto()
    ALWAYS = auto()
    # One person's consent does not cover another's question.
    BY_THE_SAME_PERSON = auto()


@dataclass(frozen=True)
class Option:
    """Describes one field of `Options` to the front ends."""

    label: str
    help: str
    inherited: Inherited
    default: Any = None
    limits: tuple[float, float] | None = None
    choices: Callable[[], Iterable[str]] | None = None
    # On the command line. With no flags, it goes by its name.
    flags: tuple[str, ...] = ()
    metavar: str | None = None
    # A list that people type as one text, with commas between its items.
    is_list_of_words: bool = False
    # Filled in from the field.
    name: str = ""
    type: Any = str


def option(label: str, help: str, inherited: Inherited, **details: Any) -> Any:
    return field(default=None, metadata={"option": Option(label, help, inherited, **details)})


def _modes() -> Iterable[str]:
    # The formats read their options from this module.
    from discussions.formats.registry import FORMATS

    return FORMATS


@dataclass(frozen=True)
class Options:
    """What a person may choose. None leaves it to the earlier discussion, or to the default."""

    mode: str | None = option(
        "Mode",
        "How the council discusses. By default the site's mode, which is freeform unless saved.",
        Inherited.ALWAYS,
        choices=_modes,
        flags=("-m", "--mode"),
    )
    rounds: int | None = option(
        "Rounds",
        f"1 to {MAX_ROUNDS}, {DEFAULT_ROUNDS} by default. Some modes set their own.",
        Inherited.ALWAYS,
        default=DEFAULT_ROUNDS,
        limits=(1, MAX_ROUNDS),
        flags=("-r", "--rounds"),
        metavar="N",
    )
    options: tuple[str, ...] | None = option(
        "Options",
        "The answers to choose between. By default, the chair of a decision lists them.",
        Inherited.NEVER,
        metavar="A,B,C",
        is_list_of_words=True,
    )
    ask_first: bool | None = option(
        "Let the chair ask questions first",
        "Pause briefly for answers to the chair's questions. On in the portal and at a terminal.",
        Inherited.NEVER,
        default=False,
    )
    # A follow-up keeps the seats themselves, rather than these three.
    councilors: tuple[str, ...] | None = option(
        "Councilors",
        "Whom to seat: ids, or models as BACKEND:MODEL, or `auto` to have them picked for the "
        "question. By default the default panel, or a follow-up's earlier council.",
        Inherited.NEVER,
        metavar="ID",
    )
    panel: str | None = option(
        "Panel",
        "Seat a saved panel, or a built-in one: product, code-change or hire.",
        Inherited.NEVER,
        metavar="NAME",
    )
    roles: Mapping[str, str] | None = option(
        "Roles",
        "In a mode with fixed roles, a councilor's id or BACKEND:MODEL for any of them.",
        Inherited.NEVER,
        flags=("--role",),
        metavar="ROLE=ID",
    )
    ask: str | None = option(
        "Quick question to",
        "Put a follow-up to one member alone, in one call: `chair`, or a councilor's id or name.",
        Inherited.NEVER,
        metavar="WHO",
    )
    backend: str | None = option(
        "Backend", "Run every seat and the secretary on this backend.", Inherited.ALWAYS
    )
    model: str | None = option(
        "Model", "Run every seat and the secretary on this model.", Inherited.ALWAYS
    )
    effort: str | None = option(
        "Effort",
        "How hard the models think. By default, as each councilor says.",
        Inherited.ALWAYS,
        choices=lambda: ("low", "medium", "high"),
    )
    summary: bool | None = option(
        "Secretary",
        "Have a secretary write the title and the summaries.",
        Inherited.ALWAYS,
        default=True,
    )
    local_only: bool | None = option(
        "Local only",
        "Keep the discussion and its follow-ups on the organisation's own backends, for good.",
        Inherited.ALWAYS,
    )
    web_search: bool | None = option(
        "Let the council search the web",
        "Let councilors use their provider's web search.",
        Inherited.BY_THE_SAME_PERSON,
        flags=("--web",),
    )
    tools: tuple[str, ...] | None = option(
        "Tool servers",
        "The connected MCP servers whose tools councilors may call, or `none`.",
        Inherited.BY_THE_SAME_PERSON,
        metavar="NAME,NAME",
        is_list_of_words=True,
    )
    always_debate: bool | None = option(
        "Debate even a simple question", "Skip the triage of a verdict.", Inherited.NEVER
    )
    infographic: bool | None = option(
        "Draw an infographic of the conclusion",
        "Also draw a picture of the conclusion.",
        Inherited.NEVER,
        flags=("-i", "--infographic"),
    )
    cost_cap: float | None = option(
        "Cost cap, $",
        "Stop before spending more dollars than this.",
        Inherited.ALWAYS,
        limits=(float(CENT), MAX_COST_CAP),
        flags=("--cap",),
        metavar="DOLLARS",
    )
    private: bool | None = option(
        "Keep this follow-up to myself",
        "Share a follow-up with nobody. By default the owner's is shared as the one before it is.",
        Inherited.NEVER,
    )
    allow_unread_links: bool | None = option(
        "Start even if a link cannot be read",
        "Start even if a link in the question cannot be read.",
        Inherited.NEVER,
    )

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Picks the options out of a front end's values. Empty ones count as not given."""
        picked = {each: values.get(each.name) for each in described()}
        return cls(
            **{
                each.name: each.type(value)
                for each, value in picked.items()
                if value not in (None, "", (), [], {})
            }
        )

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def cap(self) -> Decimal | None:
        return None if self.cost_cap is None else Decimal(str(self.cost_cap)).quantize(CENT)

    def check(self) -> None:
        for each in described():
            if (value := getattr(self, each.name)) is not None:
                _check(each, value)
        if self.options:
            check_choices(self.options)

    def after(self, earlier: "Options", *, same_person: bool) -> Self:
        """Returns these options, with what a follow-up inherits wherever nothing was chosen."""
        kept = {Inherited.ALWAYS, *([Inherited.BY_THE_SAME_PERSON] if same_person else [])}
        values = {e.name: getattr(earlier, e.name) for e in described() if e.inherited in kept}
        if self.backend and self.backend != earlier.backend:
            # A model belongs to its backend.
            del values["model"]
        return replace(self, **(values | self.given))

    def with_defaults(self) -> Self:
        return replace(self, **({each.name: each.default for each in described()} | self.given))


@cache
def described() -> tuple[Option, ...]:
    types = {name: get_args(hint)[0] for name, hint in get_type_hints(Options).items()}
    plain = {name: _CONTAINERS.get(get_origin(hint), hint) for name, hint in types.items()}
    return tuple(
        replace(each.metadata["option"], name=each.name, type=plain[each.name])
        for each in fields(Options)
    )


def _check(option: Option, value: Any) -> None:
    name = option.label.partition(",")[0]
    if option.limits and not option.limits[0] <= value <= option.limits[1]:
        least, most = option.limits
        raise CouncilError(f"{name} must be between {least:,} and {most:,}, not {value}.")
    if option.choices and value not in option.choices():
        raise CouncilError(
            f"There is no {name.lower()} called {value[:40]!r}. "
            f"Use one of {', '.join(option.choices())}."
        )
    if isinstance(value, str) and not (value.isprintable() and len(value) <= LONGEST_NAME):
        raise CouncilError(f"The {name.lower()} has stray characters in it: {value[:80]!a}.")


def split_words(text: str) -> tuple[str, ...]:
    """Parts a typed list at its line breaks or semicolons or, with none, at its commas."""
    # The comma in "$1,000" parts nothing.
    separator = r"[\n;]" if re.search(r"[\n;]", text.strip()) else r"(?<!\d),|,(?!\d{3}\b)|[，、]"
    items = re.split(separator, text)
    # Unless there would be no list at all, as in "100,200,300".
    items = items if items[1:] else text.split(",")
    return tuple(filter(None, (" ".join(item.split()) for item in items)))


def check_choices(options: Sequence[str]) -> None:
    if not 2 <= len(options) <= MOST_CHOICES:
        raise CouncilError(
            f"Give 2 to {MOST_CHOICES} options, as in “hire, wait”, not {len(options)}."
        )
    for each in options:
        # Persian, Indic scripts and emoji are spelt with joiners.
        seen = re.sub("[\u200c\u200d]", "", each)
        if not (seen.strip() and seen.isprintable() and len(each) <= LONGEST_CHOICE):
            raise CouncilError(
                f"An option is one line of at most {LONGEST_CHOICE} characters, not {each[:60]!r}."
            )
    if len({each.strip(" .").casefold() for each in options}) < len(options):
        raise CouncilError("Two of the options are the same. Give each once.")
