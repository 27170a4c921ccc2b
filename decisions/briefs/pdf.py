"""A brief as a PDF, set in a child process so that its time and memory end with it."""

import json
import logging
import subprocess
import sys
import threading
import unicodedata
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from councillib.errors import CouncilError
from decisions.briefs.parts import Sheet

logger = logging.getLogger(__name__)

SECONDS = 20
TYPESETTER = Path(__file__).with_name("typesetter.py")
FAILED = "The PDF could not be made. Try again in a moment, or download the Word file."

_turns = threading.BoundedSemaphore(2)


@dataclass(frozen=True)
class Pdf:
    data: bytes
    pages: int


def render(sheet: Sheet) -> Pdf:
    if not _turns.acquire(timeout=SECONDS):
        raise CouncilError(FAILED)
    try:
        return _typeset(sheet)
    finally:
        _turns.release()


# A link's readers all ask for the same file.
@lru_cache(maxsize=16)
def _typeset(sheet: Sheet) -> Pdf:
    try:
        child = subprocess.run(
            # -P keeps the script's folder, whose files could shadow a library, off the path.
            [sys.executable, "-P", TYPESETTER],
            input=json.dumps(asdict(sheet)).encode(),
            capture_output=True,
            timeout=SECONDS,
            check=True,
        )
    except (subprocess.SubprocessError, OSError) as error:
        logger.error("Setting a brief: %s %r", error, getattr(error, "stderr", None))
        raise CouncilError(FAILED) from error
    head, _, data = child.stdout.partition(b"\n")
    result = json.loads(head)
    if "missing" in result:
        raise CouncilError(_no_font(result["missing"]))
    return Pdf(data, result["pages"])


def _no_font(text: str) -> str:
    name = unicodedata.name(text[0], "")
    # A letter's name starts with its script's, as in TIBETAN LETTER BA.
    words = ("LETTER", "SYLLABLE", "SYLLABICS", "VOWEL", "DIGIT", "IDEOGRAPH", "HIEROGLYPH")
    script = next((name.partition(f" {w}")[0] for w in words if f" {w}" in name), "")
    what = f"{script.title()} script" if script else name.lower() or "a character"
    return (
        f"There is no PDF, because this server has no font for {what} (“{text}”, "
        f"U+{ord(text[0]):04X}). Download the Word file, take that text out, or ask staff to "
        "install a font that has it, such as Debian’s fonts-noto."
    )
