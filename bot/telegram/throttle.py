"""Sparing the database one person's flood, without ever dropping an answer."""

from collections import Counter, defaultdict
from time import monotonic

from bot.telegram.updates import Incoming
from surveys.conversation.events import Reply, Typed
from surveys.conversation.screens import TextBox

REPEATS_PER_SECOND = 20


class Throttle:
    """Counts, for the current second, how often the store has said that a kind of update moved nothing in a chat.

    Which screen is open is not known here, since another process may have moved the person on. But a button that
    was stale stays so, and data that no button has is never an answer.
    """

    def __init__(self) -> None:
        self._second = 0
        self._idle: defaultdict[int, Counter[object]] = defaultdict(Counter)

    def admits(self, incoming: Incoming) -> bool:
        if not (idle := self._current().get(incoming.chat_id)):
            return True
        if idle[kind := _kind(incoming)] >= REPEATS_PER_SECOND:
            return False
        if kind is not Typed and kind not in idle:
            del idle[Typed]  # this may open a text box
        return True

    def note(self, incoming: Incoming, reply: Reply | None) -> None:
        kind = _kind(incoming)
        moved = reply and reply.remarks.new and reply.state
        may_yet = reply and (reply.remarks.notice or (kind is Typed and isinstance(reply.screen, TextBox)))
        if moved:
            self._current().pop(incoming.chat_id, None)
        elif not may_yet:
            self._current()[incoming.chat_id][kind] += 1

    def _current(self) -> defaultdict[int, Counter[object]]:
        if (second := int(monotonic())) != self._second:
            self._second = second
            self._idle.clear()
        return self._idle


def _kind(incoming: Incoming) -> object:
    action = incoming.event.action
    return Typed if isinstance(action, Typed) else "invented" if incoming.invented else action
