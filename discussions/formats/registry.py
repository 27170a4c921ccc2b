"""The list of formats. A new one is a file beside this, and a line here."""

from discussions.formats import debate, decide, freeform, review, verdict
from discussions.formats.values import Format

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
# On the start page, unless the site has saved a mode.
PRESELECTED = decide.FORMAT
ROLES = tuple(dict.fromkeys(role for each in FORMATS.values() for role in each.roles))


def mode_choices() -> list[tuple[str, str]]:
    return [(each.name, each.label) for each in FORMATS.values()]


def takes(format: Format, option: str) -> bool:
    """Says whether the option of this name means anything in the format."""
    if any(option in each.own_options for each in FORMATS.values()):
        return option in format.own_options
    shaped = {"roles": format.roles, "councilors": not format.roles, "rounds": not format.rounds}
    return bool(shaped.get("councilors" if option == "panel" else option, True))
