"""Names for new folders."""

from collections.abc import Callable
from itertools import chain, count

from django.utils.text import slugify

MAX_LENGTH = 60


def as_slug(text: str) -> str:
    return slugify(text, allow_unicode=True)[:MAX_LENGTH].strip("-")


def unused(wanted: str, is_taken: Callable[[str], bool]) -> str:
    stem = as_slug(wanted) or "councilor"
    suffixes = (f"-{number}" for number in count(2))
    candidates = chain(
        [stem], (stem[: MAX_LENGTH - len(end)].rstrip("-") + end for end in suffixes)
    )
    return next(name for name in candidates if not is_taken(name))
