"""How plain text shows what a page shows by position: raised figures, comments and pages."""

import re
from collections.abc import Iterable

PICTORIAL = "[Scanned or pictorial page]"

_RAISED = dict(zip("0123456789+-−–=()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿ", strict=True))
_LOWERED = dict(zip("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎", strict=True))
# These read the same on the line.
_HARMLESS = re.compile(r"st|nd|rd|th|[][®™©°*†‡,.]*|\[\w+\]")
_PAGE_MARK = re.compile(r"^(?=\[Page \d+\]$)", re.MULTILINE)


def shifted(text: str, *, raised: bool) -> str:
    """Write a superscript or a subscript, so that 10⁶ does not become 106."""
    core = text.strip()
    if _HARMLESS.fullmatch(core):
        return text
    forms = _RAISED if raised else _LOWERED
    if all(character in forms for character in core):
        return text.replace(core, "".join(forms[character] for character in core))
    return text.replace(core, f"{'^' if raised else '_'}({core})")


def comment(text: str, *, author: str = "", place: str = "") -> str:
    about = (f" on {place}" if place else "") + (f" by {author}" if author.strip() else "")
    return f"[Comment{about}: {' '.join(text.split())}]"


def paged(pages: Iterable[str]) -> str:
    """Join pages under the marks that `places` reads. A page cannot forge another's."""
    return "".join(
        f"[Page {number}]\n{_PAGE_MARK.sub(' ', page.strip())}".rstrip() + "\n"
        for number, page in enumerate(pages, 1)
    )
