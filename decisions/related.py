"""Finds the earlier decisions that share most of a question's significant words."""

import heapq
import math
from collections import Counter, defaultdict

from django.contrib.auth.models import User

from decisions import records
from decisions.models import Decision
from discussions.evidence.bm25 import COMMON, ENDING
from discussions.search.words import is_prefix, terms_in

MOST_OFFERED = 3
MOST_TERMS = 16
# A longer question must share two words, since one may be chance.
SHORT_QUESTION = 3


def related(user: User, question: str) -> list[Decision]:
    """Returns the best that the person can read. A word counts for more the rarer it is."""
    if not (stems := _stems(question)):
        return []
    rows = list(records.readable(user).values_list("pk", "words"))
    weights, shared = defaultdict[int, float](float), Counter[int]()
    for stem in stems:
        holders = [pk for pk, words in rows if stem in words]
        rarity = math.log(1 + len(rows) / (len(holders) or 1))
        shared.update(holders)
        for pk in holders:
            weights[pk] += rarity
    fewest = 1 if len(stems) <= SHORT_QUESTION else 2
    scores = ((weight, pk) for pk, weight in weights.items() if shared[pk] >= fewest)
    best = [pk for _, pk in heapq.nlargest(MOST_OFFERED, scores)]
    found = Decision.objects.select_related("discussion").in_bulk(best)
    return [found[pk] for pk in best if pk in found]


def _stems(question: str) -> list[str]:
    """Returns what to look for among words that stand between spaces."""
    terms = [term for term in terms_in(question) if term not in COMMON]
    stems = (
        f" {ENDING.sub('', term)}"
        if is_prefix(term) and term[3:] and term.isalpha()
        else f" {term} "
        for term in terms
        if not (term.isascii() and len(term) == 1)
    )
    return sorted(dict.fromkeys(stems), key=len, reverse=True)[:MOST_TERMS]
