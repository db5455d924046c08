"""The conversation before consent, when nothing about the person may be stored.

What has to be remembered rides in the buttons: `I agree` carries the link's payload, and a token that
signs the person, the payload, the consent text and the number of erasures so far. So it cannot be
invented, lent, used for another text, or used again after a withdrawal.
"""

import hashlib
import hmac
import re
from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

from surveys.conversation import screens
from surveys.conversation.events import Action, Event, Kind, Reply
from surveys.conversation.screens import AGREE, DECLINE, ERASE, Screen, phrase
from surveys.store.ledger import Ledger
from surveys.store.participant import Participant
from surveys.study.sources import DIRECT, Source
from surveys.study.version import Study
from surveys.study.wording import fill

# With the token and the answer, this fills most of a button's 64 bytes.
PAYLOAD_LIMIT = 40
KEPT_INVITATIONS = 10_000
# The token of the screens that end a conversation with nothing stored.
GONE = "gone"


@dataclass(frozen=True)
class Consent:
    text: str
    source: Source | None
    recruit_id: str | None


class _Invitation(NamedTuple):
    payload: str
    token: str | None  # None once they have declined or withdrawn


class Admission:
    def __init__(self, study: Study, key: bytes) -> None:
        self._study, self._key = study, key
        # In memory only. It spares people a second asking when somebody else withdraws in the meantime.
        self._invited: OrderedDict[str, _Invitation] = OrderedDict()

    def turn(self, event: Event, ledger: Ledger) -> Reply | Consent:
        study, words = self._study, self._study.design.wording
        last = self._invited.get(event.pseudonym)
        token, _, answer = event.text.partition(":") if event.action is Action.TAP else ("", "", "")
        payload = token.partition(".")[2] or (event.text if event.action is Action.START else "")
        source, recruit_id = read_link(study, payload or (last.payload if last else ""))
        payload = "_".join(filter(None, [source.link, recruit_id])) if source else ""
        screen = screens.consent(study, source)

        has_left = event.action is Action.TAP and last and last.token is None
        if event.action is Action.WITHDRAW or answer == ERASE or has_left:
            return Reply(Screen(phrase(words.nothing_stored, study)), GONE)
        notes = {
            Action.HELP: (screens.help_text(study, source),),
            Action.PRIVACY: (screen.text, phrase(words.nothing_stored, study)),
        }.get(event.action, ())
        if refusal := self._refusal(event.kind, source, ledger):
            return Reply(Screen(phrase(refusal, study)), "refused", notes=notes)

        current = self._token(event.pseudonym, payload, screen, ledger)
        if answer in (AGREE, DECLINE) and token in (current, last and last.token):
            if answer == AGREE:
                self._invited.pop(event.pseudonym, None)
                return Consent(screen.text, source, recruit_id)
            self._remember(event.pseudonym, _Invitation(payload, None))
            mark = fill(words.chosen, {"choice": words.decline})
            return Reply(Screen(phrase(words.declined, study)), GONE, new=True, mark=mark)
        if last and last.token and last.payload == payload:
            current = last.token
        self._remember(event.pseudonym, _Invitation(payload, current))
        # The consent screen is itself the privacy notice.
        return Reply(screen, current, notes=notes[-1:])

    def follow_link(self, event: Event, person: Participant, ledger: Ledger) -> None:
        """A link opened after consent mends an enrolment that lost its source, or has a wrong id or none."""
        # Their own version: its consent text told them of its sources' ids.
        source, recruit_id = read_link(ledger.study(person.version), event.text)
        if not source or (source.needs_id and not recruit_id) or (person.state.finished and person.recruit_id):
            return
        terms = self._study.design.source(source.name)
        if person.source == source.name or (
            person.source == DIRECT and terms and not self._refusal(person.kind, terms, ledger)
        ):
            ledger.credit(person, source.name, recruit_id)

    def see_off(self, pseudonym: str) -> None:
        """After a withdrawal, a stray tap must not put the consent screen under their finger."""
        self._remember(pseudonym, _Invitation("", None))

    def _refusal(self, kind: Kind, source: Source | None, ledger: Ledger) -> str:
        design = self._study.design
        if kind is not Kind.REAL:
            return ""
        if not design.open or (source and source.cap is not None and ledger.enrolled(source.name) >= source.cap):
            return design.wording.closed
        return design.wording.link_needed if design.require_link and not source else ""

    def _token(self, pseudonym: str, payload: str, screen: Screen, ledger: Ledger) -> str:
        signed = f"{pseudonym} {payload} {ledger.erasures()} {screen.text}".encode()
        return f"{hmac.new(self._key, signed, hashlib.sha256).hexdigest()[:16]}.{payload}"

    def _remember(self, pseudonym: str, invitation: _Invitation) -> None:
        self._invited[pseudonym] = invitation
        self._invited.move_to_end(pseudonym)
        if len(self._invited) > KEPT_INVITATIONS:
            self._invited.popitem(last=False)


def read_link(study: Study, payload: str) -> tuple[Source | None, str | None]:
    """The source and the platform's id in a payload such as `p_5f3c...`. Anything else in it is dropped."""
    for source in sorted(study.design.sources, key=lambda source: -len(source.link)):
        if found := re.fullmatch(f"{source.link}(?:_(.*))?", payload):
            usable = source.needs_id and len(payload) <= PAYLOAD_LIMIT and source.accepts_id(found[1] or "")
            return source, found[1] if usable else None
    return None, None


def link(source: Source, bot_name: str) -> str:
    return f"https://t.me/{bot_name}?start={source.link}" + (f"_{source.id_placeholder}" if source.needs_id else "")
