"""`--fail-on`: an exit status from the recommendation. It reads only the export."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

from councillib.errors import CouncilError
from discussions.transcript import outline
from discussions.transcript.shape import Document

RECOMMENDED, UNREADABLE = 4, 5
MOST_NAMED = 10
NO_OPTIONS = (
    "--fail-on needs options that are fixed beforehand, so that its own can be checked. "
    "Start with them, as in --mode decide --options ship,wait --fail-on wait."
)


def failing_options(given: Sequence[str], options: Sequence[str]) -> set[str]:
    """Returns the options that `--fail-on` names, as the discussion spells them."""
    if not options:
        raise CouncilError(NO_OPTIONS)
    found: set[str] = set()
    for text in given:
        parts = _parts(text)
        while parts:
            # An option may itself hold commas, so the longest that fits is meant.
            fitting = [each for each in options if _parts(each) == parts[: len(_parts(each))]]
            length = max((len(_parts(each)) for each in fitting), default=0)
            if not length:
                raise CouncilError(
                    f"--fail-on names {parts[0][:60]!r}, which is not an option. "
                    f"The options are: {'; '.join(options)}."
                )
            found |= {each for each in fitting if len(_parts(each)) == length}
            parts = parts[length:]
    if not found:
        raise CouncilError("--fail-on is empty. Give it a value, or leave it out.")
    return found


def judge(given: Sequence[str], document: Document, allowed: Sequence[str] = ()) -> tuple[int, str]:
    """Returns an exit status, which is 0 only if the gate is passed, and the reason.

    `allowed` are patterns for the files of a change that may pass without having been read.
    """
    advice, conclusion = document["recommendation"], outline.conclusion(document["proceedings"])
    is_current = conclusion is not None and "outdated" not in conclusion
    if not (advice and is_current and advice["option"] in advice["options"]):
        return UNREADABLE, "The gate is not passed: there is no recommendation to read."
    try:
        failing = failing_options(given, advice["options"])
    except CouncilError as error:
        return UNREADABLE, f"The gate is not passed: the options were changed. {error}"
    if advice["option"] in failing:
        return RECOMMENDED, f"The gate is not passed: the council recommends “{advice['option']}”."
    unread = document.get("unreadFiles", [])
    if unread := [name for name in unread if not any(fnmatchcase(name, p) for p in allowed)]:
        more = f" and {len(unread) - MOST_NAMED:,} more" * (len(unread) > MOST_NAMED)
        return UNREADABLE, (
            f"The gate is not passed: no seat could read all of {', '.join(unread[:MOST_NAMED])}"
            f"{more}. Have a person look, or let such files through, as in "
            "--allow-unread-files '*.png'."
        )
    return 0, ""


def _parts(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", text).casefold()
    parts = (" ".join(each.split()).strip(" .") for each in re.split("[,;\n、]", folded))
    return list(filter(None, parts))
