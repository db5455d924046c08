"""A rehearsed study with a budget, a quiz and an exit comment: the report against a count of the raw answers."""

import csv
from collections import defaultdict
from statistics import fmean

import pandas as pd
import pytest

from analysis import intervals
from analysis.report.page import write_report
from surveys.rehearsal import COMMENT

pytestmark = pytest.mark.slow


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def counted(sentences, quiz):
    """One trial's measures, from its rows of sentences.csv and quiz.csv alone."""
    read = [s for s in sentences if s["state"] == "read"]
    hidden = sum(s["state"] == "hidden" for s in sentences)
    wanted = [s for s in sentences if (s["accepted_later"] if s in read else s["accepted"]) == "1"]
    by_character = [s in wanted for s in sentences for _ in s["text"]]
    length, found = sum(len(s["text"]) for s in read), [s for s in read if s in wanted]
    ran_out = length < len(by_character) / 2 and all(s["state"] != "unreached" for s in sentences)
    whole, part = divmod(len(by_character) / 2 if ran_out else length, 1)
    from_the_top = sum(by_character[: int(whole)]) + (part and part * by_character[int(whole)])
    return {
        "coverage": len(found) / len(wanted) if wanted else None,
        "advantage": (sum(len(s["text"]) for s in found) - from_the_top) / sum(by_character) if wanted else None,
        "percent_read": 100 * len(read) / len(sentences),
        "percent_hidden": 100 * hidden / (hidden + len(read)),
        "reading_seconds": sum(float(s["seconds"]) for s in read),
        "quiz": fmean(q["answer"] == "b" for q in quiz) if quiz else None,
        "stopped": length < len(by_character) / 2 and not ran_out,
    }


@pytest.fixture(scope="module")
def report(full, tmp_path_factory):
    folder = write_report(full, tmp_path_factory.mktemp("report")).parent
    return lambda name: pd.read_csv(folder / f"{name}.csv").set_index("model") if name else folder


@pytest.fixture(scope="module")
def sentences(full_export):
    return rows(full_export / "sentences.csv")


@pytest.fixture(scope="module")
def trials(full_export, sentences):
    by_trial, quiz = defaultdict(list), rows(full_export / "quiz.csv")
    for sentence in sentences:
        by_trial[sentence["trial"]].append(sentence)
    return pd.DataFrame(own[0] | counted(own, [q for q in quiz if q["trial"] == key]) for key, own in by_trial.items())


@pytest.mark.parametrize(
    "measure", ["coverage", "advantage", "percent_read", "percent_hidden", "reading_seconds", "quiz"]
)
def test_each_mean_is_that_of_the_trials_counted_by_hand(measure, report, trials):
    found = report("summary").query("measure == @measure").sort_index()
    own = trials[["participant", "article", "model", measure]].replace({"model": {"show_all": "control"}})
    by_hand = intervals(own, measure, 0.95).replace({"model": {"control": "show_all"}}).set_index("model").sort_index()
    assert found["n"].to_dict() == trials.groupby("model")[measure].count().to_dict()
    pd.testing.assert_frame_equal(found[["mean", "low", "high"]], by_hand[["mean", "low", "high"]], atol=0.002)
    plain = trials.groupby("model")[measure].mean()
    assert ((found["low"] - 1e-9 <= plain) & (plain <= found["high"] + 1e-9)).all()


def test_stopping_and_hiding_are_counted_by_arm(report, trials, sentences):
    for arm, found in report("stopping").iterrows():
        states = [s["state"] for s in sentences if s["model"] == arm]
        assert (
            found[["readings", "stopped"]].tolist()
            == trials[trials["model"] == arm]["stopped"].agg(["size", "sum"]).tolist()
        )
        assert found[["hidden", "passed"]].tolist() == [states.count("hidden"), len(states) - states.count("unreached")]
    assert report("stopping")[["stopped", "ended_by_budget"]].sum().all()


def test_the_answers_heard_are_set_beside_the_later_labels(report, sentences):
    for arm in "swipe", "linger":
        pairs = [s["accepted"] + s["accepted_later"] for s in sentences if (s["model"], s["state"]) == (arm, "read")]
        shift, agreement = report("label_shift").loc[arm], report("agreement").loc[arm]
        assert shift[["sentences", "to_reject", "to_accept"]].tolist() == [
            len(pairs),
            pairs.count("10"),
            pairs.count("01"),
        ]
        heard, said = (fmean(pair[i] == "1" for pair in pairs) for i in (0, 1))
        agreed, chance = fmean(a == b for a, b in pairs), heard * said + (1 - heard) * (1 - said)
        assert shift[["accepted_reading", "accepted_later"]].tolist() == pytest.approx([heard, said])
        assert agreement[["agreed", "kappa"]].tolist() == pytest.approx([agreed, (agreed - chance) / (1 - chance)])
    assert report("agreement")["feedback"]["linger"] == "dwell" and agreed < 1


def test_the_page_names_the_design_and_holds_no_typed_text(report):
    page = (report("") / "report.html").read_text("utf-8")
    assert "budget of 50%" in page and "10 questions on 5 articles" in page and "“fluency”, “again” and “exit”" in page
    assert "95% interval" in page and "90% interval" not in page
    assert COMMENT not in page and "assume no shift" not in page
