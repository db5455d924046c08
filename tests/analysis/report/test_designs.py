"""The report describes each design truly, and leaves out what the study never used."""

import pandas as pd
import pytest

from analysis import Results, accounting, breakdowns, prose, read_export
from analysis.report.sections import sections
from tests.analysis.conftest import rehearsed

ARMS = 'articles_per_person = 2\narms = [{name = "control"}, {name = "hide_next"}]\n'


def analysed(folder, toml, volunteers=8):
    return Results(read_export(rehearsed(folder, (volunteers, toml), articles=4)))


def test_between_subjects(tmp_path):
    methods = prose.methods(analysed(tmp_path, ARMS + 'assignment = "between"'))
    assert "Each person was assigned at random to one of 2 arms" in methods and "kept it for all their" in methods
    assert "Each trial paired" not in methods


def test_people_whose_arm_was_removed_are_not_said_to_have_kept_it(tmp_path, altered):
    before = ARMS + 'assignment = "between"'
    folder = rehearsed(tmp_path, (4, before), (4, before.replace("hide_next", "lr")), articles=4)

    def move_one_person(trials):
        moved, later = trials.query("model == 'hide_next'").index[-1], trials.query("model == 'lr'").iloc[0]
        trials.loc[moved, ["model", "study_version"]] = later[["model", "study_version"]]

    methods = prose.methods(Results(altered(folder, lambda study: study.update(pilot=False), trials=move_one_person)))
    assert "1 participant read in more than one arm" in methods and "for all their articles" not in methods


def test_a_last_title_is_no_choice_and_a_typed_question_is_described(tmp_path):
    comments = '{name = "wish", text = "What for?", when = "before"}, {name = "bye", text = "?"}'
    results = analysed(tmp_path, f"choose_from = 3\ncomments = [{comments}]", 2)
    methods = prose.methods(results)
    assert "In 2 trials only one title was left" in methods and breakdowns.offers(results)["chosen"].sum() == 6
    assert "“What for?” (wish, answered by typing or skipped). None of the study's models uses" in methods
    codebook = (results.export.folder / "codebook.md").read_text("utf-8")
    assert "`wish`: What for? Asked after each article's title" in codebook and "`bye`: ? Asked once" in codebook


def test_only_a_plug_in_that_is_no_sham_is_said_to_have_had_the_answers(tmp_path):
    toml = (
        'arms = [{name = "lr"}, {name = "mine", model = "mine.py:Mine"},'
        '{name = "twin", model = "mine.py:Mine", sham = true}]\n'
        'comments = [{name = "wish", text = "What for?", when = "before"}]'
    )
    source = "from hare_core import Model\n\n\nclass Mine(Model):\n    def show(self, i):\n        return True\n"
    results = Results(read_export(rehearsed(tmp_path, (1, toml), articles=2, files={"mine.py": source})))
    assert "These answers were available to the model under “mine”." in prose.methods(results)


def test_chosen_articles_and_a_question_before_reading(tmp_path):
    question = '{name = "interest", text = "Interested?", low = "no", high = "yes", when = "before"}'
    results = analysed(tmp_path, f"{ARMS}choose_from = 3\nratings = [{question}]")
    methods, offers = prose.methods(results), breakdowns.offers(results)
    assert "picked each article from up to 3 titles" in methods and "readers choose their articles" in methods
    assert "before its first sentence, readers were asked “Interested?” (interest)" in methods
    assert "They then rated" not in methods and "interest" not in set(results.summary["measure"])
    assert offers[["offered", "chosen"]].sum().tolist() == [3 * 16, 16]
    assert (offers["chosen"] == offers["under_control"] + offers["under_hide_next"]).all()
    (groups,) = breakdowns.choices(results)
    by_answer = groups.summary.query("measure == 'percent_read' and n > 0").set_index("model")["n"]
    assert by_answer.to_dict() == results.trials["interest"].astype(int).astype(str).value_counts().to_dict()


def test_without_labels_nothing_that_needs_them_is_shown_or_described(unlabelled_export):
    results = Results(read_export(unlabelled_export))
    names = {name for section in sections(results) for name in (*section.figures, *(t.name for t in section.tables))}
    assert not names & {"missed", "labelling", "coverage_bounds", "coverage_against_reading", "agreement", "ratings"}
    assert not set(results.summary["measure"]) & {"coverage", "coverage_gain", "advantage", "personal_gain"}
    methods = prose.methods(results)
    assert "labelled nothing" in methods and "The primary measure, reading seconds" in methods
    assert "advantage" not in methods.lower() and "coverage " not in methods.lower()
    assert "cannot measure advantage" in prose.verdict(results)
    assert "No trials, so no estimate: “hide_next” (acceptance_rate)." in prose.notes(results)


@pytest.mark.parametrize("baseline", ["", 'baseline = "hide_next"'])
def test_a_lone_arm_is_tested_against_zero_even_as_its_own_baseline(baseline, tmp_path):
    toml = f'arms = [{{model = "hide_next"}}]\n[analysis]\nprimary_measure = "advantage"\n{baseline}'
    results = analysed(tmp_path, toml, 4)
    assert results.differences.query("role == 'primary'")["p"].notna().tolist() == [True]
    methods = prose.methods(results)
    assert "drawn at random and shown by “hide_next” (n = 2)." in methods
    assert "advantage and personal gain of “hide_next” were compared with 0" in methods
    assert not any(phrase in methods for phrase in ("Bonferroni", "balanced", "a control's", "with “hide_next”"))


def test_percent_hidden_is_the_same_in_the_figure_and_the_table(sample):
    in_figure = sample.summary.query("measure == 'percent_hidden'")["mean"]
    assert accounting.stopping(sample)["percent_hidden"].tolist() == in_figure.tolist()


def test_measured_coverage_lies_within_its_bounds_when_the_worst_trials_are_unfinished(sample_export, altered):
    def abandon_the_worst(trials):
        trials.loc[pd.to_numeric(trials["coverage"]) < 0.4, ["status", "coverage"]] = "labelling", ""

    bounds = accounting.coverage_bounds(Results(altered(sample_export, trials=abandon_the_worst)))
    assert (bounds["coverage_worst"] < bounds["coverage_measured"]).all()
    assert (bounds["coverage_measured"] <= bounds["coverage_best"]).all()
