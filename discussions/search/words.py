"""Words as search sees them: without case or accents, and in pairs where there are no spaces."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

LONGEST_WORD = 40
MOST_TERMS = 32
LONGEST_QUERY = 500

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003ffff"
)
# Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u064b-\u065f"
_INDIC = "\u0900-\u0963\u0980-\u0dff"
_ACCENT = re.compile(f"[{_MARKS}]")
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"(?:[^\W_{_UNSPACED}]++|[{_MARKS}{_INDIC}]++)++")
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _PLAIN.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)


def words_in(text: str) -> list[str]:
    """Each once, in order of appearance."""
    folded = fold(" ".join(dict.fromkeys(text.split())))
    words = [word[:LONGEST_WORD] for word in _WORD.findall(folded)]
    for run in _RUN.findall(folded):
        words += [*run, *_pairs(run)]
    return list(dict.fromkeys(words))


def terms_in(query: str) -> list[str]:
    """Letters and digits only, so nothing that a person types is query syntax."""
    folded = fold(query[:LONGEST_QUERY])
    terms = [word[:LONGEST_WORD] for word in _WORD.findall(folded)]
    for run in _RUN.findall(folded):
        terms += _pairs(run) or [run]
    return list(dict.fromkeys(terms))[:MOST_TERMS]


def is_prefix(term: str) -> bool:
    """Whether the term also finds longer words that begin with it."""
    return len(term) > 1 and not _RUN.match(term)


def matches(text: str, terms: Sequence[str]) -> list[tuple[int, int]]:
    """Where the terms are in the text as it was written, in order and never overlapping."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(_spans(text, terms)):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _spans(text: str, terms: Sequence[str]) -> Iterator[tuple[int, int]]:
    prefixes = tuple(filter(is_prefix, terms))
    for word in _WORD.finditer(text):
        folded = fold(word[0])
        if folded.startswith(prefixes) or folded in terms:
            yield word.span()
    for term in filter(_RUN.match, terms):
        yield from (found.span() for found in re.finditer(re.escape(term), text))


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
