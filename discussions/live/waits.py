"""A turn whose next attempt is held back, as by a provider's rate limit."""

import time
from dataclasses import dataclass, field

from discussions.live.frames import Change


@dataclass(frozen=True)
class Wait:
    turn_id: int
    reason: str
    seconds: float
    began: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        return max(0, self.began + self.seconds - time.monotonic())

    def change(self) -> Change:
        return {"turn": self.turn_id, "waiting": self.reason, "seconds": self.seconds_left}
