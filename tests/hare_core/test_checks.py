import pytest

from hare_core import MODELS, check_model, checks, model_from_source

TEMPLATE = """
import itertools, random, time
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


def failures(decision, start=""):
    source = TEMPLATE.format(decision=decision, start=start)
    return check_model(model_from_source(source, "Faulty", "mine.py"), {})


@pytest.mark.parametrize("name", MODELS)
def test_our_models_pass(name):
    assert check_model(name, {}) == []


@pytest.mark.parametrize("decision", ["self.chance(i) < 0.5", "np.random.default_rng([self.seed, i]).random() < 0.5"])
def test_randomness_from_the_seed_and_the_position_passes(decision):
    assert failures(decision) == []


@pytest.mark.parametrize(
    ("decision", "start", "message"),
    [
        ("random.random() < 0.99999", "", "global random numbers"),
        ("np.random.rand() < 0.5", "", "global random numbers"),
        ("random.random() < 0.5", "random.seed(seed)", "global random numbers"),
        ("np.random.default_rng().random() < 0.5", "", "a second time"),
        ("next(CALLS) % 7 > 0", "", "a second time"),
        ("self.rng.random() < 0.5", "", "how often it is asked"),
        ("self.asked % 2 == 1", "", "how often it is asked"),
        ("all(self.everyones[-1:])", "self.everyones.clear()", "who else reads"),
        ("None", "", "returned None from show(0)"),
        ("0.7", "", "returned 0.7"),
        ("i < 9 or self.accepted[-1] > 0", "", "all rejected: mine.py, line 18: IndexError"),
        ("self.document.similarity[i, 2] > -2", "", "1 sentence"),
        ("True", "document.embeddings[0] = 0", "read-only"),
        ("True", "raise SystemExit(3)", "SystemExit"),
    ],
)
def test_a_faulty_model_is_told_its_fault(decision, start, message):
    assert message in "\n".join(failures(decision, start))


def test_a_slow_model_is_told_so_once(monkeypatch):
    monkeypatch.setattr(checks, "SECONDS_PER_SENTENCE", 0.001)
    (failure,) = failures("not time.sleep(0.02)")
    assert "too slow" in failure


def test_a_wrong_parameter_is_a_failure_and_not_an_exception():
    assert "Did you mean 'n'" in check_model("hide_next", {"N": 1})[0]
