"""Arbitrary inputs, through the real host and store, against a plain record of what a person saw and tapped."""

import asyncio
import shutil
import tempfile
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from surveys.conversation.events import Answered, Command, LinkOpened, Typed
from surveys.store.database import open_database
from surveys.study.folder import create_study
from tests.support.people import Run

STUDIES = [
    "articles_per_person = 2",
    'show_context = true\npractice_article = "cup-final"\narms = [{ model = "hide_next", parameters = { n = 6 } }]',
    'ratings = []\narms = [{ model = "gen_fixed", parameters = { fraction = 0.01 } }, { model = "lr_decreasing" }]',
    'choices = [{ name = "age", text = "Age?", options = ["Young", "Old"] }]\n'
    'comprehension = { text = "Ready?", options = ["No", "Yes"], correct = "Yes" }',
    'budget = 0.3\nratings = [{ name = "ease", when = "end", start = 0 }]',
]


class Conversation(RuleBasedStateMachine):
    @initialize(toml=st.sampled_from(STUDIES))
    def open(self, toml):
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.wait, folder = self.runner.run, Path(tempfile.mkdtemp())
        self.stack.callback(shutil.rmtree, folder)
        create_study(folder / "study", sample=True)
        database = self.wait(self.stack.enter_async_context(open_database(folder / "responses.db")))
        self.run = self.wait(Run(database, folder / "study").restart(toml))
        self.person = self.run.person()
        self.wait(self.person.send(LinkOpened()))
        self.spent = []
        self.given = defaultdict(list)  # by article: (stage, sentence, accepted)

    @rule(choices=st.lists(st.integers(0, 29), min_size=1, max_size=30))
    def answer(self, choices):
        person = self.person
        for choice in choices:
            if not person.labels or "Yes, erase my data" in person.labels:
                return
            before, stage = person.reply, person.stage
            # Stop and Finish are rare, so that trials get somewhere, and consent is always given.
            labels = (
                person.labels if choice > 24 and stage else person.labels[: 1 + (stage in ("reading", "labelling"))]
            )
            label = labels[choice % len(labels)]
            if stage:
                self.spent += map(person.button, person.labels)
            assert self.wait(person.tap(label)).remarks.new
            if stage in ("reading", "labelling") and "Stop" not in label:
                self.given[before.state.trial.article].append((stage, before.screen.body, "Accept" in label))

    @rule(data=st.data())
    def tap_an_old_or_invented_button(self, data):
        invented = st.builds(Answered, st.text(max_size=12), st.sampled_from(["accept", "go", "1", "y", ""]))
        text = data.draw(st.sampled_from(self.spent) | invented if self.spent else invented)
        before = self.person.reply
        after = self.wait(self.person.send(text))
        assert not after.remarks.new and after.state == before.state

    @rule(
        action=st.sampled_from(Command)
        | st.builds(LinkOpened, st.text(max_size=50))
        | st.builds(Typed, st.text(max_size=50))
    )
    def type_something(self, action):
        before = self.person.reply.state
        after = self.wait(self.person.send(action)).state
        assert after == before or (before.stage, type(action)) == ("finished", LinkOpened)

    @rule(toml=st.none() | st.sampled_from(STUDIES))
    def restart(self, toml):
        self.wait(self.run.restart(toml))
        self.wait(self.person.send(LinkOpened()))

    @rule()
    def withdraw(self):
        if self.person.stage and len(self.given) > 1:
            self.wait(self.person.withdraw())
            self.given.clear()

    @invariant()
    def there_is_a_way_forward(self):
        if not self.person.labels and not self.wait(self.person.send(LinkOpened())).screen.options:
            assert self.person.reply.state.finished

    @invariant()
    def no_sentence_is_asked_twice_and_order_holds(self):
        for article, given in self.given.items():
            position = self.sentences(article).index
            asked = [(stage == "labelling", position(text)) for stage, text, _ in given]
            assert asked == sorted(asked) and len({at for _, at in asked}) == len(asked)

    def sentences(self, article):
        return self.run.study.articles[article].sentences

    def teardown(self):
        if not hasattr(self, "run"):
            return
        try:
            stored = {
                (
                    row["article"],
                    "reading" if row["state"] == "read" else "labelling",
                    row["text"],
                    row["accepted"] == "1",
                )
                for row in self.wait(self.run.rows("sentences"))
                if row["accepted"]
            }
            assert stored == {(article, *answer) for article, given in self.given.items() for answer in given}
            for trial in self.wait(self.run.rows("trials")):
                assert trial["status"] != "interrupted"
                if trial["status"] == "complete":
                    assert len(self.given[trial["article"]]) == len(self.sentences(trial["article"]))
        finally:
            self.wait(self.stack.aclose())
            self.runner.close()


TestConversation = pytest.mark.slow(Conversation.TestCase)
TestConversation.settings = settings(
    max_examples=30, stateful_step_count=40, derandomize=True, deadline=None, database=None
)
