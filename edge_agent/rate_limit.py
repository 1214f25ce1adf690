"""A limit on how often something is done."""

import time


class RateLimiter:
    """Allows `burst` at once, and one more for every `seconds` that pass."""

    def __init__(self, burst: int, seconds: float) -> None:
        self._burst, self._seconds = burst, seconds
        self._whole_at = time.monotonic()

    def allow(self) -> bool:
        """Whether one more may be done now. If so, it is counted."""
        now = time.monotonic()
        whole_at = max(self._whole_at, now) + self._seconds
        if allowed := whole_at - now < (self._burst + 0.5) * self._seconds:
            self._whole_at = whole_at
        return allowed
