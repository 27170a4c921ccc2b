"""Names for tables and columns that are easy to type, and safe between double quotes."""

import unicodedata
from itertools import count

_LONGEST = 60


def identifier(text: str, default: str) -> str:
    text = unicodedata.normalize("NFC", text[: 2 * _LONGEST]).lower().replace("%", " percent ")
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    name = "_".join(words)[:_LONGEST] or default
    return f"_{name}" if name[0].isdigit() else name


def unique(name: str, taken: set[str]) -> str:
    """The name, numbered if need be. Adds it to `taken`."""
    numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
    free = next(each for each in numbered if each.casefold() not in taken)
    taken.add(free.casefold())
    return free
