"""The clock that times answers, and knows when a duration cannot be trusted."""

import time

# If the wall clock moves by more than this against the monotonic clock, it was set or the computer slept.
JUMP_SECONDS = 0.5


class Clock:
    """The wall clock. A duration is unknown if it spans the start of this process, a jump, or an outage."""

    def __init__(self) -> None:
        self._last = self._trusted_since = time.time()
        self._offset = self._last - time.monotonic()

    def now(self) -> float:
        """Seconds since 1970. Each call also checks whether the clock has jumped since the last one."""
        now = time.time()
        offset = now - time.monotonic()
        if abs(offset - self._offset) > JUMP_SECONDS:
            self._trusted_since = max(self._trusted_since, self._last, now)
        self._last, self._offset = now, offset
        return now

    def invalidate_timings(self) -> None:
        """Make every duration that has already begun unknown, as when answers had to wait through an outage."""
        self._trusted_since = max(self.now(), self._trusted_since)

    def elapsed(self, start: float, end: float) -> float | None:
        """The seconds between two results of `now`, or None if that duration cannot be trusted."""
        return end - start if self._trusted_since <= start <= end else None
