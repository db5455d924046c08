"""Deciding whose a link is, when it is opened in a browser that may hold other people's places.

| The link has                                            | Result                                            |
|---------------------------------------------------------|---------------------------------------------------|
| an id that has a place in this browser                  | that place                                        |
| the id and SESSION_ID of a place in another browser     | that place, which is added to this browser        |
| another id than the one in the current person's link    | a new person                                      |
| no id, or the current person has none or typed theirs   | a page asks who it is, and nothing changes        |

An id is not a password, since SONA's are short numbers. So a new person whose id has begun in another browser is not
given that place. They are told how to get back to it, and may start again.
"""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import NamedTuple

from aiohttp import web

from bot.browser.pages import Button, Form, Pages
from bot.browser.site import Place, Visit
from surveys.conversation.events import EventAction, Identify, Identity, LinkOpened, Reply
from surveys.conversation.screens import paragraphs
from surveys.study.sources import read_link
from surveys.study.version import Study
from surveys.study.wording import fill

# How many places that nobody has consented in stay in the cookie, for the consent screens that may still be open.
GUEST_PLACES_KEPT = 3
# The most buttons for earlier people on the page that asks who it is.
EARLIER_BUTTONS = 5
# The values of the field `as`, besides the tag of a place.
NEW_PERSON, START_AGAIN = "new", "again"

Send = Callable[[Visit, str, EventAction], Awaitable[Reply]]
Show = Callable[[Visit, Reply, list[str]], web.Response]


class _Person(NamedTuple):
    """Someone enrolled who has a place in this browser."""

    place: Place
    identity: Identity


class Arrivals:
    """`send` gives the conversation an action by the holder of a key, and `show` renders its reply."""

    def __init__(self, study: Study, pages: Pages, send: Send, show: Show) -> None:
        self._sources, self._words = study.design.sources, study.browser_wording
        self._pages, self._send, self._show = pages, send, show

    async def post_answer(self, visit: Visit) -> web.Response:
        """The response to a button on one of this module's pages."""
        return await self.open_link(visit, visit.form.get("as"))

    async def open_link(self, visit: Visit, answer: str | None = None) -> web.Response:
        """The screen of whoever the link belongs to, or a page that asks the visitor about that."""
        visit.place, visit.who = Place.new(), ""
        people, guests = await self._look_up(visit)
        id_payload = self._id_payload(visit)
        for place, identity in people:
            if identity.has_id_of_link or self._has_id_tag(visit, place) or answer == visit.site.owner_tag(place.key):
                return await self._go_on(visit, place)

        elsewhere = await self._identify(visit, visit.place) if id_payload else Identity()
        if elsewhere.pseudonym_of_session:
            key = visit.site.key_for_pseudonym(elsewhere.pseudonym_of_session)
            return await self._go_on(visit, Place(key, is_linked=True))
        if answer not in (NEW_PERSON, START_AGAIN) and (page := self._ask_who(visit, people, bool(id_payload))):
            return page
        if elsewhere.has_other_records and answer != START_AGAIN:
            return self._question(
                visit, "", self._words.page_repeat, [Button(self._words.page_start_again, "as", START_AGAIN)]
            )

        # Two consent screens lead to one place if they have the same id, and never otherwise.
        opened_before = (place for place in guests if not place.is_linked and self._has_id_tag(visit, place))
        place = next(opened_before, visit.place)
        visit.places = tuple(each for each in visit.places if each not in guests[GUEST_PLACES_KEPT - 1 :])
        return await self._go_on(visit, place, [self._words.page_someone_else] if people else [])

    def is_own_link(self, visit: Visit) -> bool:
        """Whether the request's link is the one that its place was opened with, as when a consent page is reloaded."""
        return self._has_id_tag(visit, visit.place) if self._id_payload(visit) else not visit.place.id_tag

    def _has_id_tag(self, visit: Visit, place: Place) -> bool:
        """Whether the cookie marks this place as belonging to the id in the request's link."""
        id_payload = self._id_payload(visit)
        return bool(id_payload) and place.id_tag == visit.site.id_tag(place.key, id_payload)

    async def _look_up(self, visit: Visit) -> tuple[list[_Person], list[Place]]:
        """The enrolled people of this browser, and its other places, the most recently used first."""
        replies = await asyncio.gather(*(self._send(visit, each.key, Identify(visit.payload)) for each in visit.places))
        # Mark whoever has enrolled, even if they have not seen their link yet, so that `Visit.is_shared` counts them.
        visit.places = tuple(
            place._replace(is_linked=True) if reply.state else place
            for place, reply in zip(visit.places, replies, strict=True)
        )
        found = list(zip(visit.places, replies, strict=True))
        people = [_Person(place, reply.remarks.identity) for place, reply in found if reply.state]
        return people, [place for place, reply in found if not reply.state]

    def _ask_who(self, visit: Visit, people: list[_Person], link_has_id: bool) -> web.Response | None:
        """The page that asks who has opened the link; None if it can only be a new person."""
        words, tag = self._words, visit.site.owner_tag
        current = people[0] if people and people[0].place == visit.places[0] else None
        # A link with an id cannot belong to someone whose own link had another.
        possible = [person for person in people if not (link_has_id and person.identity.had_id_from_link)]
        if not possible or (current and current not in possible):
            return None
        earlier = [person for person in possible if person is not current]
        buttons = [Button(words.page_new_person, "as", NEW_PERSON)] + [
            Button(joined_text(words.page_earlier_person, identity), "as", tag(place.key))
            for place, identity in earlier[:EARLIER_BUTTONS]
        ]
        if current:
            buttons.insert(0, Button(words.page_same_person, "as", tag(current.place.key)))
        text = joined_text(words.page_who_current, current.identity) if current else words.page_who_earlier
        not_listed = words.page_not_listed if len(earlier) > EARLIER_BUTTONS else ""
        return self._question(visit, words.page_who, paragraphs(text, not_listed), buttons)

    def _question(self, visit: Visit, heading: str, text: str, buttons: list[Button]) -> web.Response:
        if not visit.places:
            # A post is taken only with our cookie, so a browser without one is given a place that nobody uses.
            visit.places = (Place.new(),)
        return self._pages.message(
            visit, heading, [text], Form("who", visit.link_fields(), buttons, has_back_link=False)
        )

    async def _go_on(self, visit: Visit, place: Place, notes: list[str] | None = None) -> web.Response:
        """Open the link as the holder of this place."""
        reply = await self._send(visit, place.key, LinkOpened(visit.payload, shared=True))
        id_payload = self._id_payload(visit)
        # A guest will enrol under the link's id. An enrolled person may have been refused it.
        if id_payload and (not reply.state or (await self._identify(visit, place)).has_id_of_link):
            place = place._replace(id_tag=visit.site.id_tag(place.key, id_payload))
        visit.use(place)
        return self._show(visit, reply, notes or [])

    async def _identify(self, visit: Visit, place: Place) -> Identity:
        return (await self._send(visit, place.key, Identify(visit.payload))).remarks.identity

    def _id_payload(self, visit: Visit) -> str:
        """The link's payload if it holds a usable id, and otherwise empty."""
        link = read_link(self._sources, visit.payload)
        return link.payload if link and link.recruit_id else ""


def joined_text(text: str, identity: Identity) -> str:
    """The text with {time} filled in. When a person joined is all that other users of the browser are told of them."""
    return fill(text, {"time": f"{datetime.fromtimestamp(identity.joined_at, UTC):%Y-%m-%d %H:%M} UTC"})
