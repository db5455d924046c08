import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from analysis.evaluation.candidates import candidate
from analysis.evaluation.simulation import Audience, simulate, summarize
from hare_core import MODELS, ORACLES, READERS

pytestmark = pytest.mark.slow
COLUMNS = ["model", "parameters", "score_sharp", "score_noisy", "score_adv", "se", "acceptance_rate"]


def results(folder="evaluation"):
    return pd.read_csv(Path(folder, "results.csv"))


def test_by_default_it_gives_table_1(hare, corpus):
    assert "Articles: 10. Simulated readers of each: 30" in hare("evaluate", corpus, "--readers", 30)
    assert list(results()) == COLUMNS
    table = results().set_index("model")
    assert list(table.index) == [*ORACLES, *(name for name in MODELS if name not in ("lookahead", "forecast"))]
    assert json.loads(table["parameters"]["coverage_opt"]) == {"beta": 4, "c": 5}
    control = table["score_noisy"]["control"]
    assert list(table["score_adv"]) == pytest.approx(list(table["score_noisy"] - control), abs=1e-5)
    assert table["score_adv"].idxmax() == "oracle_greedy"
    assert table["acceptance_rate"].idxmax() == "oracle_sorted"
    deaf = table.index[table["score_sharp"] == table["score_noisy"]]
    assert set(deaf) == {*ORACLES, "control", "show_modulo", "gen_fixed"}
    assert Path("evaluation/table_1.png").read_bytes().startswith(b"\x89PNG")


def test_the_grid_gives_the_papers_other_tables_and_changes_no_row_of_table_1(hare, corpus):
    hare("evaluate", corpus, "--readers", 1, "--out", "plain")
    assert "Table B.3: coverage_opt" in hare("evaluate", corpus, "--readers", 1, "--grid", "--jobs", 1)
    pd.testing.assert_frame_equal(results()[:13], results("plain"))
    assert len(results()) == len(results().drop_duplicates(["model", "parameters"])) == 98
    sizes = {"table_2": 11, "table_b1": 8, "table_b2": 27, "table_b3": 30, "figure_3": 18}
    tables = {name: pd.read_csv(f"evaluation/{name}.csv") for name in sizes}
    assert {name: len(table) for name, table in tables.items()} == sizes
    best = tables["table_b3"].query("beta == 4 and c == 5")["score_adv"].item()
    assert best == pytest.approx(results("plain")["score_adv"].iloc[-1], abs=1e-6)
    assert Path("evaluation/figure_3.pdf").is_file()


def test_a_seed_gives_the_same_numbers_in_one_process_or_several_with_a_plugin(hare, study_with_plugin):
    for out, seed, jobs in (("one", 7, 1), ("two", 7, 2), ("other", 8, 1)):
        hare("evaluate", study_with_plugin, "--readers", 2, "--seed", seed, "--jobs", jobs, "--out", out)
    assert results("one").equals(results("two"))
    assert not results("one").equals(results("other"))
    assert list(results("one")["model"][-2:]) == ["mine", "lookahead"]


def test_a_study_folder_and_the_same_articles_in_a_file_give_the_same_numbers(hare, corpus, sample_study):
    hare("evaluate", corpus, "--out", "file")
    hare("evaluate", sample_study, "--out", "study")
    pd.testing.assert_frame_equal(results("file"), results("study"))


def test_every_model_meets_the_same_readers(hare, corpus):
    hare("evaluate", corpus, "--model", "show_modulo(k=1)", "--model", "lr(epsilon = 1)")
    showing_all = results().set_index("model").loc[["show_modulo(k=1)", "lr(epsilon=1)"]]
    assert (showing_all[["score_adv", "se"]] == 0).all(axis=None)


def test_each_kind_of_reader_scores_differently(hare, corpus):
    for kind in READERS:
        hare("evaluate", corpus, "--reader", kind, "--readers", 2, "--out", kind)
    assert len({results(kind)["score_noisy"].sum() for kind in READERS}) == 4


def test_a_plugin_named_on_the_command_line_scores_as_in_an_arm(hare, corpus, study_with_plugin, monkeypatch):
    typed = f"{study_with_plugin / 'my_models.py'}:MyModel(threshold=0.6)"
    hare("evaluate", corpus, "--readers", 2, "--model", typed, "--out", "typed")
    monkeypatch.setenv("HARE_STUDY", str(study_with_plugin))
    hare("evaluate", corpus, "--readers", 2, "--out", "arm")
    own, arm = (results(out).set_index("model")["score_adv"] for out in ("typed", "arm"))
    assert own["MyModel"] == arm["mine"] != 0


def test_a_plugin_that_fails_is_named_with_its_line_and_the_article(hare, corpus):
    source = "from hare_core import Model\nclass Mine(Model):\n    def show(self, i):\n        return 1 / 0"
    Path("mine.py").write_text(source, encoding="utf-8")
    printed = hare("evaluate", corpus, "--model", "mine.py:Mine", status=1)
    assert f"Mine failed on {corpus}:1: {Path('mine.py').resolve()}, line 4: ZeroDivisionError" in printed


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--reader", "untide", "Did you mean 'untied'"),
        ("--model", "lookahed", "Did you mean 'lookahead'"),
        ("--model", "lr epsilon 3", "Cannot read --model"),
        ("--model", "mine.py", "my_models.py:MyModel"),
        ("--model", "lr(epsilon=3)", "from 0 to 1"),
        ("--model", "absent.py:Mine", "no file absent.py"),
    ],
)
def test_a_wrong_option_is_explained(hare, corpus, option, value, message):
    assert message in hare("evaluate", corpus, option, value, status=1)


@pytest.mark.parametrize("count", [1, 10])
def test_the_standard_error_is_the_spread_over_new_articles_and_readers(sample, count):
    entries, models = sample, [candidate("show_modulo", {})]
    rng, runs = np.random.default_rng(0), []
    for seed in range(60):
        drawn = [entries[i] for i in rng.integers(count, size=count)]
        runs.append(summarize(models, list(simulate(drawn, models, Audience(20, seed), jobs=1))))
    runs = pd.concat(runs)
    assert runs["se"].mean() == pytest.approx(runs["score_adv"].std(), rel=0.25)


@pytest.mark.filterwarnings("error")
def test_a_model_that_shows_nothing_scores_zero_and_has_no_acceptance_rate(sample):
    models = [candidate("gen_fixed", {"fraction": 0})]
    table = summarize(models, list(simulate(sample[:1], models, Audience(1))))
    assert table["score_noisy"].item() == 0
    assert table[["acceptance_rate", "se"]].isna().all(axis=None)


def test_each_articles_scores_add_up_to_the_results_and_give_scipys_paired_interval(hare, sample_study, sample):
    hare("evaluate", sample_study, "--readers", 3)
    scores = pd.read_csv("evaluation/per_article.csv").pivot(index="article", columns="model", values="score_adv")
    assert list(scores.index) == [article.id for article in sample]
    assert scores.mean().to_dict() == pytest.approx(results().set_index("model")["score_adv"].to_dict(), abs=1e-5)
    gaps = pd.read_csv("evaluation/differences.csv").set_index(["model", "baseline"])
    expected = ttest_rel(scores["lr"], scores["hide_next"]).confidence_interval(0.9)
    assert len(gaps) == 13 * 12 / 2
    assert list(gaps.loc[("lr", "hide_next"), ["low", "high"]]) == pytest.approx(list(expected), abs=1e-4)


def test_a_file_of_the_users_is_never_replaced(hare, corpus):
    Path("evaluation").mkdir()
    Path("evaluation/results.csv").write_text("mine", encoding="utf-8")
    assert "Simulating" not in hare("evaluate", corpus, status=1)
    assert Path("evaluation/results.csv").read_text("utf-8") == "mine"
