"""The pages beside the study's screens: help, privacy, withdrawal, a late id, clearing a computer, personal links.

Each `get_` method shows a page and changes no record. Its `post_` method carries out what that page offered, and only
if the form names its place by `who`, so that it cannot act on whoever happens to have used the browser last.
"""

from collections.abc import Callable, Sequence

from aiohttp import web

from bot.browser.arrivals import Send, Show, joined_text
from bot.browser.pages import Button, Form, Pages
from bot.browser.site import Place, Visit, valid_key
from surveys.conversation.context import Context
from surveys.conversation.events import Command, Identify, Identity, IdGiven, Reply, WithdrawalConfirmed
from surveys.conversation.states import ChannelKind
from surveys.study.version import Study


class SidePages:
    """`send`, `show` and `invalidate_timing` are the channel's methods of those names."""

    def __init__(
        self, study: Study, pages: Pages, send: Send, show: Show, invalidate_timing: Callable[[Visit, Reply], None]
    ) -> None:
        self._sources, self._words = study.design.sources, study.browser_wording
        self._fill_blanks = Context.for_guest(study, ChannelKind.BROWSER).say
        self._pages, self._send, self._show, self._invalidate_timing = pages, send, show, invalidate_timing

    async def get_information(self, command: Command, heading: str, visit: Visit) -> web.Response:
        """The Help or the Privacy page."""
        identity = await self._leave_question(visit)
        texts = (await self._send(visit, visit.place.key, command)).remarks.notes
        if not identity:
            return self._pages.message(visit, heading, texts)
        texts = (*self._whose_page(visit, identity), *texts)
        link = visit.issue_personal_link()
        return self._pages.message(visit, heading, texts, personal_link=link, asks_id=identity.lacks_id)

    async def get_withdraw(self, visit: Visit) -> web.Response:
        """The page that asks whether to erase the person's data."""
        words, say = self._words, self._fill_blanks
        if not (identity := await self._leave_question(visit)):
            nothing_here = (await self._send(visit, visit.place.key, Command.WITHDRAW)).remarks.notes
            return self._pages.message(visit, words.page_withdraw, nothing_here)
        question = say(words.confirm_withdrawal, words.other_records if identity.has_other_records else "")
        buttons = [Button(words.erase), Button(words.stay, "cancel")]
        form = Form("withdraw", {"who": visit.who}, buttons, has_back_link=False)
        return self._pages.message(visit, words.page_withdraw, [*self._whose_page(visit, identity), question], form)

    async def post_withdraw(self, visit: Visit) -> web.Response:
        if "cancel" in visit.form:
            return self._pages.redirect(visit.query())
        if not visit.form.get("who"):
            return self._pages.redirect("withdraw")
        return self._show(visit, await self._send(visit, visit.place.key, WithdrawalConfirmed()), [])

    async def get_id(self, visit: Visit) -> web.Response:
        """The page on which to type a recruiting id that was not given at the start."""
        if not await self._leave_question(visit):
            return self._pages.redirect(visit.query())
        return self._ask_id(visit, ())

    async def post_id(self, visit: Visit) -> web.Response:
        if not visit.form.get("who"):
            return self._pages.redirect("id")
        reply = await self._send(visit, visit.place.key, IdGiven(visit.form.get("text", "")))
        if (await self._send(visit, visit.place.key, Identify())).remarks.identity.lacks_id:
            return self._ask_id(visit, reply.remarks.notes)
        return self._show(visit, reply, [])

    def _ask_id(self, visit: Visit, notes: Sequence[str]) -> web.Response:
        form = Form("id", {"who": visit.who}, [Button(self._words.page_send)], has_text_box=True)
        return self._pages.message(visit, self._fill_blanks(self._words.ask_id), notes, form)

    async def get_clear(self, visit: Visit) -> web.Response:
        """The page that offers to make this browser forget its person, so that someone else can take part."""
        words = self._words
        link = visit.issue_personal_link() if await self._leave_question(visit) else ""
        form = Form("clear", {"who": visit.who}, [Button(words.page_clear)])
        return self._pages.message(visit, words.page_clear, [words.page_clearing], form, personal_link=link)

    async def post_clear(self, visit: Visit) -> web.Response:
        """Forget the person, and open their source's link for the next one."""
        if visit.who and not visit.form.get("who"):
            return self._pages.redirect("clear")
        identity = await self._leave_question(visit)
        visit.start_afresh()
        visit.drop_id(self._sources, identity.source_link if identity else visit.payload)
        return self._pages.redirect(visit.query())

    async def get_resume(self, visit: Visit) -> web.Response:
        """Open a personal link. If another person is using this browser, ask before switching."""
        if "key" in visit.form:
            # Move the key from the address into a cookie, and come back here without it.
            visit.offered_key = valid_key(visit.form["key"])
            return self._pages.redirect("resume")
        key = await self._enrolled_offered_key(visit)
        if not key:
            return self._pages.error(visit, 404, self._words.page_bad_link)
        if any(place.key == key for place in visit.places) or not await self._leave_question(visit):
            return self._switch_to(key, visit)
        form = Form("resume", {"who": visit.who}, [Button(self._words.page_switch)])
        return self._pages.message(visit, "", [self._words.page_switching], form)

    async def post_resume(self, visit: Visit) -> web.Response:
        if visit.form.get("who") and (key := await self._enrolled_offered_key(visit)):
            return self._switch_to(key, visit)
        return self._pages.redirect("resume")

    async def _enrolled_offered_key(self, visit: Visit) -> str | None:
        """The key from the personal link, if it is an enrolled person's.

        Any other key is refused, or whoever made it up could watch the person who went on to enrol with it.
        """
        if visit.offered_key and (await self._send(visit, visit.offered_key, Identify())).state:
            return visit.offered_key
        return None

    def _switch_to(self, linked_key: str, visit: Visit) -> web.Response:
        known = next((place for place in visit.places if place.key == linked_key), Place(linked_key))
        visit.use(known._replace(is_linked=True))
        visit.offered_key = None
        return self._pages.redirect(visit.query())

    async def _leave_question(self, visit: Visit) -> Identity | None:
        """The visitor's identity if they are enrolled. Their open question is no longer timed: they are elsewhere."""
        reply = await self._send(visit, visit.place.key, Identify())
        if not reply.state:
            return None
        self._invalidate_timing(visit, reply)
        # A link is passed on only until consent. After that, "Back to the study" must not open it again.
        visit.payload = visit.session_id = ""
        return reply.remarks.identity

    def _whose_page(self, visit: Visit, identity: Identity) -> list[str]:
        """A paragraph that says whom a page is about, if others have enrolled in this browser too."""
        return [joined_text(self._words.page_shared, identity)] if visit.is_shared else []
