"""BM25 over passages.

A discussion searches its sources a handful of times, so scanning them for each term is much
quicker than building an inverted index first. It also matches the beginnings of words, and
scripts that are written without spaces.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

from discussions.evidence.passages import Passage

# Thai, Lao, Burmese, Khmer, Japanese and Chinese, for use in a character class.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
# A long question is cut to fewer terms the more there is to scan.
_SCAN_BYTES, _FEWEST_TERMS, _MOST_TERMS = 500_000_000, 8, 200
_ASCII_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_ACCENTS = re.compile("[\u0300-\u036f]")
_PHRASE_SIGNS = re.compile("[\u3300-\u3357\ufdf0-\ufdfb]")
_BREAKS = re.compile(f"[{UNSPACED}]+|[\u2000-\u206f\u3000-\u303f«»¿¡،؛؟।]")
_UNSPACED_START = re.compile(f"[{UNSPACED}]")
ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ies|ed|es|(?<!s)s|e|y)$")
COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about all an and any are as at be been but by can could did do does for from had has
        have how i if in into is it its me my no not of on or our s should so t than that the their
        them then there these they this to us was we were what when where which who why will with
        would you your""",
    )
)


class Scorer:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self._texts = [_searchable(f"{each.source.name} {each.text}") for each in passages]
        size = sum(map(len, self._texts)) or 1
        self._average = size / (len(passages) or 1)
        self._term_limit = min(max(_SCAN_BYTES // size, _FEWEST_TERMS), _MOST_TERMS)

    def best(self, query: str) -> list[int]:
        """The positions of the passages that match at all, best first."""
        scores: dict[int, float] = defaultdict(float)
        for term in _terms(query)[: self._term_limit]:
            hits = [(at, n) for at, text in enumerate(self._texts) if (n := text.count(term))]
            rarity = math.log(1 + (len(self._texts) - len(hits) + 0.5) / (len(hits) + 0.5))
            for at, count in hits:
                length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(self._texts[at]) / self._average
                scores[at] += rarity * count / (count + _SATURATION * length)
        return sorted(scores, key=lambda at: (-scores[at], at))


def normalized(form: Literal["NFKC", "NFKD"], text: str) -> str:
    """Replaces the few signs that stand for a phrase, and could make a text ten times longer."""
    return unicodedata.normalize(form, _PHRASE_SIGNS.sub("\ufffd", text))


def _searchable(text: str) -> bytes:
    """Lower case, without accents, and with a space on each side of every word."""
    if not text.isascii():
        text = _ACCENTS.sub("", normalized("NFKD", text))
        # Korean takes three times the room while its syllables are apart.
        text = unicodedata.normalize("NFC", text)
        text = _BREAKS.sub(lambda run: f" {run[0]} ", text)
    return f" {text.casefold()} ".encode(errors="ignore").translate(_ASCII_WORDS)


def _terms(query: str) -> list[bytes]:
    """What to scan for, the most telling first."""
    words = [word for word in _searchable(query).decode().split() if word[0].isalnum()]
    counts: Counter[str] = Counter()
    for word in [word for word in words if word not in COMMON] or words:
        if _UNSPACED_START.match(word):
            counts.update(word[at : at + 2] for at in range(max(len(word) - 1, 1)))
        elif word.isdigit() or (len(word) < 3 and word.isascii()):
            counts[f" {word} "] += 1
        else:
            counts[f" {ENDING.sub('', word)}"] += 1
    terms = sorted(counts, key=lambda term: -counts[term] * len(term))
    # A short query is often a phrase, or a name such as renew_lease.
    phrase = [f" {' '.join(words)} "] if 1 < len(words) <= 6 else []
    return [term.encode() for term in phrase + terms]
