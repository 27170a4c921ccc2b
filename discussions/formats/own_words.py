"""A turn holds one councilor's words."""

import re
from collections.abc import Iterable

from discussions.formats.prompts import PERSON

_SENTENCE_END = re.compile(r"[.!?][\"'”’)*]*(?=\s|$)|[。！？]")


def without_own_label(text: str, name: str) -> str:
    label = re.escape(name)
    forms = rf"\[{label}(?:[ ,][^\]\n]{{0,60}})?\][:：]?|{label}(?:\*\*)?[:：]"
    return re.sub(
        rf"\A\s*(?:\*\*(?:{forms})(?:\*\*)?[:：]?|{forms})\s*", "", text, flags=re.IGNORECASE
    )


def before_other_voices(text: str, names: Iterable[str], *, bare_names_too: bool) -> str:
    """The text up to where it starts to write someone else's lines.

    A capable model may open a paragraph with a colleague's bare name in order to answer them, so
    by default only the bracketed label of our transcripts counts.
    """
    anyone = "|".join(map(re.escape, names))
    forms = rf"\[(?:(?:{anyone})(?:[ ,][^\]\n]{{0,60}})?|[^\]\n]{{1,160}}, {PERSON})\]"
    if bare_names_too:
        forms += f"|{anyone}"
    label = re.search(rf"^ *(?:\*\*)?(?:{forms})(?:\*\*)?[:：]", text, re.MULTILINE)
    return text[: label.start()].rstrip() if label else text


def whole_sentences(text: str) -> str:
    """Without the fragment that a length limit leaves at the end."""
    ends = [end for end in _SENTENCE_END.finditer(text) if not text[: end.start()][-1:].isdigit()]
    return text[: ends[-1].end()] if ends else text
