"""Telling an answer from a finger that was aimed at the screen before."""

from typing import TypeVar

from surveys.conversation.events import Answered, Event
from surveys.conversation.screens import ERASE, FINISH, GO, STOP
from surveys.conversation.states import Guest, Person, Stage
from surveys.study.questions import SKIP

Who = TypeVar("Who", Person, Guest)

# A choice that cannot be undone waits this many times as long, when its screen has just replaced another kind.
IRREVERSIBLE_DELAY_FACTOR = 3
KEPT_SERIALS = 16


def is_redelivery(who: Person | Guest, event: Event) -> bool:
    return event.event_id in who.seen_event_ids


def is_too_soon(who: Person | Guest, event: Event, debounce: float) -> bool:
    """It follows too closely on whatever they did last. One that was refused is refused again if redelivered."""
    if is_redelivery(who, event) or abs(event.at - who.acted_at) < debounce:
        return True
    if not (isinstance(who, Person) and isinstance(event.action, Answered)):
        return False
    state, choice = who.state, event.action.choice
    final = (
        choice in (FINISH, ERASE, SKIP)
        or (choice == GO and state.stage is Stage.IDENTIFYING)
        # From the second sentence on, Stop is where Stop was.
        or (choice == STOP and not (state.trial and state.trial.shown))
    )
    return final and abs(event.at - who.prompt.asked_at) < IRREVERSIBLE_DELAY_FACTOR * debounce


def acted(who: Who, event: Event) -> Who:
    return who if is_redelivery(who, event) else who._replace(acted_at=event.at)


def refused(who: Who, event: Event) -> Who:
    return acted(who, event)._replace(seen_event_ids=seen_event_ids(who, event))


def seen_event_ids(who: Person | Guest, event: Event) -> tuple[str, ...]:
    """Their serials, with this event's."""
    if event.event_id is None or is_redelivery(who, event):
        return who.seen_event_ids
    return (*who.seen_event_ids[1 - KEPT_SERIALS :], event.event_id)
