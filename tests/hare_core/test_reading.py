import threading
from collections import defaultdict
from dataclasses import dataclass, make_dataclass
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from hare_core import Document, EarlierReading, Model, Reading, budget_spent, builder, create
from hare_core.document import read_only

SENTENCES = ["a" * 10, "b" * 20, "c" * 30, "d" * 40]


def article():
    return Document(np.eye(4), sentences=SENTENCES, title="Letters", id="letters")


class Spy(Model):
    def __init__(self, document, seed):
        super().__init__(document, seed)
        self.calls = []

    def show(self, i):
        self.calls.append(("show", i))
        return i != 1

    def observe(self, i, accepted):
        self.calls.append((i, accepted, self.document.reading.seconds[i]))


@pytest.mark.parametrize(("budget", "shown"), [(0.1, [0]), (0.11, [0, 2]), (0.4, [0, 2]), (0.9, [0, 2, 3])])
def test_a_reading_ends_with_the_sentence_that_spends_the_budget(budget, shown):
    assert list(Reading(builder(Spy, {}), article(), 0, budget).answered([True] * 4)) == shown


def test_a_budget_that_floats_overshoot_is_still_spent():
    assert budget_spent([7, 93], [0], 0.07)  # 0.07 * 100 is 7.000000000000001


def test_a_rebuilt_model_is_asked_and_told_everything_again_and_cannot_undo_a_decision():
    rebuilt = Reading(builder(Spy, {}), article(), 0)
    rebuilt.record_answer(0, True, 1.5)
    rebuilt.record_answer(1, False)
    assert (rebuilt.next(), rebuilt.next()) == (2, 2)
    assert rebuilt.model.calls == [("show", 0), (0, True, 1.5), ("show", 1), (1, False, None), ("show", 2)]


def test_a_sham_model_hears_the_same_fair_coins_and_nothing_else_whoever_reads():
    document = Document([[1.0]] * 2000)
    earlier = [EarlierReading(article, (0,), (True,), (2.0,), {}, "stop")]

    def sham_model(seed, answer):
        under_way = Reading(builder(Spy, {}), document, seed, None, earlier, answers={"topic": "sport"}, sham=True)
        list(under_way.answered([answer] * 2000, [1.5] * 2000))
        return under_way.model

    model = sham_model(1, True)
    assert model.calls == sham_model(1, False).calls != sham_model(2, True).calls
    seen = model.document.reading
    assert (seen.earlier, seen.answers, set(seen.seconds)) == ((), {}, {None})
    heard = {call[0]: call[1] for call in model.calls if call[0] != "show"}
    assert np.mean(list(heard.values())) == pytest.approx(0.5, abs=0.04)
    assert np.mean([coin == (model.chance(i) < 0.5) for i, coin in heard.items()]) == pytest.approx(0.5, abs=0.04)


def test_a_model_gets_its_own_copy_of_the_answers():
    answers = {"topic": "sport", "interest": 4}
    seen = Reading(builder(Spy, {}), article(), 0, answers=answers).model.document.reading.answers
    assert seen == answers and seen is not answers


@pytest.mark.parametrize(
    ("compute", "part"),
    [
        (lambda document: [1, 2], lambda value: value),
        (lambda document: np.array([1, 2]), lambda value: value),
        (lambda document: ({"scores": [1, 2]}, document), lambda value: value[0]["scores"]),
        (lambda document: (threading.Lock(), [1, 2]), lambda value: value[1]),
        (lambda document: defaultdict(list, scores=[1, 2]), lambda value: value["scores"]),
        (lambda document: make_dataclass("Scores", ["scores"])([1, 2]), lambda value: value.scores),
    ],
)
def test_a_change_to_a_shared_value_lasts_for_that_reading_and_reaches_no_other(compute, part):
    document = article()
    first, second = create(Spy, document).document, Reading(builder(Spy, {}), document, 0).model.document
    part(first.shared(compute))[0] = 0
    part(document.shared(compute))[0] = 0
    assert [part(each.shared(compute))[0] for each in (first, second, document)] == [0, 1, 1]


@pytest.mark.parametrize("make", [threading.Lock, LogisticRegression, lambda: read_only(np.zeros(2))])
@pytest.mark.parametrize("wrap", [lambda value: value, lambda value: {"part": value}])
def test_a_shared_object_that_is_no_plain_container_is_made_once_and_never_copied(make, wrap):
    document, made = article(), []

    def compute(document):
        made.append(make())
        return wrap(made[0])

    for _ in range(2):
        value = create(Spy, document).document.shared(compute)
        assert (value["part"] if isinstance(value, dict) else value) is made[0]
    assert len(made) == 1


def test_a_model_keeps_its_own_budget_seconds_and_history():
    @dataclass(frozen=True, slots=True)
    class Mine:
        document: Document
        seed: int
        budget: int = 3
        seconds: str = "mine"
        history: tuple = ()

        def show(self, i):
            return i < self.budget

        def observe(self, i, accepted):
            pass

    earlier = EarlierReading(article, (0,), (True,), (2.0,), {1: False}, "stop")
    under_way = Reading(builder(Mine, {"budget": 2}, {"w.npy": Path("/w.npy")}), article(), 0, 0.9, [earlier])
    assert list(under_way.answered([True] * 4, [1, 2, 3, 4])) == [0, 1]
    seen = under_way.model.document.reading
    assert (seen.budget, seen.seconds, seen.files) == (0.9, [1, 2, None, None], {"w.npy": Path("/w.npy")})
    assert seen.earlier[0].document.sentences == tuple(SENTENCES)
    assert (under_way.model.seconds, under_way.model.history) == ("mine", ())


def test_readings_share_the_article_and_nothing_of_each_other():
    document = article()
    first, second = (Reading(builder(Spy, {}), document, 0, budget).model.document for budget in (0.2, 0.7))
    assert first.similarity is second.similarity is document.similarity
    assert {first: 1}[second] == 1
    assert [each.reading.budget for each in (first, second, document)] == [0.2, 0.7, None]
    assert first.shared(lambda seen: seen.reading.budget) is None
