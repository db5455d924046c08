"""Slowing someone who floods the bot, and only them. Valid answers are never counted."""

from time import monotonic

STRAYS_PER_SECOND = 20


class Throttle:
    """Counts, for the current second, each chat's updates that answered nothing."""

    def __init__(self) -> None:
        self._second = 0
        self._strays: dict[int, int] = {}

    def note_stray(self, chat_id: int) -> None:
        self._strays[chat_id] = self._count(chat_id) + 1

    def flooding(self, chat_id: int) -> bool:
        return self._count(chat_id) >= STRAYS_PER_SECOND

    def _count(self, chat_id: int) -> int:
        if (second := int(monotonic())) != self._second:
            self._second = second
            self._strays.clear()
        return self._strays.get(chat_id, 0)
