"""A discussion's sources, and the choice of what a model is shown of them."""

import re
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from councillib.documents.source import Source
from discussions.evidence.bm25 import Ranking
from discussions.evidence.passages import PASSAGE_CHARS, Passage, passages_of

_OVERVIEW_ENTRIES = 60
_DELIMITER = re.compile(r"<(?=/source\b|source name=)", re.IGNORECASE)


@dataclass(frozen=True)
class Excerpt:
    """`notice` is empty when nothing was left out."""

    text: str
    notice: str


class Evidence:
    """A discussion's sources. Thread-safe; `excerpt` and `search` may block for seconds."""

    def __init__(self, sources: Iterable[Source]) -> None:
        everything = list(sources)
        self.images = tuple(source.image for source in everything if source.image)
        self.texts = {source.name: source for source in everything if source.text}
        self._size = sum(len(source.text) for source in everything)
        self._lock = threading.Lock()
        self._passages: list[Passage] = []
        self._ranking: Ranking | None = None
        self._last: tuple[str, list[int]] | None = None

    def excerpt(self, query: str, budget_chars: int, *, numbered: bool = False) -> Excerpt:
        """Everything if it fits, or else what bears most on the query. Never over the budget."""
        if self._size <= budget_chars:
            whole = [Passage(source, 0, len(source.text), 1) for source in self.texts.values()]
            if len(text := _shown(whole, numbered)) <= budget_chars:
                return Excerpt(text, "")
        if not self.texts:
            return Excerpt("", "")
        chosen = self._choose(query, budget_chars, numbered)
        shown = sum(passage.end - passage.start for passage in chosen)
        notice = (
            f"The sources do not fit in full. The passages closest to the question were chosen: "
            f"{shown:,} of {self._size:,} characters, from "
            f"{len({passage.source.name for passage in chosen}):,} of {len(self.texts):,} sources."
        )
        return Excerpt(_shown(_joined(chosen), numbered), notice)

    def search(self, query: str, limit: int) -> list[Passage]:
        return [self._passages[at] for at in self._ranked(query)[:limit]]

    def overview(self, folder: str = "", entries: int = _OVERVIEW_ENTRIES) -> str:
        """The sources whose names start with `folder`, grouped by subfolder if they are many."""
        names = [name for name in self.texts if name.startswith(folder)]
        groups: Counter[str] = Counter()
        for name in names:
            head, slash, _ = name[len(folder) :].partition("/")
            grouped = len(names) > entries and self.texts[name].kind != "link"
            groups[folder + head + slash if grouped else name] += 1
        if len(groups) == 1 and (only := next(iter(groups))) not in self.texts:
            return self.overview(only, entries)
        lines = [
            f"{name} ({self.texts[name].line_count:,} lines)"
            if name in self.texts
            else f"{name} ({groups[name]:,} files)"
            for name in sorted(groups, key=lambda name: name in self.texts)[:entries]
        ]
        if len(groups) > entries:
            lines.append(f"… and {len(groups) - entries:,} more")
        return "\n".join(lines)

    def _ranked(self, query: str) -> list[int]:
        with self._lock:
            if self._ranking is None:
                self._passages = [
                    passage for source in self.texts.values() for passage in passages_of(source)
                ]
                self._ranking = Ranking(self._passages)
            # Every seat asks the same question.
            if self._last is None or self._last[0] != query:
                self._last = query, self._ranking.best(query)
            return self._last[1]

    def _preference(self, query: str, budget_chars: int) -> list[int]:
        """Every passage: those that match, then an even sample of the rest."""
        matches = self._ranked(query)
        depths = []
        for passage in self._passages:
            if passage.start == 0:
                position = 0
            # The opening, then the halfway point, then the quarters, and so on.
            depths.append(-(position & -position) if position else -len(self._passages))
            position += 1
        order = [*matches, *sorted(range(len(depths)), key=depths.__getitem__)]
        if len(self.texts) * PASSAGE_CHARS <= budget_chars // 2:
            # Few enough for each to be heard, as "compare these" needs.
            best = {self._passages[at].source.name: at for at in reversed(order)}
            order = [*best.values(), *order]
        return list(dict.fromkeys(order))

    def _choose(self, query: str, budget_chars: int, numbered: bool) -> list[Passage]:
        chosen: dict[int, Passage] = {}
        room = budget_chars
        for at in self._preference(query, budget_chars):
            passage = self._passages[at]
            excess = len(_shown([passage], numbered)) + 2 - room
            if excess > 0:
                if not chosen and passage.end - passage.start > excess + 1:
                    chosen[at] = passage._replace(end=passage.end - excess - 1)
                break
            chosen[at], room = passage, -excess
        return [chosen[at] for at in sorted(chosen)]


def _joined(passages: list[Passage]) -> list[Passage]:
    """Neighbours as one."""
    joined: list[Passage] = []
    for passage in passages:
        if joined and joined[-1].source is passage.source and joined[-1].end == passage.start:
            joined[-1] = joined[-1]._replace(end=passage.end)
        else:
            joined.append(passage)
    return joined


def _shown(passages: list[Passage], numbered: bool) -> str:
    blocks = []
    for passage in passages:
        name = passage.source.name.replace('"', "'").replace("<", "&lt;")
        # A source must not be able to close its own delimiter and speak as the person.
        text = _DELIMITER.sub("&lt;", passage.numbered if numbered else passage.text)
        lines = f"{passage.line}-{passage.end_line}"
        blocks.append(f'<source name="{name}" lines="{lines}">\n{text}\n</source>')
    return "\n\n".join(blocks)
