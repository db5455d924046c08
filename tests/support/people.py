"""Driving a study below the Telegram edge, on a clock that the test moves."""

import csv
import random
import tempfile
from functools import partial
from pathlib import Path

from surveys.conversation.events import Action, Event, Kind
from surveys.export import export
from surveys.hosting.clock import Clock
from surveys.hosting.host import Host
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
    def __init__(self, database, folder):
        self.database, self.folder = database, folder
        self.clock = MovedClock(1_800_000_000)

    async def restart(self, toml=None, debounce=0.0):
        if toml is not None:
            (self.folder / "study.toml").write_text(toml, encoding="utf-8")
        self.study = load_study(self.folder)
        self.changes = await self.database.write(partial(versions.serve, study=self.study))
        self.clock = MovedClock(self.clock.time + 1)
        rng = random.Random(self.clock.time)
        self.host = Host(self.database, self.study, self.folder, b"key", debounce, self.clock, rng)
        return self

    def person(self, name="first", kind=Kind.REAL):
        return Person(self, f"pseudonym-of-the-{name}", kind)

    async def joined(self, name="first", payload="", kind=Kind.REAL):
        person = self.person(name, kind)
        await person.send(Action.START, payload)
        await person.tap("I agree")
        return person

    async def reading(self, name="first", kind=Kind.REAL):
        person = await self.joined(name, kind=kind)
        await person.go_to("reading")
        return person

    async def export(self, pilot=False, edited=None):
        folder = Path(tempfile.mkdtemp(dir=self.folder.parent))
        await export(self.database, folder, pilot, edited)
        return folder

    async def rows(self, name, **options):
        return read_rows(await self.export(**options) / f"{name}.csv")


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Person:
    def __init__(self, run, pseudonym, kind):
        self.run, self.pseudonym, self.kind = run, pseudonym, kind
        self.reply = None

    @property
    def stage(self):
        return self.reply.state and self.reply.state.stage

    @property
    def text(self):
        return self.reply.screen.text

    @property
    def labels(self):
        return [button.label for row in self.reply.screen.rows for button in row]

    def button(self, label):
        (button,) = (button for row in self.reply.screen.rows for button in row if button.label.endswith(label))
        return f"{self.reply.token}:{button.answer}"

    def event(self, action, text="", serial=None):
        return Event(self.pseudonym, action, self.run.clock.time, text, self.kind, serial)

    async def send(self, action, text="", after=3, serial=None):
        self.run.clock.time += after
        (reply,) = await self.run.host.handle([self.event(action, text, serial)])
        self.reply = reply or self.reply
        return reply

    async def tap(self, *labels, after=3):
        for label in labels:
            await self.send(Action.TAP, self.button(label), after)
        return self.reply

    async def go_to(self, *stages):
        """By the first button of each screen."""
        while self.stage not in stages:
            await self.tap(self.labels[0])

    async def finish_trial(self):
        await self.go_to("reading")
        await self.go_to("between", "finished")

    async def code(self):
        return (await self.send(Action.PRIVACY)).notes[-1].split("code is ")[1].split(".")[0]

    async def withdraw(self):
        await self.send(Action.WITHDRAW)
        await self.tap("erase my data")
