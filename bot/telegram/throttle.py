"""Sparing the database a flood of one and the same update, without ever dropping an answer."""

from collections import Counter
from time import monotonic

from surveys.conversation.events import Act

REPEATS_PER_SECOND = 20


class Throttle:
    """Counts, for the current second, how often the store has said that an act of a chat's moved nothing.

    Which screen is open is not known here, since another process may have moved the person on. But a button that
    was stale stays so.
    """

    def __init__(self) -> None:
        self._second = 0
        self._idle = Counter[tuple[int, Act]]()

    def note_idle(self, chat_id: int, act: Act) -> None:
        self._current()[chat_id, act] += 1

    def flooding(self, chat_id: int, act: Act) -> bool:
        return self._current()[chat_id, act] >= REPEATS_PER_SECOND

    def _current(self) -> Counter[tuple[int, Act]]:
        if (second := int(monotonic())) != self._second:
            self._second = second
            self._idle.clear()
        return self._idle
