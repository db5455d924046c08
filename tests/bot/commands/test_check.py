import pytest

from tests.support.commands import hare

pytestmark = pytest.mark.slow


def test_check_reports_settings_study_texts_and_models_at_once(sample_study):
    (sample_study / "mine.py").write_text(
        "import random\nfrom hare_core import Model\n"
        "class Mine(Model):\n    def show(self, i):\n        return random.random()\n"
    )
    (sample_study / "study.toml").write_text('opne = true\n[[arms]]\nmodel = "mine.py:Mine"')
    with (sample_study / "texts" / "cup-final.txt").open("a", encoding="utf-8") as text:
        text.write("One more sentence.\n")
    printed = hare("check", status=1, HARE_STUDY=sample_study, HARE_DEBOUNCE="soon")
    assert "still the placeholder" in printed
    for problem in ("HARE_DEBOUNCE", "study.toml:1: opne", "study.toml:3: arms.model: mine.py:Mine", "cup-final.txt"):
        assert problem in printed


def test_a_model_that_cannot_learn_is_noted_and_one_that_raises_gives_no_traceback(sample_study):
    source = "from hare_core import Model\nclass Mine(Model):\n    def show(self, i):\n        return {}\n"
    (sample_study / "study.toml").write_text('arms = [{ model = "mine.py:Mine" }]')
    (sample_study / "mine.py").write_text(source.format("True"))
    assert "Mine never hid a sentence" in hare("check", HARE_STUDY=sample_study)
    (sample_study / "mine.py").write_text(source.format("self.misspelt"))
    assert "mine.py, line 4: AttributeError" in hare("rehearse", "--volunteers", 1, status=1, HARE_STUDY=sample_study)


def test_the_summary_shows_who_meets_which_arm_what_they_choose_and_what_they_are_asked(sample_study):
    (sample_study / "study.toml").write_text("""
        assignment = "between"
        choose_from = 3
        labelling = "none"
        arms = [{ model = "lr" }, { name = "coins", model = "lr", sham = true }]
        comments = [{ name = "hope", text = "What do you hope to learn?", when = "before" }]
        analysis.primary_measure = "percent_read"
    """)
    printed = hare("check", HARE_STUDY=sample_study)
    for line in (
        "between (each person keeps one arm)",
        "chooses each article from 3 titles",
        "Before each article: hope",
        "Sentences labelled afterwards: none",
        "answer, sham",
    ):
        assert line in printed
