"""Counts review mode's ballots."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Standing:
    place: int
    seat: int
    name: str
    # The share of its pairings with other answers that this one won, in percent.
    score: int
    first_places: int
    ballots: int


@dataclass(frozen=True)
class Ranking:
    standings: list[Standing]
    abstained: list[str]


def count_ballots(names: Mapping[int, str], ballots: Mapping[int | None, Sequence[int]]) -> Ranking:
    """Ballots map a reviewer's seat to the seats it ranked, best first. Equal scores tie."""
    places: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for ballot in ballots.values():
        for beaten_by, seat in enumerate(ballot):
            places[seat].append((beaten_by, len(ballot) - 1))
    # A share rather than a sum, because an abstention leaves answers with unequal ballot counts.
    shares = {
        seat: 1 - Fraction(sum(lost for lost, _ in results), sum(met for _, met in results))
        for seat, results in places.items()
    }
    standings = [
        Standing(
            place=1 + sum(other > share for other in shares.values()),
            seat=seat,
            name=names[seat],
            score=round(share * 100),
            first_places=sum(lost == 0 for lost, _ in places[seat]),
            ballots=len(places[seat]),
        )
        for seat, share in shares.items()
    ]
    return Ranking(
        sorted(standings, key=lambda standing: (standing.place, standing.seat)),
        [name for seat, name in names.items() if not ballots.get(seat)],
    )
