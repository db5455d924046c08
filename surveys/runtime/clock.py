"""The time, and how far back a duration measured with it can be trusted."""

import time

# More than this between the wall clock and the steady one means that the clock was set, or the computer slept.
JUMP_SECONDS = 0.5


class Clock:
    def __init__(self) -> None:
        self._last = self._trusted_since = time.time()
        self._offset = self._last - time.monotonic()

    def now(self) -> float:
        now = time.time()
        offset = now - time.monotonic()
        if abs(offset - self._offset) > JUMP_SECONDS:
            self._trusted_since = max(self._trusted_since, self._last, now)
        self._last, self._offset = now, offset
        return now

    def invalidate_timings(self) -> None:
        """Answers may have waited on us, so no question open now has a true time."""
        self._trusted_since = max(self.now(), self._trusted_since)

    def elapsed(self, start: float, end: float) -> float | None:
        return end - start if self._trusted_since <= start <= end else None
