"""Driving a study below the channels, on a clock that the test moves."""

import csv
import random
import tempfile
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from surveys.conversation.events import Answered, Command, Event, LinkOpened, PageLoaded, Visitor
from surveys.conversation.states import ChannelKind, Cohort
from surveys.export.destination import export
from surveys.runtime.clock import Clock
from surveys.runtime.event_queue import EventQueue
from surveys.runtime.turn_runner import TurnRunner
from surveys.store import versions
from surveys.study.version import load_study

CONTROL = 'arms = [{ model = "control" }]\n'


class MovedClock(Clock):
    def __init__(self, start):
        super().__init__()
        self.time = self._trusted_since = start

    def now(self):
        return self.time


class Run:
    """Events go straight to the TurnRunner, so that its errors reach the test. A run with a plug-in must be closed."""

    def __init__(self, database, folder):
        self.database, self.folder = database, folder
        self.clock = MovedClock(1_800_000_000)
        self._event_queue, self._stack = None, AsyncExitStack()

    async def restart(self, toml=None, debounce=0.0):
        await self.close()
        if toml is not None:
            (self.folder / "study.toml").write_text(toml, encoding="utf-8")
        self.study = load_study(self.folder)
        self.changes = await self.database.write(partial(versions.serve, study=self.study))
        self.clock = MovedClock(self.clock.time + 1)
        rng = random.Random(self.clock.time)
        self.runner = TurnRunner(self.database, self.study, self.folder, b"key", debounce, self.clock, rng)
        return self

    async def close(self):
        await self._stack.aclose()
        self._event_queue = None

    async def event_queue(self):
        if not self._event_queue:
            self._event_queue = EventQueue(self.runner)
            await self._stack.enter_async_context(self._event_queue.running())
        return self._event_queue

    async def batch(self, events):
        return [outcome.reply for outcome in await self.runner.handle(events)]

    def person(self, name="first", cohort=Cohort.REAL, channel_kind=ChannelKind.TELEGRAM):
        return Person(self, f"pseudonym-of-the-{name}", cohort, channel_kind)

    async def joined(self, name="first", payload="", **who):
        person = self.person(name, **who)
        await person.send(LinkOpened(payload))
        await person.tap("I agree")
        return person

    async def reading(self, name="first", cohort=Cohort.REAL):
        person = await self.joined(name, cohort=cohort)
        await person.go_to("reading")
        return person

    async def export(self, pilot=False, edited=None, private=False):
        folder = Path(tempfile.mkdtemp(dir=self.folder.parent))
        await export(self.database, folder, pilot, edited, private)
        return folder

    async def rows(self, name, **options):
        return read_rows(await self.export(private=name in ("recruitment", "comments"), **options) / f"{name}.csv")


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Person:
    def __init__(self, run, pseudonym, cohort, channel_kind):
        self.run, self.pseudonym, self.cohort, self.channel_kind = run, pseudonym, cohort, channel_kind
        self.reply = None

    @property
    def stage(self):
        return self.reply.state and self.reply.state.stage

    @property
    def text(self):
        return self.reply.screen.text

    @property
    def labels(self):
        return [option.label for option in self.reply.screen.options]

    def button(self, label):
        (option,) = (option for option in self.reply.screen.options if option.label.endswith(label))
        return Answered(self.reply.token, option.choice)

    def event(self, action, event_id=None):
        return Event(Visitor(self.pseudonym, self.channel_kind, self.cohort), action, self.run.clock.time, event_id)

    async def send(self, action, after=3, event_id=None):
        """As in a chat, a reply of notes alone leaves the screen before it in place."""
        self.run.clock.time += after
        ((reply, pending),) = await self.run.runner.handle([self.event(action, event_id)])
        if pending:
            reply = await (await self.run.event_queue()).ask(self.event(PageLoaded()))
        if reply and not (reply.remarks.notes_only and self.reply):
            self.reply = reply
        return reply

    async def tap(self, *labels, after=3):
        for label in labels:
            await self.send(self.button(label), after)
        return self.reply

    async def go_to(self, *stages):
        """By the first button of each screen."""
        while self.stage not in stages:
            await self.tap(self.labels[0])

    async def finish_trial(self):
        await self.go_to("reading")
        await self.go_to("between", "finished")

    async def code(self):
        return (await self.send(Command.PRIVACY)).remarks.notes[-1].split("code is ")[1].split(".")[0]

    async def withdraw(self):
        await self.send(Command.WITHDRAW)
        await self.tap("erase my data")
