"""The practice chat's Bot API with Telegram's limits and errors added."""

import asyncio
import itertools
import json
import math
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from bot.practice.api import BotApi, Refusal
from tests.support.http import listening
from tests.support.telegram import rules
from tests.support.telegram.faults import Hangup
from tests.support.telegram.webhook import Webhook

TAP_LIFE, MESSAGE_LIFE = 150, 24 * 3600
# Telegram does not say how long a tap can be answered; it is well under the tap's life.
ANSWER_WITHIN = 15
CONFLICT_HOLD_SECONDS = 3
NAME, SURNAME, USERNAME = "Zebulona", "Quillfeather", "zq_private_handle"
WRITES = ("sendMessage", "editMessageText", "editMessageReplyMarkup")
# A form carries these as JSON inside a string.
STRUCTURED = {"allowed_updates", "commands", "entities", "link_preview_options", "reply_markup", "scope"}
ALL_KINDS = ("message", "edited_message", "callback_query", "my_chat_member")


@dataclass(frozen=True)
class Allowance:
    """Sends and edits a second in one chat. Waits of up to `sits_out` seconds are served, not refused."""

    rate: float = 1
    burst: int = 3
    sits_out: float = 0


class Telegram(BotApi):
    """`latency` is a call's round trip. `history` keeps only that many messages a chat, for long runs."""

    def __init__(self, latency=0.0, allowance=None, history=None):
        super().__init__("Reading study")
        self.methods |= {
            "setWebhook": self.set_webhook,
            "deleteWebhook": self.delete_webhook,
            "getWebhookInfo": self.get_webhook_info,
            "getMyCommands": self.get_my_commands,
            "deleteMyCommands": self.set_my_commands,
        }
        # By scope and language. A server that is not Telegram's own may keep none: set `keeps_commands` to False.
        self.command_lists, self.keeps_commands = {}, True
        self.hold_conflicts_until = 0.0
        self.latency, self.allowance, self.history = latency, allowance, history
        self.url = None
        self.faults = []
        self.calls = Counter()
        self.fields = defaultdict(set)
        self.refusals = Counter()
        self.held_up = Counter()
        self.blocked = set()
        self.allowed = ALL_KINDS
        self.webhook = None
        # The local ports behind the webhook's address, taken in turn as a router would.
        self.ports = []
        self.skipped = 0.0
        self.expiry = {}
        self.lost = []
        self.tapped_at = {}
        self.spent_until = defaultdict(float)
        self.poller = None
        self.last_update = None

    @asynccontextmanager
    async def running(self, port=0):
        app = web.Application()
        app.router.add_route("*", "/bot{token}/{method}", self.handle)
        async with listening(app, port) as self.url:
            try:
                yield self
            finally:
                await self.delete_webhook({})

    def now(self):
        return time.monotonic() + self.skipped

    def inject(self, fault, method=None, chat=None, times=1):
        """Let `fault` (see faults.py) handle the next calls that match. Clear `.faults` to end them all."""
        self.faults.append({"fault": fault, "method": method, "chat": chat, "left": times})

    # What people do.

    def profile(self, user):
        return {"id": user, "is_bot": False, "first_name": NAME, "last_name": SURNAME, "username": USERNAME}

    def post(self, user, sender, content):
        message = super().post(user, sender, content)
        messages = self.chats[user].messages
        if self.history and len(messages) > self.history:
            del messages[next(iter(messages))]
        return message

    def tap(self, user, message, data):
        inaccessible = {"message_id": message["message_id"], "chat": message["chat"], "date": 0}
        message = self.chats[user].messages.get(message["message_id"], inaccessible)
        query = super().tap(user, message, data)
        self.tapped_at[query] = now = self.now()
        while self.tapped_at[oldest := next(iter(self.tapped_at))] < now - ANSWER_WITHIN:
            del self.tapped_at[oldest]
            self.unanswered.pop(oldest, None)
        return query

    def block(self, user, blocked=True):
        (self.blocked.add if blocked else self.blocked.discard)(user)
        member, kicked = {"status": "member"}, {"status": "kicked", "until_date": 0}
        old, new = (member, kicked) if blocked else (kicked, member)
        change = {"old_chat_member": old | {"user": self.me}, "new_chat_member": new | {"user": self.me}}
        head = {"chat": {"id": user, "type": "private"}, "from": self.profile(user), "date": int(time.time())}
        self.enqueue("my_chat_member", head | change)

    # The queue of updates.

    def enqueue(self, kind, content):
        if kind in self.allowed:
            self.deliver({"update_id": next(self.update_ids), kind: content})

    def deliver(self, update):
        """Queue an update. Given one that was confirmed before, this is a redelivery."""
        self.last_update = update
        self.expiry[update["update_id"]] = self.now() + (TAP_LIFE if "callback_query" in update else MESSAGE_LIFE)
        if self.webhook:
            self.webhook.add(update)
        else:
            self.updates.append(update)
            self.arrival.set()

    def expired(self, update):
        """Whether Telegram gives the update up. It is then noted in `.lost`."""
        if expired := self.expiry.get(update["update_id"], math.inf) < self.now():
            self.lost.append(update)
        return expired

    def forget(self, update):
        self.expiry.pop(update["update_id"], None)

    @property
    def pending(self):
        """How many updates the bot has yet to confirm."""
        return len(self.webhook.waiting() if self.webhook else self.updates)

    def renumber(self, first):
        """After a quiet week, update ids go on from a random number."""
        self.update_ids = itertools.count(first)

    # What the bot calls.

    async def handle(self, request):
        try:
            if request.match_info["token"] != self.token:
                raise Refusal(401, "Unauthorized")
            status, body = await self.respond(request.path, await _parameters(request))
            return web.Response(status=status, body=body, content_type="application/json")
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.code)
        except Hangup as hangup:
            return hangup.respond(request)

    async def call(self, method, given):
        self.calls[method] += 1
        self.fields[method].update(_paths(given))
        proceed = partial(self.perform, method, given)
        for entry in self.faults:
            chat = int(given.get("chat_id", 0))
            if entry["left"] > 0 and entry["method"] in (None, method) and entry["chat"] in (None, chat):
                entry["left"] -= 1
                proceed = partial(entry["fault"], proceed)
                break
        await self.travel()
        try:
            return await proceed()
        finally:
            await self.travel()

    async def travel(self):
        if self.latency:
            await asyncio.sleep(self.latency / 2)

    async def perform(self, method, given):
        try:
            rules.check(method, given)
            if method in WRITES:
                await self.admit(method, int(given["chat_id"]))
                if "text" in given:
                    given = given | {"text": rules.cleaned(given["text"])}
            return await super().call(method, given)
        except Refusal as refusal:
            self.refusals[method, refusal.code, refusal.body["description"]] += 1
            raise

    async def admit(self, method, chat):
        rules.require(chat in self.chats, "chat not found")
        if chat in self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        if self.allowance:
            now = self.now()
            until = max(self.spent_until[chat], now) + 1 / self.allowance.rate
            wait = until - now - self.allowance.burst / self.allowance.rate
            self.held_up[method, chat] += wait > 1e-6
            if wait > self.allowance.sits_out + 1e-6:
                raise rules.too_many_requests(math.ceil(wait))
            self.spent_until[chat] = until
            if wait > 0:
                await asyncio.sleep(wait)

    async def get_updates(self, given):
        if self.webhook:
            await self.fail_with_conflict(
                "Conflict: can't use getUpdates method while webhook is active; "
                "use deleteWebhook to delete the webhook first"
            )
        self.subscribe(given)
        offset = int(given.get("offset", 0))
        if offset < 0:
            while len(self.updates) > -offset:
                self.forget(self.updates.popleft())
        # An offset far past the end of the queue confirms nothing.
        elif self.updates and offset <= self.updates[-1]["update_id"] + 11:
            while self.updates and self.updates[0]["update_id"] < offset:
                self.forget(self.updates.popleft())
        for update in [update for update in self.updates if self.expired(update)]:
            self.updates.remove(update)
            self.forget(update)
        limit, timeout = min(max(int(given.get("limit", 100)), 1), 100), float(given.get("timeout", 0))
        # Only a call that has to wait takes the place of the one that was waiting.
        if self.updates or not timeout:
            return await super().get_updates({"limit": limit})
        mine = self.displace_poller()
        batch = await super().get_updates({"timeout": timeout, "limit": limit})
        if self.poller is not mine:
            await self.fail_with_conflict(
                "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"
            )
        return batch

    async def fail_with_conflict(self, description):
        """Like the real server's `fail_query_conflict`: send one 409 at once, and hold for 3 s any within 3 s of it."""
        if self.now() < self.hold_conflicts_until:
            await asyncio.sleep(CONFLICT_HOLD_SECONDS)
        else:
            self.hold_conflicts_until = self.now() + CONFLICT_HOLD_SECONDS
        raise Refusal(409, description)

    def displace_poller(self):
        self.poller = object()
        self.arrival.set()
        return self.poller

    def subscribe(self, given):
        if "allowed_updates" in given:
            self.allowed = given["allowed_updates"] or ALL_KINDS

    async def set_webhook(self, given):
        # A Bot API server of one's own takes plain HTTP; this one, besides, only ever calls loopback.
        rules.require(given["url"].startswith("http://127.0.0.1:"), "bad webhook: Failed to resolve host")
        self.subscribe(given)
        if self.webhook and self.webhook.settings == given and not _drops(given):
            return True
        await self.delete_webhook(given)
        self.webhook = Webhook(self, given)
        self.displace_poller()
        while self.updates:
            self.webhook.add(self.updates.popleft())
        return True

    async def delete_webhook(self, given):
        if webhook := self.webhook:
            self.webhook = None
            self.updates.extend(webhook.waiting())
            await webhook.close()
        if _drops(given):
            self.updates.clear()
        return True

    async def get_webhook_info(self, given):
        info = {"url": "", "has_custom_certificate": False, "pending_update_count": self.pending}
        return info | {"url": self.webhook.settings["url"]} | self.webhook.last_error if self.webhook else info

    async def set_my_commands(self, given):
        if self.keeps_commands:
            self.command_lists[_audience(given)] = given.get("commands", [])
        return True

    async def get_my_commands(self, given):
        return self.command_lists.get(_audience(given), [])

    async def answer_callback_query(self, given):
        query = str(given["callback_query_id"])
        if self.tapped_at.pop(query, -math.inf) < self.now() - ANSWER_WITHIN:
            self.unanswered.pop(query, None)
        return await super().answer_callback_query(given)

    def misuse(self):
        """Refused calls that only a mistake in the bot can explain."""
        excused = ("query is too old", "message is not modified", "message to edit not found")
        return [
            (method, description)
            for method, code, description in self.refusals
            if code in (400, 404) and not any(excuse in description for excuse in excused)
        ]


async def _parameters(request):
    try:
        if request.content_type == "application/json":
            return dict(await request.json())
        form = {**request.query, **await request.post()}
        return {key: json.loads(str(value)) if key in STRUCTURED else value for key, value in form.items()}
    except (ValueError, TypeError):
        raise Refusal(400, "Bad Request: can't parse JSON object") from None


def _audience(given):
    return json.dumps(given.get("scope", {"type": "default"}), sort_keys=True), given.get("language_code", "")


def _drops(given):
    return given.get("drop_pending_updates") in (True, "true", "True")


def _paths(value, prefix=""):
    """The names of all fields, nested ones as `reply_markup.inline_keyboard.style`."""
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            if not isinstance(item, str | int):
                yield from _paths(item, f"{prefix}{key}.")
