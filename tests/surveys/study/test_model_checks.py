import json

import pytest

import articles
from surveys.study.model_checks import examine_models
from tests.hare_core.documents import documented_code
from tests.support.commands import hare
from tests.support.people import read_rows

pytestmark = pytest.mark.slow

SOURCE = """import os, random, time
from hare_core import Model
class Mine(Model):
    def show(self, i):
        return {}
"""


def examined(study, decision, settings="", files=""):
    (study / "mine.py").write_text(SOURCE.format(decision), encoding="utf-8")
    (study / "study.toml").write_text(f'{settings}\n[[arms]]\nmodel = "mine.py:Mine"\n{files}', encoding="utf-8")
    return examine_models(study)


@pytest.mark.parametrize(
    ("decision", "note"),
    [("time.sleep(0.3) or i % 2 == 0", "the arm Mine is slow"), ("random.random() < 0.5", "global random numbers")],
)
def test_slowness_and_randomness_are_notes(sample_study, decision, note):
    problems, (found,) = examined(sample_study, decision, "decision_seconds = 60")
    assert problems == [] and note in found


@pytest.mark.parametrize(
    ("decision", "problem"),
    [
        ("time.sleep(10**6)", "gave no decision within 1 s"),
        ("os._exit(7)", "crashed: its process ended with status 7"),
        ("1 / 0", "mine.py, line 5: ZeroDivisionError"),
    ],
)
def test_a_model_that_hangs_crashes_or_raises_is_a_problem_on_its_line(sample_study, decision, problem):
    (found,), _ = examined(sample_study, decision, f"decision_seconds = {1 if 'sleep' in decision else 60}")
    assert "study.toml:3: arms.model: mine.py:Mine" in found and problem in found


def test_a_model_meets_only_the_studys_articles_with_its_budget_and_files(sample_study):
    known = {article.id: article.sentences for article in articles.load(sample_study)}
    (sample_study / "known.json").write_text(json.dumps(known), encoding="utf-8")
    decision = (
        "__import__('json').loads((r := self.document.reading).files['known.json'].read_bytes())[self.document.id][i]"
        " == self.document.sentences[i] and i % 2 < r.budget"
    )
    assert examined(sample_study, decision, "budget = 0.5\ndecision_seconds = 60", 'files = ["known.json"]')[0] == []


def test_the_model_in_the_docs_reads_the_text_and_is_loaded_once_a_worker(sample_study, tmp_path):
    log = tmp_path / "loads"
    counting = f"\nimport os\nopen({str(log)!r}, 'a').write(f'{{os.getpid()}} ')\n"
    (sample_study / "topic.py").write_text(documented_code()[1] + counting, encoding="utf-8")
    design = 'budget = 0.5\ndecision_seconds = 120\nmodel_workers = 1\narms = [{ model = "topic.py:OnTopic" }]'
    (sample_study / "study.toml").write_text(design, encoding="utf-8")
    hare("rehearse", "--volunteers", 2, "--seed", 1, HARE_STUDY=sample_study)
    loads = log.read_text().split()
    hare("export", tmp_path / "export", "--pilot", HARE_STUDY=sample_study)

    trials = read_rows(tmp_path / "export/trials.csv")
    assert len(trials) > len(loads) == len(set(loads))
    assert {trial["status"] for trial in trials} == {"complete"}
    states = [(int(row["position"]), row["state"]) for row in read_rows(tmp_path / "export/sentences.csv")]
    # A lead says what the title does.
    assert (0, "hidden") not in states and any(state == "hidden" for _, state in states)


def test_a_model_that_is_slow_to_build_is_taken_to_the_end_of_an_article(sample_study):
    decision = "self.document.sentences[i + 1] > ''\n    def __init__(self, document, seed):\n"
    decision += "        super().__init__(document, seed)\n        time.sleep(0.8)"
    (found,), _ = examined(sample_study, decision, "decision_seconds = 60")
    assert "IndexError" in found
