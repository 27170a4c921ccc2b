"""Puts models in order of strength and of price, from what can be known without a call."""

import re
from dataclasses import dataclass

from councillib.providers import pricing
from councillib.providers.contract import Endpoint, Usage
from councillib.providers.hosting import is_own_hardware

# For models of which nothing is known: a hosted one's dollars, and a local one's billions.
USUAL_PRICE = 4
USUAL_SIZE = 7
# What hosts ask for a million tokens of an open model, per billion parameters.
DOLLARS_PER_BILLION = 0.01
_SAMPLE = 1_000
_SIZE = re.compile(r"(?<![\d.a])(\d+(?:\.\d+)?)([bm])\b", re.IGNORECASE)


@dataclass(frozen=True)
class Rating:
    """Dollars for a million output tokens: what such a model sells for, and what this one costs."""

    strength: float = 0
    price: float = 0


def rating(endpoint: Endpoint, model: str) -> Rating:
    """Takes a dearer model for a stronger one and, among those with no list price, a larger."""
    size = _SIZE.search(model)
    billions = float(size[1]) / (1_000 if size[2] in "mM" else 1) if size else None
    if is_own_hardware(endpoint, model):
        return Rating((billions or USUAL_SIZE) * DOLLARS_PER_BILLION)
    dollars = _list_price(model) or (billions * DOLLARS_PER_BILLION if billions else USUAL_PRICE)
    return Rating(dollars, dollars)


def _list_price(model: str) -> float | None:
    """Looks under each vendor, since a gateway sells their models under its own name."""
    name, usage = model.rpartition("/")[2], Usage(output=_SAMPLE)
    prices = (pricing.price(Endpoint(vendor, vendor), name, usage) for vendor in pricing.LISTED)
    return next((float(price) * 1_000_000 / _SAMPLE for price in prices if price), None)
