"""The list of formats. A new one is a file beside this, and a line here."""

from discussions.formats import debate, decide, freeform, quick, review, verdict
from discussions.formats.values import Format
from discussions.start.options import Options

FORMATS: dict[str, Format] = {
    each.name: each
    for each in (
        decide.FORMAT,
        freeform.FORMAT,
        debate.FORMAT,
        verdict.FORMAT,
        review.FORMAT,
    )
}
# The option `ask` chooses it. It is not a mode that a site or a thread can be set to.
QUICK = quick.FORMAT
ALL_FORMATS = FORMATS | {QUICK.name: QUICK}
# On the start page, unless the site has saved a mode.
PRESELECTED = decide.FORMAT
ROLES = tuple(dict.fromkeys(role for each in FORMATS.values() for role in each.roles))


def mode_choices() -> list[tuple[str, str]]:
    return [(each.name, each.label) for each in ALL_FORMATS.values()]


def format_for(options: Options) -> Format:
    """Returns the format of settled options. A quick question keeps its thread's mode for later."""
    return QUICK if options.ask else FORMATS[str(options.mode)]


def takes(format: Format, option: str) -> bool:
    """Says whether the option of this name means anything in the format."""
    if format.sole_options:
        return option in format.sole_options
    if any(option in each.own_options for each in ALL_FORMATS.values()):
        return option in format.own_options
    shaped = {"roles": format.roles, "councilors": not format.roles, "rounds": not format.rounds}
    return bool(shaped.get("councilors" if option == "panel" else option, True))
