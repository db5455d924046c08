"""What is spare of one chat's allowance, which sends and edits share. Sends never wait for it."""

from dataclasses import dataclass

# Telegram asks for about one call a second in a chat.
SECONDS_PER_CALL = 1.0
# Short bursts are let through, so a fast reader's debt is forgiven beyond this many calls.
BURST = 3
# After this many calls' worth of silence, the reader has paused.
PAUSE = 2


@dataclass(slots=True)
class Allowance:
    seconds_per_call: float
    _paid_until: float = 0.0
    _edit_from: float = 0.0

    def note_send(self, now: float) -> None:
        """The best moment for an edit is just after a sentence, if the reader's pace leaves room for both."""
        room = self._paid_until <= now
        self._spend(now)
        self._edit_from = now if room else max(self._paid_until, now + PAUSE * self.seconds_per_call)

    def note_edit(self, now: float) -> None:
        just_sent = self._paid_until > now
        self._spend(now)
        self._edit_from = max(self._paid_until, now + just_sent * PAUSE * self.seconds_per_call)

    def edit_wait(self, now: float) -> float:
        return self._edit_from - now

    def _spend(self, now: float) -> None:
        self._paid_until = min(max(self._paid_until, now) + self.seconds_per_call, now + BURST * self.seconds_per_call)
