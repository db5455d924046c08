from types import SimpleNamespace

import pytest

from hare_core import MODELS, builder, check_model, model_from_source
from hare_core.checks import run_checks
from tests.hare_core.documents import made_up

TEMPLATE = """
import itertools, random
import numpy as np
from hare_core import Model

CALLS = itertools.count()

class Faulty(Model):
    everyones = []

    def __init__(self, document, seed):
        super().__init__(document, seed)
        self.rng, self.accepted, self.asked = np.random.default_rng(seed), [], 0
        {start}

    def show(self, i):
        self.asked += 1
        return {decision}

    def observe(self, i, accepted):
        self.everyones.append(accepted)
        self.accepted += [i] * accepted
"""


def faulty(decision, start=""):
    return model_from_source(TEMPLATE.format(decision=decision, start=start), "Faulty", "mine.py")


def findings(decision, start="", seconds=60):
    return run_checks(builder(faulty(decision, start), {}), [made_up(0), made_up(1, n=12)], [None], seconds)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_our_models_pass(name):
    assert check_model(name, {}) == []


@pytest.mark.parametrize("decision", ["self.chance(i) < 0.5", "self.rng.random() < 0.5", "self.asked % 3 == 1"])
def test_randomness_from_the_seed_and_state_that_show_changes_pass_without_a_note(decision):
    assert findings(decision) == []


@pytest.mark.parametrize(
    ("decision", "start", "message"),
    [
        ("all(self.everyones[-1:])", "self.everyones.clear()", "by another's answers"),
        ("None", "", "returned None from show(0)"),
        ("0.7", "", "returned 0.7"),
        ("i < 9 or self.accepted[-1] > 0", "", "mine.py, line 18: IndexError"),
        ("self.document.similarity[i, 2] > -2", "", "1 sentence"),
        ("i < 1 or self.document.reading.seconds[i - 1] > 0", "", "TypeError"),
        ("True", "document.embeddings[0] = 0", "read-only"),
        ("True", "raise SystemExit(3)", "SystemExit"),
    ],
)
def test_a_faulty_model_is_told_its_fault(decision, start, message):
    assert message in "\n".join(check_model(faulty(decision, start)))


@pytest.mark.parametrize(
    ("decision", "start", "message"),
    [
        ("random.random() < 0.9", "", "global random numbers"),
        ("np.random.rand() < 0.5", "", "global random numbers"),
        ("random.random() < 0.5", "random.seed(seed)", "global random numbers"),
        ("np.random.default_rng().random() < 0.5", "", "`replay` will not repeat it"),
        ("next(CALLS) % 7 > 0", "", "`replay` will not repeat it"),
        ("True", "", "never hid a sentence"),
        ("False", "", "never showed a sentence"),
    ],
)
def test_a_model_that_a_study_can_run_gets_a_note_and_no_fault(decision, start, message):
    (finding,) = findings(decision, start)
    assert message in finding.text and not finding.is_fault


def on_its_own_clock(monkeypatch, model):
    """The model appends to `clock` the seconds that each call is to take."""
    model.clock = []
    monkeypatch.setattr("hare_core.checks.time", SimpleNamespace(perf_counter=lambda: sum(model.clock)))
    return model


def test_a_slow_model_is_noted_and_left_alone_after_one_whole_reading(monkeypatch):
    model = on_its_own_clock(monkeypatch, faulty("not self.clock.append(0.06)"))
    (finding,) = run_checks(builder(model, {}), [made_up(0, n=25)], [None], seconds=0.1)
    assert "is slow" in finding.text and not finding.is_fault
    assert len(model.clock) == 4 * 3 + 25  # four short readings, and the whole one


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("self.document.lengths[i + 1] > 0", "IndexError"),
        ("i < 9 or self.accepted[-1] > 0", "all rejected"),
        ("len(self.everyones) == i", "by another's answers"),
        ("True", None),
    ],
)
def test_a_model_that_is_slow_to_build_is_checked_all_the_same(monkeypatch, decision, message):
    model = on_its_own_clock(monkeypatch, faulty(decision, "self.clock.append(5.1); self.everyones.clear()"))
    failures = check_model(model)
    assert message in failures[0] if message else failures == []


def test_a_model_can_be_checked_on_articles_of_its_own_width():
    model = faulty("self.document.embeddings[i] @ np.ones(64) > 0")
    assert check_model(model, documents=[made_up(0)]) == [] != check_model(model)


def test_a_wrong_parameter_is_a_failure_and_not_an_exception():
    assert "Did you mean 'n'" in check_model("hide_next", {"N": 1})[0]
