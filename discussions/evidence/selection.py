"""A discussion's sources, and the choice of what a model is shown of them."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from councillib.documents.source import Source
from councillib.providers.defaults import BYTES_PER_TOKEN
from discussions.evidence import blocks
from discussions.evidence.blocks import GAP, size_of
from discussions.evidence.bm25 import Scorer
from discussions.evidence.passages import PASSAGE_CHARS, Passage, passages_of
from discussions.evidence.tables.database import Database

FOLDER_TOKENS = 100_000
# A table with more rows than this is for querying, not for reading.
LARGE_TABLE_ROWS = 1_000

_OVERVIEW_ENTRIES = 60
_LISTING_BYTES = 6_000
_LEFT_HEADING = "These sources are not shown in full. Read and search them with your tools:"


@dataclass(frozen=True)
class Excerpt:
    """`left` names the sources that are not there in full, and `notice` tells the person."""

    text: str
    notice: str
    left: tuple[str, ...] = ()
    # The sources of which it holds any part, and whether it also names the others.
    shown: frozenset[str] = frozenset()
    has_listing: bool = False

    @property
    def complete(self) -> bool:
        return not self.left


class Evidence:
    """A discussion's sources. Thread-safe; `excerpt` and `search` may block for seconds."""

    def __init__(self, sources: Iterable[Source]) -> None:
        everything = sorted(sources, key=lambda source: source.in_folder)
        self.images = tuple(source.image for source in everything if source.image)
        self.texts = {source.name: source for source in everything if source.text}
        self.change = next((source for source in everything if source.kind == "change"), None)
        self.database = Database(everything)
        self._lock = threading.RLock()
        self._excerpts: dict[tuple[str, int, bool], Excerpt] = {}
        self._passages: list[Passage] = []
        self._scorer: Scorer | None = None
        self._last: tuple[str, list[int]] | None = None

    def excerpt(self, query: str, budget: int, *, tools: bool = False) -> Excerpt:
        """At most `budget` bytes, in numbered lines: named files, then what bears on the query.

        With `tools`, it also describes the tables and lists what is left to be looked up.
        The same arguments always give the same text.
        """
        key = query, budget, tools
        with self._lock:
            if key not in self._excerpts:
                self._excerpts[key] = self._excerpt(*key)
            return self._excerpts[key]

    def _excerpt(self, query: str, budget: int, tools: bool) -> Excerpt:
        tables = self.database.tables() if tools else []
        large = {table.source for table in tables if table.rows > LARGE_TABLE_ROWS}
        described = blocks.described(tables, large, budget // 2)
        sources = [source for source in self.texts.values() if source.name not in large]
        room = budget - size_of(described + GAP) * bool(described)
        chosen = self._select(sources, query, room)
        listing = ""
        if tools and self._left(chosen):
            # The list never costs a named file its last lines.
            named = blocks.whole([each for each in sources if not each.in_folder], room)
            spare = room - size_of(blocks.shown(named or []) + GAP)
            reserved = max(min(budget // 10, _LISTING_BYTES, spare), 0)
            chosen = self._select(sources, query, room - reserved)
            listing = self._listing(self._left(chosen), reserved - len(GAP))
        text = GAP.join(filter(None, [blocks.shown(chosen), described, listing]))
        shown = frozenset({*(p.source.name for p in chosen), *(table.source for table in tables)})
        notice = self._notice(sources, chosen, tools)
        return Excerpt(text, notice, self._left(chosen), shown, bool(listing))

    def _select(self, sources: list[Source], query: str, room: int) -> list[Passage]:
        named = [source for source in sources if not source.in_folder]
        chosen = blocks.whole(named, room)
        if chosen is None:
            # A change under review, and then any short file, goes whole however long the rest are.
            chosen = blocks.whole([self.change] if self.change else [], room) or []
            room -= size_of(blocks.shown(chosen) + GAP) * bool(chosen)
            rest = [source for source in named if not (chosen and source is self.change)]
            rest.sort(key=lambda source: -len(source.text))
            while rest and (whole := blocks.whole([rest[-1]], room // len(rest))):
                chosen += whole
                room -= size_of(blocks.shown(whole) + GAP)
                rest.pop()
            return chosen + self._choose(rest, query, room)
        room -= size_of(blocks.shown(chosen) + GAP) * bool(chosen)
        room = min(room, FOLDER_TOKENS * BYTES_PER_TOKEN)
        found = [source for source in sources if source.in_folder]
        return chosen + (blocks.whole(found, room) or self._choose(found, query, room))

    def _left(self, chosen: list[Passage]) -> tuple[str, ...]:
        whole = {p.source.name for p in chosen if p.end - p.start == len(p.source.text)}
        return tuple(name for name in self.texts if name not in whole)

    def _listing(self, names: Sequence[str], room: int) -> str:
        for entries in (_OVERVIEW_ENTRIES, 20, 5, 1):
            text = f"{_LEFT_HEADING}\n{blocks.inert(self.overview(entries=entries, among=names))}"
            if size_of(text) <= room:
                return text
        return ""

    def _notice(self, sources: list[Source], chosen: list[Passage], tools: bool) -> str:
        shown = sum(passage.end - passage.start for passage in chosen)
        size = sum(len(source.text) for source in sources)
        if shown == size:
            return ""
        return (
            f"The sources do not fit in full. The passages closest to the question were chosen: "
            f"{shown:,} of {size:,} characters, from "
            f"{len({passage.source.name for passage in chosen}):,} of {len(sources):,} sources."
        ) + (" The rest could be looked up with tools." if tools else "")

    def search(self, query: str, limit: int) -> list[Passage]:
        return [self._passages[at] for at in self._ranked(query)[:limit]]

    def overview(
        self, folder: str = "", entries: int = _OVERVIEW_ENTRIES, among: Sequence[str] = ()
    ) -> str:
        """The sources whose names start with `folder`, grouped by subfolder if they are many."""
        names = [name for name in among or self.texts if name.startswith(folder)]
        groups: Counter[str] = Counter()
        for name in names:
            head, slash, _ = name[len(folder) :].partition("/")
            grouped = len(names) > entries and self.texts[name].kind != "link"
            groups[folder + head + slash if grouped else name] += 1
        if len(groups) == 1 and (only := next(iter(groups))) not in self.texts:
            return self.overview(only, entries, among)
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
            if self._scorer is None:
                self._passages = [
                    passage for source in self.texts.values() for passage in passages_of(source)
                ]
                self._scorer = Scorer(self._passages)
            # Every seat asks the same question.
            if self._last is None or self._last[0] != query:
                self._last = query, self._scorer.best(query)
            return self._last[1]

    def _preference(self, names: set[str], query: str, room: int) -> list[int]:
        """Those sources' passages: those that match, then an even sample of the rest."""
        matches = self._ranked(query)
        depths = []
        for passage in self._passages:
            if passage.start == 0:
                position = 0
            # The opening, then the halfway point, then the quarters, and so on.
            depths.append(-(position & -position) if position else -len(self._passages))
            position += 1
        order = [*matches, *sorted(range(len(depths)), key=depths.__getitem__)]
        order = [at for at in order if self._passages[at].source.name in names]
        if len(names) * PASSAGE_CHARS <= room // 2:
            # Few enough for each to be heard, as "compare these" needs.
            best = {self._passages[at].source.name: at for at in reversed(order)}
            order = [*best.values(), *order]
        return list(dict.fromkeys(order))

    def _choose(self, sources: list[Source], query: str, room: int) -> list[Passage]:
        if not sources:
            return []
        chosen: dict[int, Passage] = {}
        for at in self._preference({source.name for source in sources}, query, room):
            passage = self._passages[at]
            excess = size_of(blocks.shown([passage]) + GAP) - room
            if excess > 0:
                kept = passage.text.encode()[:-excess].decode(errors="ignore")
                if kept and not chosen:
                    chosen[at] = passage._replace(end=passage.start + len(kept))
                break
            chosen[at], room = passage, -excess
        return blocks.joined([chosen[at] for at in sorted(chosen)])
