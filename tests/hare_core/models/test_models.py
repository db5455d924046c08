import subprocess
import sys

import numpy as np
import pytest

from hare_core import MODELS, SUMMARIZERS, Document, Model, create, parameters, reading
from hare_core.errors import InputError
from tests.hare_core.documents import made_up


def shown(name, document, accepts, seed=0, **given):
    return list(reading(create(name, document, seed, **given), accepts))


def test_the_defaults_are_the_papers_best():
    assert {name: parameters(name, {}) for name in MODELS} == {
        "control": {},
        "show_modulo": {"k": 2},
        "hide_next": {"n": 2},
        "hide_next_similar": {"threshold": 0.5},
        "hide_all_similar": {"threshold": 0.6},
        "gen_fixed": {"summarizer": "sum_basic", "fraction": 0.75},
        "gen_dynamic": {"summarizer": "sum_basic", "epsilon": 0.5},
        "lr": {"epsilon": 0.4},
        "lr_decreasing": {"beta": 1},
        "coverage_opt": {"beta": 4, "c": 5},
        "lookahead": {},
        "forecast": {},
    }


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("hide_nxt", {}, "Did you mean 'hide_next'"),
        ("lr", {"epsilom": 0.1}, "Did you mean 'epsilon'"),
        ("control", {"k": 1}, "It takes none"),
        ("lr", {"epsilon": 40}, "a number from 0 to 1, not 40"),
        ("lr", {"epsilon": "0.4"}, "a number from 0 to 1, not '0.4'"),
        ("show_modulo", {"k": 0}, "a whole number from 1 up"),
        ("show_modulo", {"k": 2.5}, "a whole number"),
        ("show_modulo", {"k": True}, "a whole number"),
        ("coverage_opt", {"beta": 0}, "above 0"),
        ("coverage_opt", {"c": float("nan")}, "a number, not nan"),
        ("gen_fixed", {"summarizer": ["lex"]}, ", ".join(SUMMARIZERS)),
    ],
)
def test_a_wrong_name_or_value_is_refused_with_what_is_allowed(name, given, message):
    with pytest.raises(InputError, match=message):
        parameters(name, given)


@pytest.mark.parametrize(("name", "share"), [("lr", 0.4), ("lr_decreasing", 0.5), ("gen_dynamic", 0.5)])
def test_a_reader_who_rejects_everything_still_sees_the_explored_share(name, share):
    document = Document(made_up(0, n=2000).embeddings, {"sum_basic": np.ones(2000)})
    first, second = (shown(name, document, [False] * 2000, seed) for seed in (1, 2**31))
    assert first != second
    assert len(first) / 2000 == pytest.approx(share, abs=0.04)


def test_lr_decreasing_explores_less_as_it_goes_and_never_at_the_end():
    runs = [shown("lr_decreasing", made_up(0, n=4), [False] * 4, seed, beta=2) for seed in range(1000)]
    assert np.bincount(np.concatenate(runs), minlength=4) / 1000 == pytest.approx([1, 1 / 4, 1 / 16, 0], abs=0.03)


def test_a_seed_draws_the_same_in_every_release():
    # Readings under way are rebuilt from their seed after an upgrade.
    assert Model(made_up(0), 2**31).chance(7) == pytest.approx(0.13883126)


@pytest.mark.parametrize("summarizer", SUMMARIZERS)
def test_gen_fixed_follows_the_summarizer_that_is_named(summarizer):
    document = made_up(1, n=10)
    best = sorted(np.argsort(document.rankings[summarizer])[-5:])
    assert shown("gen_fixed", document, [True] * 10, summarizer=summarizer, fraction=0.55) == best


def test_ties_go_to_the_earlier_sentence():
    document = Document(np.eye(4), {"sum_basic": [3, 3, 3, 3]})
    assert shown("gen_fixed", document, [True] * 4, fraction=0.5) == [0, 1]


@pytest.mark.slow
def test_with_concepts_given_no_model_imports_a_heavy_library():
    script = """
import sys, hare_core
assert not any(hare_core.check_model(name) for name in hare_core.MODELS)
print(sorted({"sklearn", "scipy", "pandas", "torch"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
