"""How long a sentence usually takes a person: a line through their log seconds against its log length."""

from dataclasses import dataclass
from math import log

# Until a person's own sentences have varied enough to tell, time is taken to grow a little less than length.
USUAL_SLOPE = 0.7
SLOPE_WEIGHT = 1.0
# Beyond these, a time says that they slipped or left, and should not shift what is usual.
SHORTEST, LONGEST = 0.2, 60.0


@dataclass(frozen=True, slots=True)
class Pace:
    """Running sums, so that an answer costs the same however much was read before.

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
        if seconds is None:
            return self
        x, y = _logs(length, seconds)
        return Pace(self.n + 1, self.x + x, self.y + y, self.xx + x * x, self.xy + x * y)

    def lingered(self, length: int, seconds: float | None) -> bool:
        """With no time, or none to compare it with, it is True: a model should not hide text on no evidence."""
        if seconds is None or not self.n:
            return True
        mean_x, mean_y = self.x / self.n, self.y / self.n
        slope = (self.xy - self.x * mean_y + SLOPE_WEIGHT * USUAL_SLOPE) / (self.xx - self.x * mean_x + SLOPE_WEIGHT)
        x, y = _logs(length, seconds)
        return y > mean_y + slope * (x - mean_x)


def _logs(length: int, seconds: float) -> tuple[float, float]:
    return log(length), log(min(max(seconds, SHORTEST), LONGEST))
