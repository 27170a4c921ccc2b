"""What one call carried, as ids, so that the ledger holds none of a discussion's words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

FLAGS = ("question", "title", "names", "words")


@dataclass(frozen=True)
class Sent:
    """Each thing counts if any part of it went."""

    question: bool = False
    title: bool = False
    # The names of sources, apart from their text.
    names: bool = False
    # What a model wrote for a tool, which may repeat anything that it had read.
    words: bool = False
    # The ids of attachments and of turns, in this discussion or before it.
    sources: frozenset[int] = frozenset()
    turns: frozenset[int] = frozenset()
    # The ids of the earlier discussions whose questions went.
    earlier: frozenset[str] = frozenset()

    def __or__(self, other: "Sent") -> "Sent":
        return Sent(**{name: value | getattr(other, name) for name, value in vars(self).items()})

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            **{name: bool(stored.get(name)) for name in FLAGS},
            sources=_ids(stored.get("sources", ())),
            turns=_ids(stored.get("turns", ())),
            earlier=frozenset(stored.get("earlier", ())),
        )

    @property
    def stored(self) -> dict[str, Any]:
        values = {
            **{name: int(getattr(self, name)) for name in FLAGS},
            "sources": _runs(self.sources),
            "turns": _runs(self.turns),
            "earlier": sorted(self.earlier),
        }
        return {name: value for name, value in values.items() if value}


def _runs(ids: Iterable[int]) -> list[list[int]]:
    """Returns the first and last of each unbroken run, so that a whole folder is one pair."""
    runs: list[list[int]] = []
    for each in sorted(ids):
        if runs and runs[-1][1] == each - 1:
            runs[-1][1] = each
        else:
            runs.append([each, each])
    return runs


def _ids(runs: Iterable[list[int]]) -> frozenset[int]:
    return frozenset(each for first, last in runs for each in range(first, last + 1))
