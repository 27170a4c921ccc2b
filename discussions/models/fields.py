from enum import StrEnum
from typing import Any

# Dollars, fine enough for the price of one cached token.
COST: dict[str, Any] = {"max_digits": 15, "decimal_places": 9}
LIMIT: dict[str, Any] = {"max_digits": 10, "decimal_places": 2, "null": True, "blank": True}


def choices(enum: type[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, member.replace("_", " ").capitalize()) for member in enum]
