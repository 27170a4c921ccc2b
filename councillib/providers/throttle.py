"""A rate limit's pause and allowance of time, which all calls on a key's model share."""

import time

from councillib.providers.contract import ProviderError
from councillib.providers.policy import LONGEST_RETRY_AFTER, RATE_LIMIT_ALLOWANCE, Policy


class Throttle:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        # Pauses since a call last got through, when the first began, and when the last ends.
        self._pauses = 0
        self._since = self._until = 0.0

    def seconds_left(self) -> float:
        return max(self._until - time.monotonic(), 0)

    def passed(self) -> None:
        self._pauses = 0

    def refused(self, error: ProviderError) -> bool:
        """Starts or lengthens the pause. False once the allowance of time is spent."""
        now, unit = time.monotonic(), self._policy.retry_wait
        # After a quiet spell, such as before a person retries, the allowance is whole again.
        if not self._pauses or now > self._until + LONGEST_RETRY_AFTER * unit:
            self._pauses, self._since = 1, now
        elif now >= self._until:
            self._pauses += 1
        if now - self._since > RATE_LIMIT_ALLOWANCE * unit:
            return False
        self._until = max(self._until, now + self._policy.pause(self._pauses, error))
        return True
