"""What is spare of one chat's allowance, which sends and edits share. Sends never wait for it."""

import math
from dataclasses import dataclass

# Telegram asks for about one call a second in a chat.
SECONDS_PER_CALL = 1.0


@dataclass(slots=True)
class Allowance:
    seconds_per_call: float
    _shown_at: float = -math.inf
    edit_from: float = 0.0

    def note_send(self, began: float, delivered: float) -> None:
        """Edit at once if the reader's pace leaves room for a send and an edit; otherwise when they pause.

        The pace is counted from delivery. A send that an edit held up must not pass for slow reading.
        """
        unhurried = began - self._shown_at >= self._two_calls
        self._shown_at = delivered
        self.edit_from = delivered if unhurried else delivered + self._two_calls

    def note_edit(self, now: float) -> None:
        self.edit_from = max(now + self.seconds_per_call, self._shown_at + self._two_calls)

    @property
    def _two_calls(self) -> float:
        return 2 * self.seconds_per_call
