"""The clock that times answers, and knows when a duration cannot be trusted."""

import math
import time

# If the wall clock moves by more than this against the monotonic clock, it was set or the computer slept.
JUMP_SECONDS = 0.5
# The most times that are remembered after the clock was set back. At this number they take about 60 MB.
REMEMBERED_TIMES = 1_000_000


class Clock:
    """The wall clock. A duration is unknown if it spans the start of this process, a jump, or an outage.

    A clock that was set back passes through the same times again, so a stored time does not show whether it is from
    before the jump or after. Until the clock has caught up, it therefore remembers each time that it gives out.
    """

    def __init__(self) -> None:
        self._last = self._trusted_since = time.time()
        self._offset = self._last - time.monotonic()
        # The results of `now` that can be trusted although they are earlier than `_trusted_since`.
        self._trusted_times: set[float] = set()

    def now(self) -> float:
        """Seconds since 1970. Each call also checks whether the clock has jumped since the last one."""
        now = time.time()
        offset = now - time.monotonic()
        if abs(offset - self._offset) > JUMP_SECONDS:
            just_after_last = math.nextafter(self._last, math.inf)
            self._distrust_times_before(max(now, just_after_last))
        self._last, self._offset = now, offset
        if now < self._trusted_since:
            if len(self._trusted_times) >= REMEMBERED_TIMES:
                self._trusted_times.clear()
            self._trusted_times.add(now)
        return now

    def invalidate_timings(self) -> None:
        """Make every duration that has already begun unknown, as when answers had to wait through an outage."""
        self._distrust_times_before(self.now())

    def elapsed(self, start: float, end: float) -> float | None:
        """The seconds between two results of `now`, or None if that duration cannot be trusted."""
        is_trusted = start >= self._trusted_since or start in self._trusted_times
        return end - start if is_trusted and start <= end else None

    def _distrust_times_before(self, moment: float) -> None:
        self._trusted_since = max(self._trusted_since, moment)
        self._trusted_times.clear()
