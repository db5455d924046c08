"""Delivery by webhook: each person's taps in order and one at a time, their messages in a queue apart."""

import asyncio
import itertools
import time
from collections import Counter, deque
from contextlib import suppress
from http import HTTPStatus

import aiohttp
from yarl import URL

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"


class Webhook:
    def __init__(self, telegram, settings):
        self.telegram, self.settings = telegram, settings
        self.url = URL(settings["url"])
        self.headers = {SECRET_HEADER: settings["secret_token"]} if "secret_token" in settings else {}
        self.connections = asyncio.Semaphore(int(settings.get("max_connections", 40)))
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=60)
        )
        self.turns = itertools.count()
        self.queues = {}
        self.couriers = set()
        self.statuses = Counter()
        self.last_error = {}

    def add(self, update):
        kind = next(key for key in update if key != "update_id")
        key = (kind == "callback_query", update[kind].get("from", {}).get("id"))
        if key not in self.queues:
            self.queues[key] = deque()
            courier = asyncio.create_task(self.empty(key))
            self.couriers.add(courier)
            courier.add_done_callback(self.couriers.discard)
        self.queues[key].append(update)

    def waiting(self):
        return sorted(itertools.chain(*self.queues.values()), key=lambda update: update["update_id"])

    async def empty(self, key):
        queue = self.queues[key]
        while queue:
            # Retried at once, then after 2, 4, 8... seconds.
            wait = 0
            while not self.telegram.expired(queue[0]) and not await self.post(queue[0]):
                await asyncio.sleep(wait)
                wait = min(max(2, 2 * wait), 60)
            self.telegram.forget(queue.popleft())
        del self.queues[key]

    async def post(self, update):
        async with self.connections:
            await self.telegram.travel()
            try:
                status = await self.route(update)
            except (aiohttp.ClientError, TimeoutError):
                status = 502
            await self.telegram.travel()
        self.statuses[status] += 1
        if not (delivered := 200 <= status < 300):
            message = f"Wrong response from the webhook: {status} {HTTPStatus(status).phrase}"
            self.last_error = {"last_error_date": int(time.time()), "last_error_message": message}
        return delivered

    async def route(self, update):
        """To each process in turn. As routers do, one that refuses the connection is passed over."""
        ports, turn = self.telegram.ports or [self.url.port], next(self.turns)
        for attempt in range(len(ports)):
            url = self.url.with_port(ports[(turn + attempt) % len(ports)])
            with suppress(aiohttp.ClientConnectorError):
                async with self.session.post(url, json=update, headers=self.headers, allow_redirects=False) as reply:
                    await reply.read()
                    return reply.status
        return 502

    async def close(self):
        for courier in list(self.couriers):
            courier.cancel()
        await self.session.close()
