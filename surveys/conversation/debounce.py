"""Telling a real answer from a double tap, or from an event that is delivered twice.

The token of a question stops a second tap on the same screen. It cannot stop a second tap that lands on the next
screen, which has just appeared under the finger. So an answer is refused if it comes too soon after the person's last
action. The id of a refused event is remembered: delivered again later, it would no longer look too soon.
"""

from typing import TypeVar

from surveys.conversation.events import Answered, Event
from surveys.conversation.screens import ERASE, FINISH, GO, STOP
from surveys.conversation.states import Guest, Person, Stage, State
from surveys.study.questions import SKIP

Who = TypeVar("Who", Person, Guest)

# A choice that cannot be undone is refused for this many times the usual delay after its screen appeared.
IRREVERSIBLE_DELAY_FACTOR = 3
KEPT_EVENT_IDS = 16


def is_redelivery(who: Person | Guest, event: Event) -> bool:
    return event.event_id in who.seen_event_ids


def is_too_soon(who: Person | Guest, event: Event, delay: float) -> bool:
    """Whether an answer must be refused, because it follows too closely on the last action or was refused before."""
    if is_redelivery(who, event) or abs(event.at - who.acted_at) < delay:
        return True
    return (
        isinstance(who, Person)
        and isinstance(event.action, Answered)
        and abs(event.at - who.prompt.asked_at) < IRREVERSIBLE_DELAY_FACTOR * delay
        and _needs_longer_delay(event.action.choice, who.state)
    )


def note_action(who: Who, event: Event) -> Who:
    """The person, with the delay started again. A redelivered event is no new action."""
    return who if is_redelivery(who, event) else who._replace(acted_at=event.at)


def remember(who: Who, event: Event) -> Who:
    """The person, with the delay started again and the event remembered."""
    return note_action(who, event)._replace(seen_event_ids=event_ids_with(who, event))


def event_ids_with(who: Person | Guest, event: Event) -> tuple[str, ...]:
    """The person's latest event ids, with this event's added."""
    if event.event_id is None or event.event_id in who.seen_event_ids:
        return who.seen_event_ids
    return (*who.seen_event_ids[1 - KEPT_EVENT_IDS :], event.event_id)


def _needs_longer_delay(choice: str, state: State) -> bool:
    if choice == STOP:
        # Stop needs it only on the first sentence, where a double tap on Start reading could land on it.
        return not (state.trial and state.trial.shown)
    has_no_id = choice == GO and state.stage is Stage.IDENTIFYING
    return has_no_id or choice in (FINISH, ERASE, SKIP)
