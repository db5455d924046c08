"""Plug-ins, in real worker processes."""

import asyncio
import json
import os
import sys
from types import SimpleNamespace

import psutil
import pytest

from surveys.conversation.events import Answered, Command, LinkOpened, PageLoaded
from surveys.conversation.screens import Waiting
from surveys.rehearsal import rehearse
from tests.support.process import until

pytestmark = pytest.mark.slow

MODELS = """
import enum, json, multiprocessing, os, random, subprocess, sys, time, weakref
from pathlib import Path
from hare_core import Model

HERE = Path(__file__).parent

class Recording(Model):
    def show(self, i):
        document, reading = self.document, self.document.reading
        print("chatter")
        seen = {
            "pid": os.getpid(),
            "text": [document.id, document.title, document.sentences[i]],
            "budget": reading.budget,
            "seconds": reading.seconds[:i],
            "earlier": [[each.document.id, each.shown, each.accepts, len(each.labels)] for each in reading.earlier],
            "files": [path.read_text() for path in reading.files.values()],
        }
        (HERE / "seen.json").write_text(json.dumps(seen))
        return True

class Unseeded(Model):
    def show(self, i):
        return i == 19 or random.random() < 0.7

class Gated(Model):
    def show(self, i):
        (HERE / f"deciding-{os.getpid()}").touch()
        while not (HERE / "go").exists():
            time.sleep(0.01)
        return True

class SlowToObserve(Model):
    def show(self, i):
        return True

    def observe(self, i, accepted):
        time.sleep(0.3)

ALIVE = weakref.WeakSet()

class Counted(Model):
    def show(self, i):
        ALIVE.add(self)
        (HERE / "alive").write_text(str(len(ALIVE)))
        return True

def hang():
    (HERE / "hanging").touch()
    time.sleep(60)

class Forking(Model):
    def show(self, i):
        if not (child := os.fork()):
            sys.exit()
        os.waitpid(child, 0)
        with multiprocessing.Pool(1) as pool:
            pool.apply_async(hang)
            while not (HERE / "hanging").exists():
                time.sleep(0.01)
        (HERE / "child").write_text(str(subprocess.Popen(["sleep", "60"]).pid))
        return True

class Taste(enum.Enum):
    ALL = 1

class OddDefaults(Model):
    def __init__(self, document, seed, taste=Taste.ALL, rule=lambda i: True, starts=("A", "B"),
                 most=float("inf"), least: int = None):
        self.show = lambda i: taste is Taste.ALL and rule(i) and "A".startswith(starts) and i < most

class Broken(Model):
    def __init__(self, document, seed, way):
        super().__init__(document, seed)
        self.way = way

    def show(self, i):
        while i and self.way == "hang":
            pass
        return not i or {"raise": lambda: 1 / 0, "exit": exit, "crash": lambda: os._exit(9)}[self.way]()
"""


@pytest.fixture
def location(sample_study):
    (sample_study / "mine.py").write_text(MODELS)
    return sample_study / "responses.db"


def arm(name, more=""):
    return f'arms = [{{ name = "mine", model = "mine.py:{name}"{more} }}]\n'


async def at_title(run, name):
    person = await run.joined(name)
    await person.tap("Got it")
    return person


async def test_a_model_sees_the_text_the_budget_the_times_and_earlier_readings_in_another_process(run):
    (run.folder / "weights.txt").write_text("0.5")
    await run.restart("budget = 0.9\n" + arm("Recording", ', files = ["weights.txt"]'))
    person = await run.reading()
    first = person.reply.state.trial.article
    await person.tap("Accept", "Reject", "Stop")
    await person.go_to("between")
    await person.go_to("reading")
    await person.tap("Accept", after=2.5)
    await run.restart()
    await person.send(Answered(person.reply.token, "reject", 1.25))

    seen, article = (
        json.loads((run.folder / "seen.json").read_text()),
        run.study.articles[person.reply.state.trial.article],
    )
    assert seen.pop("pid") != os.getpid()
    assert seen == {
        "text": [article.id, article.title, article.sentences[2]],
        "budget": 0.9,
        "seconds": [2.5, 1.25],
        "earlier": [[first, [0, 1], [True, False], 18]],
        "files": ["0.5"],
    }
    files = (getattr(module, "__file__", None) for name, module in sys.modules.items() if "hare_plugin" in name)
    assert str(run.folder / "mine.py") not in files


async def test_a_decision_stands_through_restarts_whatever_the_rebuilt_model_says(run):
    await run.restart(arm("Unseeded"))
    person = await run.reading()
    seen = []
    while person.stage == "reading":
        sentence = person.text
        seen.append(person.reply.state.item)
        if len(person.reply.state.trial.shown) % 5 == 2:
            await run.restart()
            assert (await person.send(LinkOpened())).screen.text == sentence
        await person.tap("Accept")
    assert person.stage == "rating"
    assert [int(row["position"]) for row in await run.rows("sentences") if row["state"] == "read"] == seen


async def test_several_decide_at_once_while_others_are_served_and_the_wait_is_no_reading_time(run):
    await run.restart(arm("Gated"))
    people, event_queue = [await at_title(run, n) for n in range(3)], await run.event_queue()
    for person in people:
        assert isinstance(
            (await event_queue.ask(person.event(person.button("Start reading")), patience=0)).screen, Waiting
        )
    await until(lambda: len(list(run.folder.glob("deciding-*"))) == 3)
    assert (await event_queue.ask(run.person("other").event(LinkOpened()))).screen.options

    run.clock.time += 7
    (run.folder / "go").touch()
    for person in people:
        person.reply = await event_queue.ask(person.event(PageLoaded()))
    await people[0].tap("Accept", after=2)
    (row,) = (row for row in await run.rows("sentences") if row["accepted"])
    assert (row["wait_seconds"], row["seconds"]) == ("7.000", "2.000")


async def test_a_decision_that_a_restart_cut_short_is_made_at_the_next_event(run):
    await run.restart(arm("Gated"))
    person = await at_title(run, "first")
    await (await run.event_queue()).ask(person.event(start := person.button("Start reading")), patience=0)
    await until(lambda: list(run.folder.glob("deciding-*")))
    await run.restart()
    assert not psutil.pid_exists(int(next(run.folder.glob("deciding-*")).name.partition("-")[2]))
    (run.folder / "go").touch()
    await person.send(start)
    assert person.stage == "reading"


async def test_a_decision_does_not_take_away_the_withdrawal_question(run):
    await run.restart(arm("Gated"))
    person, event_queue, decided = await at_title(run, "first"), await run.event_queue(), asyncio.Queue()
    event_queue.post(person.event(person.button("Start reading")), on_decision=decided.put_nowait)
    person.reply = await event_queue.ask(person.event(Command.WITHDRAW))
    (run.folder / "go").touch()
    assert (await decided.get()).token == person.reply.token
    await person.tap("keep my data")
    assert person.stage == "reading"


@pytest.mark.parametrize(
    ("way", "cause"),
    [("hang", "took over 1 s"), ("raise", "mine.py, line"), ("exit", "SystemExit"), ("crash", "status 9")],
)
async def test_a_broken_model_costs_its_trial_and_no_answer(run, caplog, way, cause):
    await run.restart("decision_seconds = 1\n" + arm("Broken", f', parameters = {{ way = "{way}" }}'))
    person = await run.reading()
    await person.tap("Accept")
    assert "a fault on our side" in person.text and cause in caplog.text
    await person.go_to("reading")
    assert [(t["status"], t["n_read"]) for t in await run.rows("trials")] == [("interrupted", "1"), ("reading", "0")]


async def test_a_rehearsal_runs_plug_ins_in_the_same_way(run):
    await run.restart("articles_per_person = 2\nbudget = 0.3\n" + arm("Recording"))
    assert await rehearse(run.database, run.study, run.folder, 1, seed=3) == 0
    seen = json.loads((run.folder / "seen.json").read_text())
    assert seen["budget"] == 0.3 and len(seen["earlier"]) == 1 and all(seen["seconds"])


async def test_a_model_that_is_told_the_answers_again_has_a_deadline_for_each(run):
    await run.restart("decision_seconds = 1\n" + arm("SlowToObserve"))
    person = await run.reading()
    await person.tap(*["Accept"] * 4)
    await run.restart()
    await person.tap("Accept")
    assert person.stage == "reading"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default")
async def test_a_models_own_processes_can_be_ended_answer_nothing_and_end_with_it(run):
    await run.restart("decision_seconds = 3\n" + arm("Forking"))
    person = await run.joined()
    await person.tap("Got it", "Start reading")
    assert person.stage == "reading"
    child = psutil.Process(int((run.folder / "child").read_text()))
    await run.close()
    await until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, within=10)


async def test_a_default_that_cannot_be_stored_or_given_back_is_left_to_the_model(run):
    await run.restart(arm("OddDefaults"))
    await run.reading()
    assert [row["parameters"] for row in await run.rows("trials")] == ['{"starts": ["A", "B"]}']


async def test_a_worker_lets_go_of_the_models_of_readings_that_are_over(run):
    await run.restart(arm("Counted"))
    await run.reading("still reading")
    for name in range(3):
        await (await run.reading(name)).tap("Stop")
    assert (run.folder / "alive").read_text() == "2"


async def test_a_decision_does_not_restart_the_debounce_of_the_withdrawal_question(run):
    await run.restart(arm("Gated"), debounce=0.4)
    person, event_queue, decided = await at_title(run, "first"), await run.event_queue(), asyncio.Queue()
    run.clock.time += 3
    event_queue.post(person.event(person.button("Start reading")), on_decision=decided.put_nowait)
    person.reply = await event_queue.ask(person.event(Command.WITHDRAW))
    run.clock.time += 3
    (run.folder / "go").touch()
    await decided.get()
    await person.tap("erase my data", after=0.1)
    assert not await run.rows("participants")


async def test_any_error_in_loading_a_model_interrupts_its_reader(run, monkeypatch, caplog):
    async def start():
        raise RuntimeError("no event loop for subprocesses")

    (run.folder / "mine.py").write_text(MODELS)
    await run.restart('arms = [{ model = "mine.py:Unseeded" }]')
    monkeypatch.setattr("surveys.runtime.workers.Worker", SimpleNamespace(start=start))
    await run.restart()
    person = await run.joined()
    await asyncio.wait_for(person.go_to("between"), 20)
    assert "could not be loaded: no event loop for subprocesses" in caplog.text
