"""What a discussion's calls came to."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from discussions.models import Infographic, Turn
from discussions.transcript import shape


class Total(NamedTuple):
    tokens: shape.TokenUsage
    # None if the price of any call is unknown.
    cost: float | None
    known_cost: float


def total(turns: Collection[Turn], pictures: Iterable[Infographic] = ()) -> Total:
    costs = [*(turn.cost for turn in turns), *(picture.cost for picture in pictures)]
    known = float(sum(cost for cost in costs if cost is not None))
    return Total(_tokens(turns), None if None in costs else known, known)


def _tokens(turns: Collection[Turn]) -> shape.TokenUsage:
    usage = shape.TokenUsage(
        input=sum(turn.input_tokens for turn in turns),
        output=sum(turn.output_tokens for turn in turns),
    )
    if read := sum(turn.cache_read_tokens for turn in turns):
        usage["cacheRead"] = read
    if written := sum(turn.cache_write_tokens for turn in turns):
        usage["cacheWrite"] = written
    return usage
