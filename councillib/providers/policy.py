"""How long to wait, how often to try, and how many calls to make at once."""

import math
import os
import random
from dataclasses import dataclass

from councillib.errors import CouncilError
from councillib.providers.contract import Endpoint, ProviderError

ATTEMPTS = 4
# The wait between attempts doubles this many times.
DOUBLINGS = 4
HOSTED_CALLS = 2_000
OWN_HARDWARE_CALLS = 4
# In multiples of the first retry's wait.
LONGEST_RETRY_AFTER = 60
# In the same multiples: how long a key may be rate limited, with no call getting through.
RATE_LIMIT_ALLOWANCE = 300
# In multiples of the idle timeout. A self-hosted server says nothing while a call is in its queue.
QUEUE_ALLOWANCE = 10
# In multiples of the idle timeout: how long a whole answer may take, beyond any queue.
ANSWER_ALLOWANCE = 6


def positive_setting(name: str, default: float) -> float:
    text = os.environ.get(name)
    try:
        value = float(text) if text else default
    except ValueError:
        value = math.nan
    if text and not 0 < value < math.inf:
        raise CouncilError(f"{name} is {text!r}. Set it to a number above 0, or unset it.")
    return value


@dataclass(frozen=True)
class Policy:
    idle_timeout: float
    retry_wait: float
    max_calls: int

    @classmethod
    def from_environment(cls) -> "Policy":
        return cls(
            idle_timeout=positive_setting("COUNCIL_IDLE_TIMEOUT", 300),
            retry_wait=positive_setting("COUNCIL_RETRY_WAIT", 1),
            max_calls=math.ceil(positive_setting("COUNCIL_MAX_CALLS", 0)),
        )

    def calls_at_once(self, endpoint: Endpoint) -> int:
        own_hardware = endpoint.protocol in ("ollama", "local")
        return self.max_calls or (OWN_HARDWARE_CALLS if own_hardware else HOSTED_CALLS)

    def queues_from(self, endpoint: Endpoint) -> int | None:
        """Returns how many calls keep the backend busy. Own hardware writes no faster for more."""
        return 1 if endpoint.protocol in ("ollama", "local") else self.max_calls or None

    def silence(self, endpoint: Endpoint, *, begun: bool) -> float | None:
        """Returns the seconds without a sign of life before a call counts as stalled."""
        if endpoint.protocol == "local":
            return None
        may_be_queued = not begun and endpoint.protocol in ("ollama", "compatible")
        return self.idle_timeout * (QUEUE_ALLOWANCE if may_be_queued else 1)

    def deadline(self, endpoint: Endpoint) -> float:
        """Returns the seconds that a whole attempt may take, however lively it is."""
        may_be_queued = endpoint.protocol in ("ollama", "compatible", "local")
        return self.idle_timeout * (ANSWER_ALLOWANCE + QUEUE_ALLOWANCE * may_be_queued)

    def pause(self, failures: int, error: ProviderError) -> float:
        longest = LONGEST_RETRY_AFTER * self.retry_wait
        backoff: float = self.retry_wait * 2 ** min(failures - 1, DOUBLINGS)
        # Jitter keeps seats that failed together from returning together.
        if error.retry_after and error.retry_after > backoff:
            return min(error.retry_after, longest) + random.uniform(0, self.retry_wait / 2)
        return backoff + random.uniform(0, backoff / 2)
