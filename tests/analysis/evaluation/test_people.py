"""What `replay` does with a file of people's labels, and what a model sees there, in an export and in `evaluate`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis.evaluation.candidates import candidate
from analysis.evaluation.corpus import Encoding
from analysis.evaluation.labelled import from_file, with_others
from analysis.evaluation.replay import Replayer
from hare_core import MODELS
from surveys.study.measures import TrialData, advantage

pytestmark = pytest.mark.slow

PEOPLE = ("Zoë", "=bob", "cy", "di")
SPY = """import json
from hare_core import Model
class Spy(Model):
    def show(self, i):
        return i % 3 != 1
    def observe(self, i, accepted):
        d, r = self.document, self.document.reading
        earlier = [[e.document.id, e.shown, e.accepts, e.seconds, {{**e.labels}}, e.ended_by] for e in r.earlier]
        seen = dict(id=d.id, title=d.title, text=d.sentences[i], budget=r.budget, seconds=r.seconds[i], earlier=earlier)
        seen |= dict(seed=self.seed, i=i, accepted=accepted, others=list(r.others), stated=r.answers)
        with open({log!r}, "a") as log:
            print(json.dumps(seen), file=log)
"""
MEMORISER = """import json
from hare_core import Model
class Memoriser(Model):
    def __init__(self, document, seed=0, needs=""):
        self.wanted, reading = [1] * len(document), document.reading
        for path in [reading.files[needs]] if needs else reading.files.values():
            for line in map(json.loads, path.read_text().splitlines()):
                for reader in line["readers"]:
                    if (tuple(line["sentences"]), reader["person"]) == (document.sentences, reading.person):
                        self.wanted = reader["labels"]
    def show(self, i):
        return bool(self.wanted[i])
"""
STATED = """
ratings = [
    { name = "keen", text = "Keen?", low = "no", high = "yes", when = "before" },
    { name = "liked", text = "Liked?", low = "no", high = "yes" },
]
choices = [{ name = "topic", text = "Topic?", options = ["1", "=sport"] }]
comments = [{ name = "query", text = "Looking for?", when = "before" }]
"""


def save(lines, sample, path="people.jsonl"):
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    by_text = {article.sentences: article.document().embeddings for article in sample}
    np.save(Path(path).with_suffix(".npy"), np.concatenate([by_text[tuple(line["sentences"])] for line in lines]))
    return Path(path)


@pytest.fixture
def lines(sample):
    rng = np.random.default_rng(0)

    def reader(name):
        return {"person": name, "labels": (rng.random(20) < 0.4).astype(int).tolist(), "seconds": list(range(1, 21))}

    texts = [{"id": a.id, "title": a.title, "sentences": a.sentences} for a in sample[:4]]
    return [text | {"readers": [reader(name) for name in PEOPLE]} for text in texts]


@pytest.fixture
def spy(sample_study, tmp_path):
    """Puts spy.py in the study, and gives what it has seen since it was last asked."""
    log = tmp_path / "seen.jsonl"
    (sample_study / "spy.py").write_text(SPY.format(log=str(log)), encoding="utf-8")

    def seen():
        rows = [json.loads(line) for line in log.read_text().splitlines()]
        log.unlink()
        return rows

    return seen


def test_a_file_is_replayed_to_its_budget_and_advantage_equals_a_hand_count(hare, lines, sample):
    hare("replay", "--from", save(lines, sample), "--budget", 0.5)
    assert Path("replay/replayed_trials.csv").read_bytes().startswith("\ufeffparticipant,trial,article,".encode())
    rows = pd.read_csv("replay/replayed_trials.csv")
    assert list(rows["model"].unique()) == [*MODELS, "oracle_hindsight"]
    assert list(rows["participant"].unique()) == ["Zoë", "'=bob", "cy", "di"]
    texts = {line["id"]: line for line in lines}
    for row in rows.itertuples():
        lengths = np.array(list(map(len, texts[row.article]["sentences"])))
        labels = texts[row.article]["readers"][PEOPLE.index(row.participant.lstrip("'"))]["labels"]
        wanted, shown = np.repeat(labels, lengths), [int(i) for i in row.shown.split()]
        assert lengths[shown[:-1]].sum() < lengths.sum() / 2
        read = max(lengths[shown].sum(), lengths.sum() / 2)
        from_the_top = np.interp(read, range(len(wanted) + 1), [0, *wanted.cumsum()])
        expected = ((lengths * labels)[shown].sum() - from_the_top) / wanted.sum()
        assert row.advantage_lower == row.advantage_upper == pytest.approx(expected, abs=1e-6)
        assert row.model != "oracle_hindsight" or all(labels[i] for i in shown)

    gaps = pd.read_csv("replay/differences.csv").set_index(["measure", "model", "baseline", "bound"])
    gap = gaps.loc["advantage", "forecast", "lr", "lower"]
    by_model = rows.groupby("model")["advantage_lower"].mean()
    assert gap["low"] < gap["difference"] < gap["high"]
    assert gap["difference"] == pytest.approx(by_model["forecast"] - by_model["lr"], abs=1e-5)


def test_a_paired_interval_is_narrow_where_two_models_nearly_agree(hare, lines, sample):
    hare("replay", "--from", save(lines, sample), "--budget", 0.9, "--model", "gen_fixed(fraction=0.8)")
    gap = pd.read_csv("replay/differences.csv").query("measure == 'coverage' and baseline == 'gen_fixed'")
    gap = gap[gap["model"].str.startswith("gen_fixed(")].iloc[0]
    alone = pd.read_csv("replay/replay.csv").query("measure == 'coverage' and model == 'gen_fixed'").iloc[0]
    assert 0 < gap["high"] - gap["low"] < alone["high"] - alone["low"]


def test_in_a_file_a_model_sees_the_text_budget_times_earlier_readings_and_others(
    hare, lines, sample, sample_study, spy
):
    typed = f"{sample_study / 'spy.py'}:Spy"
    hare("replay", "--from", save(lines, sample), "--budget", 0.4, "--earlier-readers", 2, "--model", typed)
    first, *_, last = spy()
    assert (first["title"], first["text"], first["budget"]) == (sample[0].title, sample[0].sentences[0], 0.4)
    assert (first["earlier"], first["others"], last["others"]) == ([], ["di", "cy"], ["cy", "=bob"])
    assert last["seconds"] == last["i"] + 1
    assert [(each[0], each[-1]) for each in last["earlier"]] == [(a.id, "budget") for a in sample[:3]]


@pytest.mark.parametrize("others", [0, 5])
def test_forecast_never_meets_a_label_of_its_reader_that_it_did_not_ask_for(lines, sample, others):
    """Not as another reader, in an earlier reading, or under another id of the same text."""
    lines.append(json.loads(json.dumps(lines[0])) | {"id": "again"})

    def offered():
        replayer = Replayer(candidate("forecast", {}).builder())
        trials = with_others(from_file(save(lines, sample), Encoding(), 0.5)[0], others)
        return [replayer.offer(trial) for trial in trials if trial.participant == "Zoë"]

    before = offered()
    for line, shown in zip(lines, before, strict=True):
        labels = line["readers"][0]["labels"]
        labels[:] = [label if i in shown else 1 - label for i, label in enumerate(labels)]
    assert offered() == before
    for line in lines:
        line["readers"][1]["labels"] = [1 - label for label in line["readers"][1]["labels"]]
    assert (offered() != before) == bool(others)


def test_personal_gain_equals_a_hand_count_and_is_printed_after_advantage(hare, lines, sample):
    printed = hare("replay", "--from", save(lines, sample), "--budget", 0.5, "--model", "hide_next(n=1)")
    assert printed.index("advantage:") < printed.index("hide_next(n=1)") < printed.index("control")
    assert printed.index("control") < printed.index("personal_gain:") and "coverage_gain" not in printed
    rows = pd.read_csv("replay/replayed_trials.csv")
    assert not rows.query("model in ('control', 'show_modulo', 'gen_fixed')")["personal_gain"].any()
    for line in lines:
        own = rows[(rows["model"] == "hide_next") & (rows["article"] == line["id"])]
        lengths, summaries = list(map(len, line["sentences"])), [list(map(int, each.split())) for each in own["shown"]]
        for k, reader in enumerate(line["readers"]):
            scores = [advantage(TrialData(lengths, shown, reader["labels"], "end", 0.5)) for shown in summaries]
            assert own["personal_gain"].iloc[k] == pytest.approx(scores.pop(k) - np.mean(scores), abs=1e-5)


def test_a_file_of_simulated_labels_is_marked(hare, lines, sample):
    for reader in lines[0]["readers"]:
        reader["simulated"] = True
    assert "SIMULATED DATA" in hare("replay", "--from", save(lines[:1], sample))
    assert set(pd.read_csv("replay/replayed_trials.csv")["data"]) == {"SIMULATED DATA"}


def test_the_results_do_not_depend_on_the_number_of_cores(hare, lines, sample, monkeypatch):
    many = [line | {"id": f"{line['id']}-{k}"} for k in range(4) for line in lines]
    for cores in (1, 2):
        monkeypatch.setattr("analysis.parallel.cpu_count", lambda cores=cores: cores)
        hare("replay", "--from", save(many, sample), "--budget", 0.5, "--out", f"on-{cores}")
    for table in ("replayed_trials.csv", "replay.csv", "differences.csv"):
        assert Path("on-1", table).read_bytes() == Path("on-2", table).read_bytes()


@pytest.fixture
def memoriser(sample_study, monkeypatch):
    """Returns a function that gives the study an arm which looks its reader's labels up in these files."""
    (sample_study / "memory.py").write_text(MEMORISER, encoding="utf-8")
    monkeypatch.setenv("HARE_STUDY", str(sample_study))

    def with_files(*files):
        arms = f'arms = [{{ name = "mine", model = "memory.py:Memoriser", files = {json.dumps(files)} }}]'
        (sample_study / "study.toml").write_text(arms, encoding="utf-8")

    return with_files


def replayed_readings(model):
    rows = pd.read_csv("replay/replayed_trials.csv").query("model == @model")
    return set(zip(rows["participant"], rows["article"], strict=True)), rows["advantage_lower"].abs().max()


@pytest.mark.parametrize("given_by", ["--learn-from", "the arm"])
def test_readings_whose_labels_a_model_was_given_are_left_out(hare, lines, sample, sample_study, memoriser, given_by):
    """One article is there under another id, and of another only one person's labels."""
    seen = [lines[0] | {"id": "renamed"}, lines[1] | {"readers": lines[1]["readers"][:1]}]
    path = save(seen, sample, sample_study / "seen.jsonl")
    memoriser(*["seen.jsonl"] * (given_by == "the arm"))
    option = [given_by, path] * (given_by == "--learn-from")
    assert "Left out 5 of 16 readings" in hare("replay", "--from", save(lines, sample), "--budget", 0.5, *option)
    readings, best_advantage = replayed_readings("mine")
    assert len(readings) == 11 and ("Zoë", lines[1]["id"]) not in readings
    assert best_advantage == 0 and replayed_readings("control")[0] == readings


def test_a_model_that_has_every_reading_is_left_out_and_the_others_are_replayed(
    hare, lines, sample, sample_study, memoriser
):
    path = save(lines, sample, sample_study / "all.jsonl")
    memoriser("all.jsonl")
    assert "mine is left out" in hare("replay", "--from", path, "--budget", 0.5)
    assert not replayed_readings("mine")[0] and len(replayed_readings("control")[0]) == 16
    assert "none is left to test on" in hare("replay", "--from", path, "--learn-from", path, status=1)
    assert "absent.jsonl" in hare("replay", "--from", path, "--learn-from", "absent.jsonl", status=1)


@pytest.fixture
def rehearsed(hare, sample_study, monkeypatch):
    """The study, after two simulated volunteers have labelled two articles each."""
    (sample_study / "study.toml").write_text('articles_per_person = 2\narms = [{ model = "control" }]')
    monkeypatch.setenv("HARE_STUDY", str(sample_study))
    hare("rehearse", "--volunteers", 2, "--seed", 1)
    return sample_study


@pytest.mark.parametrize("file", ["bare", "bare/sentences.csv", "bare/labels.jsonl"])
def test_labels_are_recognised_in_an_export_without_texts(hare, rehearsed, memoriser, file):
    hare("export", rehearsed / "bare", "--pilot", "--no-texts")
    assert "--no-texts" in hare("replay", "--pilot", "--learn-from", rehearsed / "bare", status=1)
    memoriser(file)
    assert "mine is left out: its files hold the labels of 4 readings" in hare("replay", "--pilot")


def test_an_erased_persons_labels_are_not_replayed_or_given_to_a_model(hare, rehearsed, lines, sample):
    hare("export", rehearsed / "old", "--pilot")
    gone, kept = pd.read_csv(rehearsed / "old/participants.csv")["participant"]
    hare("erase", gone)
    assert "Left out 2 of 4 readings, as this study has erased" in hare("replay", "--from", rehearsed / "old")
    assert {person for person, _ in replayed_readings("control")[0]} == {kept}

    (rehearsed / "mine.py").write_text(f"""import hare_core
class Mine(hare_core.Model):
    def show(self, i):
        text = (self.document.reading.files["old"] / "labels.jsonl").read_text()
        assert {kept!r} in text and {gone!r} not in text
        return True
""")
    hare("replay", "--from", save(lines, sample), "--model", "mine.py:Mine", "--learn-from", rehearsed / "old")
    (rehearsed / "study.toml").write_text('arms = [{ model = "mine.py:Mine", files = ["old"] }]')
    hare("replay", "--from", save(lines, sample))
    hare("evaluate", rehearsed, "--readers", 1)


def test_a_table_with_fewer_readings_than_were_replayed_says_why(hare, lines, sample):
    assert "n is below" not in hare("replay", "--from", save(lines, sample), "--budget", 0.5)
    lines[0]["readers"][0]["labels"] = [0] * 20
    assert "n is below 16" in hare("replay", "--from", save(lines, sample), "--budget", 0.5)


def test_a_typed_plugin_gets_its_arms_files_or_an_explanation(hare, lines, sample, sample_study, memoriser):
    save(lines[:1], sample, sample_study / "seen.jsonl")
    command = ["replay", "--from", save(lines[1:], sample), "--model", "memory.py:Memoriser(needs='seen.jsonl')"]
    memoriser()
    assert "If it needs `files`" in hare(*command, status=1)
    hare(*command, "--learn-from", sample_study / "seen.jsonl")
    memoriser("seen.jsonl")
    hare(*command)
    assert len(replayed_readings("Memoriser")[0]) == 12


def test_forecast_learns_from_other_articles_that_its_audience_wants_the_end(hare, sample):
    readers = [{"person": name, "labels": [i >= 12 for i in range(20)]} for name in PEOPLE]
    lines = [{"id": article.id, "sentences": article.sentences, "readers": readers} for article in sample]
    command = ["replay", "--from", save(lines[5:], sample), "--budget", 0.5]

    def mean_advantage(*more):
        hare(*command, *more)
        return pd.read_csv("replay/replayed_trials.csv").query("model == 'forecast'")["advantage_lower"].mean()

    assert mean_advantage("--learn-from", save(lines[:5], sample, "pilot.jsonl")) > mean_advantage() + 0.3


@pytest.mark.parametrize("labelling", ["unread", "all"])
def test_a_model_sees_in_replay_just_what_it_saw_in_the_study(hare, sample_study, spy, monkeypatch, labelling):
    design = f'budget = 0.5\nlabelling = "{labelling}"\npractice_article = "cup-final"\narticles_per_person = 3\n'
    design += 'decision_seconds = 60\narms = [{ model = "spy.py:Spy" }, { model = "forecast" }, { model = "lr" }, '
    design += '{ name = "sham", model = "forecast", sham = true }]'
    (sample_study / "study.toml").write_text(design + STATED, encoding="utf-8")
    monkeypatch.setenv("HARE_STUDY", str(sample_study))
    hare("rehearse", "--volunteers", 5, "--seed", 1)
    live = spy()
    assert "not given the typed answers to query" in hare("replay", "--pilot")
    spy()
    hare("export", "export", "--pilot", "--private")
    hare("replay", "--from", "export")
    again = spy()
    assert all(row["stated"].keys() >= {"keen", "topic"} for row in live)
    assert any(len(row["earlier"]) > 1 for row in live) and all(row in again for row in live)

    trials = pd.read_csv("export/trials.csv").query("model != 'practice'").set_index(["trial", "model"])
    assert set(trials["ended_by"]) >= {"budget", "stop"}
    own = pd.read_csv("replay/replayed_trials.csv").set_index(["trial", "model"]).loc[trials.index]
    for column in (f"{measure}_{bound}" for measure in ("advantage", "coverage") for bound in ("lower", "upper")):
        assert list(own[column]) == pytest.approx(list(trials[column[:-6]]), abs=1e-5, nan_ok=True)


def test_a_typed_answer_that_looks_like_a_missing_value_reaches_the_model(hare, sample_study, spy, monkeypatch):
    design = 'articles_per_person = 1\narms = [{ model = "spy.py:Spy" }]'
    (sample_study / "study.toml").write_text(design + STATED, encoding="utf-8")
    monkeypatch.setenv("HARE_STUDY", str(sample_study))
    hare("rehearse", "--volunteers", 3, "--seed", 1)
    hare("export", "export", "--pilot", "--private")
    pd.read_csv("export/comments.csv").assign(text="N/A").to_csv("export/comments.csv", index=False)
    spy()
    hare("replay", "--from", "export")
    assert "N/A" in {row["stated"].get("query") for row in spy()}


def test_in_evaluate_a_model_sees_the_same_kinds_of_thing(hare, sample_study, sample, spy):
    (sample_study / "study.toml").write_text('budget = 0.3\narms = [{ model = "spy.py:Spy" }]', encoding="utf-8")
    assert "Budget: 0.3." in hare("evaluate", sample_study, "--readers", 4)
    seen, by_id = spy(), {article.id: article for article in sample}
    for row in seen:
        article = by_id[row["id"]]
        assert (row["title"], row["text"], row["budget"]) == (article.title, article.sentences[row["i"]], 0.3)
        assert row["seconds"] > 0
        assert [each[0] for each in row["earlier"]] == list(by_id)[: sample.index(article)][
            sample.index(article) // 5 * 5 :
        ]
    assert max(row["i"] for row in seen) < 12
    assert pd.read_csv("evaluation/results.csv").set_index("model")["score_adv"]["control"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--from", "absent.jsonl"], "absent.jsonl"), (["--from", "labels.csv"], "nor a .jsonl file")],
)
def test_a_wrong_source_is_explained(hare, arguments, message):
    assert message in hare("replay", *arguments, status=1)


@pytest.mark.parametrize("budget", [0, 50, "nan"])
def test_a_budget_is_a_share(hare, budget):
    assert "0.5" in hare("replay", "--budget", budget, status=2)
