"""Under `dwell` feedback, a sentence counts as accepted if the reader stayed on it for longer than is usual for them.

What is usual depends on the sentence's length. It is a least-squares line through the person's earlier sentences, with
x = log(characters) and y = log(seconds).
"""

from dataclasses import dataclass
from math import log

# The line's slope is pulled towards this value, which decides it until the person has read sentences of varied length.
USUAL_SLOPE = 0.7
SLOPE_WEIGHT = 1.0
# Times are clipped to this range, so that a slip of the finger or a break does not shift what is usual.
SHORTEST_SECONDS, LONGEST_SECONDS = 0.2, 60.0


@dataclass(frozen=True, slots=True)
class Pace:
    """A person's line, kept as the running sums of x, y, x*x and x*y so that it does not grow with the reading.

    >>> pace = Pace().after(50, 2.0).after(200, 8.0).after(100, 4.0)
    >>> pace.lingered(60, 4.0), pace.lingered(180, 4.0)
    (True, False)
    """

    n: int = 0
    x: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0

    def after(self, length: int, seconds: float | None) -> "Pace":
        """The pace with one more sentence added."""
        if seconds is None:
            return self
        x, y = _logs(length, seconds)
        return Pace(self.n + 1, self.x + x, self.y + y, self.xx + x * x, self.xy + x * y)

    def lingered(self, length: int, seconds: float | None) -> bool:
        """Whether this time is above the line. With no time or no line it is True, so as to hide nothing."""
        if seconds is None or not self.n:
            return True
        mean_x, mean_y = self.x / self.n, self.y / self.n
        slope = (self.xy - self.x * mean_y + SLOPE_WEIGHT * USUAL_SLOPE) / (self.xx - self.x * mean_x + SLOPE_WEIGHT)
        x, y = _logs(length, seconds)
        return y > mean_y + slope * (x - mean_x)


def _logs(length: int, seconds: float) -> tuple[float, float]:
    return log(length), log(min(max(seconds, SHORTEST_SECONDS), LONGEST_SECONDS))
