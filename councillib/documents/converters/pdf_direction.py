"""Putting Arabic and Hebrew, which a PDF holds as placed letters, in the order of reading."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from councillib.documents.converters.pdf_words import RIGHT_TO_LEFT, Piece

# Over a string with a class for each piece: Rightward script is L, leftward R, Digits, Neutral.
_RIGHTWARD_RUN = re.compile(r"L[LDN ]*[LD]|[LD](?:N?[LD])*|.")
_LEFTWARD_RUN = re.compile(r"R[RDN ]*R")
_CLOSES_FIRST = re.compile(r"[^()]*\).*\(")
_MIRRORED = str.maketrans("()[]", ")(][")
_JOINED_FORMS = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
# In heights of a line. Joined letters' boxes may stand a little apart.
_GAP_BETWEEN_WORDS = 0.08
_GAP_IN_A_WORD = 0.3


def runs_leftwards(text: str) -> bool:
    leftward = len(RIGHT_TO_LEFT.findall(text))
    return leftward > 0 and 2 * leftward > sum(map(str.isalpha, text))


def in_reading_order(pieces: list[Piece], page_runs_leftwards: bool) -> str:
    """Read pieces that are listed from left to right."""
    parts, height = [pieces[0].text], max(piece.height for piece in pieces)
    for before, piece in pairwise(pieces):
        joined = before.word == piece.word and {_class_of(before.text), _class_of(piece.text)} != {
            "L",
            "R",
        }
        if piece.left - before.right > (_GAP_IN_A_WORD if joined else _GAP_BETWEEN_WORDS) * height:
            parts.append(" ")
        parts.append(piece.text)
    classes = "".join(map(_class_of, parts))
    if page_runs_leftwards or runs_leftwards("".join(parts)):
        text = _reversed(parts, classes)
    else:
        for run in reversed(list(_LEFTWARD_RUN.finditer(classes))):
            parts[run.start() : run.end()] = [_reversed(parts[run.start() : run.end()], run[0])]
        text = "".join(parts)
    # Some programs record a bracket's shape, and others its meaning.
    text = text.translate(_MIRRORED) if _CLOSES_FIRST.match(text) else text
    return _JOINED_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)


def _reversed(parts: list[str], classes: str) -> str:
    runs = ["".join(parts[run.start() : run.end()]) for run in _RIGHTWARD_RUN.finditer(classes)]
    return "".join(reversed(runs))


@lru_cache(maxsize=1024)
def _class_of(text: str) -> str:
    kinds = set(map(unicodedata.bidirectional, text))
    if kinds & {"R", "AL"}:
        return "R"
    if "L" in kinds:
        return "L"
    return "D" if kinds & {"EN", "AN"} else " " if text == " " else "N"
