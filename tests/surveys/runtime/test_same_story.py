"""A deterministic model shows the same sentences in a running study as in `replay`, whatever happens to its process."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from hare_core import MODELS, Reading
from surveys.conversation.states import Trial
from surveys.runtime.readings import ModelInputs, Readings
from surveys.study.design import Arm
from surveys.study.plugins import pin_as_it_is
from surveys.study.version import load_study
from tests.support.commands import hare
from tests.support.people import read_rows
from tests.support.process import until

SOURCE = """
import os, random, time
from pathlib import Path
from hare_core import Model

HERE = Path(__file__).parent

def allowed(document):
    return [True] * len(document)

class Stateful(Model):
    def __init__(self, document, seed):
        super().__init__(document, seed)
        self.countdown, self.rng = 0, random.Random(seed)
        with (HERE / "built").open("a") as log:
            log.write(f"{seed} {os.getpid()}\\n")

    def show(self, i):
        time.sleep(0.002)
        self.countdown -= 1
        return self.rng.random() < 0.9 and self.countdown < 0 and self.document.shared(allowed)[i]

    def observe(self, i, accepted):
        if not accepted:
            self.countdown = 1
            self.document.shared(allowed)[(i + 4) % len(self.document)] = False

class HangsAfterReject(Model):
    def show(self, i):
        time.sleep(0.01)
        return True

    def observe(self, i, accepted):
        if not accepted:
            (HERE / "hanging").touch()
            time.sleep(600)
"""


@pytest.fixture
def location(sample_study):
    (sample_study / "mine.py").write_text(SOURCE)
    return sample_study / "responses.db"


async def tap(person, label):
    """Through the queue alone, as many people at once must go."""
    person.run.clock.time += 1
    person.reply = await (await person.run.event_queue()).ask(person.event(person.button(label)))


async def at_titles(run, count):
    people = [await run.joined(name) for name in range(count)]
    for person in people:
        await person.go_to("title")
    await run.event_queue()
    return people


async def read_on(person, sentences):
    rng = random.Random(f"{person.pseudonym} {sentences}")
    for _ in range(sentences):
        if person.stage in ("title", "reading"):
            await tap(
                person, "Start reading" if person.stage == "title" else rng.choice(["Accept", "Accept", "Reject"])
            )


def builds(run):
    """The seed and the process of each model that was built for a reader."""
    lines = (line.split() for line in (run.folder / "built").read_text().splitlines())
    return [(seed, int(pid)) for seed, pid in lines if seed != "0"]


@pytest.mark.slow
async def test_under_load_and_across_kills_and_a_restart_the_bot_shows_what_replay_does(run, tmp_path):
    await run.restart(
        "articles_per_person = 1\n"
        'arms = [{ name = "mine", model = "mine.py:Stateful" },'
        '{ name = "sham", model = "mine.py:Stateful", sham = true }]'
    )
    people = await at_titles(run, 20)
    await asyncio.gather(*(read_on(person, 4) for person in people))
    reading = asyncio.gather(*(read_on(person, 3) for person in people))
    for pid in {pid for _, pid in builds(run)}:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).kill()
    await reading
    await run.restart()
    await run.event_queue()
    await asyncio.gather(*(read_on(person, 20) for person in people))
    assert max(Counter(seed for seed, _ in builds(run)).values()) >= 3
    for person in people:
        await person.go_to("between", "finished")

    export = await run.export()
    hare("replay", "--from", export, "--out", tmp_path / "replayed", HARE_STUDY=run.folder)
    replayed = {
        (row["trial"], row["model"]): row["shown"] for row in read_rows(tmp_path / "replayed/replayed_trials.csv")
    }
    trials, sentences = read_rows(export / "trials.csv"), read_rows(export / "sentences.csv")
    assert [trial["status"] for trial in trials] == ["complete"] * 20
    for trial in trials:
        read = [row["position"] for row in sentences if (row["trial"], row["state"]) == (trial["trial"], "read")]
        assert " ".join(read) == replayed[trial["trial"], trial["model"]]


@pytest.mark.slow
async def test_under_load_a_reading_stays_in_its_worker(run, monkeypatch):
    monkeypatch.setattr("surveys.runtime.workers.MOVE_AFTER_SECONDS", 600)  # however busy the test machine is
    monkeypatch.setattr("surveys.runtime.workers.GROW_AFTER_SECONDS", 0.001)
    await run.restart('model_workers = 2\narms = [{ model = "mine.py:Stateful" }]')
    people = await at_titles(run, 12)
    await asyncio.gather(*(read_on(person, 1) for person in people[:4]))
    await until(lambda: (run.folder / "built").read_text().count("\n") - len(builds(run)) == 2)  # two have warmed up
    await asyncio.gather(*(read_on(person, 8) for person in people))
    assert (len(builds(run)), len({pid for _, pid in builds(run)})) == (12, 2)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 4])
async def test_a_reading_that_hangs_interrupts_nobody_who_waits_behind_it(run, caplog, workers):
    await run.restart(
        f'decision_seconds = 2\nmodel_workers = {workers}\narms = [{{ model = "mine.py:HangsAfterReject" }}]'
    )
    people = await at_titles(run, 12)
    await asyncio.gather(*(tap(person, "Start reading") for person in people))
    hanging = asyncio.gather(tap(people[0], "Reject"), tap(people[1], "Reject"))
    await until((run.folder / "hanging").exists)
    await asyncio.gather(hanging, *(tap(person, "Accept") for person in people[2:]))
    assert Counter(trial["status"] for trial in await run.rows("trials")) == {"interrupted": 2, "reading": 10}
    assert caplog.text.count("is interrupted") == 2


@pytest.mark.parametrize("model", [*MODELS, "mine.py:Stateful"])
@pytest.mark.parametrize("sham", [False, True])
def test_a_model_that_is_rebuilt_before_each_decision_shows_the_same_sentences(location, sample_study, model, sham):
    article, rng = next(iter(load_study(sample_study).articles.values())), random.Random(1)
    accepts = [rng.random() < 0.6 for _ in article.sentences]
    pinned = pin_as_it_is(Arm(name="arm", model=model), sample_study)
    expected = list(Reading(pinned.builder(), article.document(), 7, sham=sham).answered(accepts))

    cache, inputs, trial = Readings(), ModelInputs(pinned, article, None, "", (), sham=sham), Trial(1, "", "", 7)
    while (i := cache.decide("key", trial, inputs)) is not None:
        trial = Trial(1, "", "", 7, (*trial.shown, i), (*trial.accepts, accepts[i]), (*trial.seconds, None))
    assert list(trial.shown) == expected


def test_a_model_whose_decision_was_not_the_one_stored_is_rebuilt(sample_study):
    article = next(iter(load_study(sample_study).articles.values()))
    cache, control = Readings(), pin_as_it_is(Arm(name="arm", model="control"), sample_study)
    assert cache.decide("key", Trial(1, "", "", 0), ModelInputs(control, article, None, "", ())) == 0
    assert [cache.has("key", Trial(1, "", "", 0, (i,), (True,), (None,))) for i in (0, 1)] == [True, False]
