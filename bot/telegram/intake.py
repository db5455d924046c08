"""The path of an update: queued, committed with those that arrived beside it, and only then confirmed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from itertools import count

from bot.telegram.api import Api, Json, backoff
from bot.telegram.sender import Sender
from bot.telegram.throttle import Throttle
from bot.telegram.updates import Incoming, UpdateReader
from surveys.conversation.events import Action, Reply
from surveys.hosting.host import Host
from surveys.store.database import Unavailable

log = logging.getLogger(__name__)

BATCH_LIMIT = 200
LONGEST_RETRY_SECONDS = 2


class Intake:
    def __init__(
        self,
        api: Api,
        host: Host,
        reader: UpdateReader,
        seconds_per_call: float,
        gist: Callable[[], Awaitable[str]],
    ) -> None:
        self.sender = Sender(api, seconds_per_call, self._enqueue)
        self.clock = host.clock
        self.healthy = True
        self._host, self._reader, self._gist, self._throttle = host, reader, gist, Throttle()
        # A future in the queue is resolved once everything before it is committed.
        self._queue: asyncio.Queue[Incoming | asyncio.Future[None]] = asyncio.Queue()
        self._errands: set[asyncio.Task[None]] = set()

    @property
    def waiting(self) -> int:
        return self._queue.qsize()

    async def submit(self, updates: Iterable[Json]) -> None:
        """Returns when these updates may be confirmed. If the caller stops waiting, they are still committed."""
        now = self.clock.now()
        for update in updates:
            try:
                incoming = self._reader.read(update, now)
            except Exception as error:
                log.warning("Skipped an update that is not shaped as the Bot API says (%s).", type(error).__name__)
                continue
            if incoming and incoming.wants_status:
                errand = asyncio.create_task(self._tell_status(incoming))
                self._errands.add(errand)
                errand.add_done_callback(self._errands.discard)
            elif incoming and (not self._throttle.flooding(incoming.chat_id) or self.sender.expects(incoming)):
                self._enqueue(incoming)
        done = asyncio.get_running_loop().create_future()
        self._queue.put_nowait(done)
        await done

    async def run(self) -> None:
        while True:
            batch = [await self._queue.get()]
            while len(batch) < BATCH_LIMIT and not self._queue.empty():
                batch.append(self._queue.get_nowait())
            if arrivals := [item for item in batch if isinstance(item, Incoming)]:
                await self._process(arrivals)
            for item in batch:
                if isinstance(item, asyncio.Future) and not item.done():
                    item.set_result(None)

    def _enqueue(self, incoming: Incoming) -> None:
        self._queue.put_nowait(incoming)

    async def _process(self, batch: list[Incoming]) -> None:
        try:
            replies = await self._commit(batch)
        except Exception:
            await self._isolate(batch)
            return
        for incoming, reply in zip(batch, replies, strict=True):
            if reply and not (reply.new and incoming.query_id):
                self._throttle.note_stray(incoming.chat_id)
            self.sender.reply(incoming, reply)

    async def _isolate(self, batch: list[Incoming]) -> None:
        """Find the update that cannot be processed, and let it cost only its own trial."""
        if len(batch) > 1:
            await self._process(batch[: len(batch) // 2])
            await self._process(batch[len(batch) // 2 :])
        elif (event := batch[0].event).action is Action.FAILED:
            log.exception("Its trial could not be marked as interrupted either. The update is skipped.")
        else:
            log.exception("An update could not be processed, so its trial, if any, is interrupted.")
            await self._process([replace(batch[0], event=replace(event, action=Action.FAILED, text=""))])

    async def _commit(self, batch: list[Incoming]) -> list[Reply | None]:
        for failures in count():
            try:
                replies = await self._host.handle([incoming.event for incoming in batch])
                break
            except Unavailable as error:
                if failures % 30 == 0:
                    log.error("%s. Nothing is confirmed until it is back; retrying.", str(error).rstrip("."))
                self.healthy = False
                await asyncio.sleep(min(backoff(failures), LONGEST_RETRY_SECONDS))
                self.clock.doubt()
        if not self.healthy:
            self.healthy = True
            log.info("The database is back.")
        return replies

    async def _tell_status(self, incoming: Incoming) -> None:
        try:
            text = await self._gist()
        except Unavailable as error:
            text = str(error)
        self.sender.chat(incoming).tell(text)
