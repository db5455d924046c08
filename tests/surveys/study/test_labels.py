import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import articles
from hare_core import Document, Reading
from hare_core.errors import InputError
from surveys.study.columns import TRIAL_DESIGN, TRIAL_DETAIL
from surveys.study.labels import KnownLabels, read_export_labels, read_labels_file
from surveys.study.model_checks import examine_models
from surveys.study.plugins import pin
from surveys.study.version import load_study

LINE = {"id": "a", "sentences": ["One.", "Two.", "One."], "readers": [{"person": "ann", "labels": [0, 1, 1]}]}


def saved(*lines, path="labels.jsonl"):
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return Path(path)


def with_reader(**changes):
    return LINE | {"readers": [LINE["readers"][0] | changes]}


@pytest.mark.parametrize("labels", [[False, True, True], [0.0, 1.0, 1.0], ["0", "1", "1"]])
def test_labels_ids_and_titles_as_other_programs_write_them(labels):
    (article,) = read_labels_file(saved(with_reader(person=7, labels=labels, seconds=None) | {"id": 1, "title": None}))
    assert (article.id, article.readers[0].person, article.readers[0].labels) == ("1", "7", (False, True, True))


def test_a_missing_time_may_be_null_or_nan():
    (article,) = read_labels_file(saved(with_reader(seconds=[1, None, float("nan")])))
    assert article.readers[0].seconds == (1, None, None)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([with_reader(labels=[0, 1])], "labels.jsonl:1: ann has 2 labels for 3 sentences"),
        ([with_reader(seconds=[1])], "ann has 1 seconds"),
        ([with_reader(labels=[0, 2, 1])], r"readers\[0\].labels\[1\]"),
        ([with_reader(labels=[0, None, 1])], r"readers\[0\].labels\[1\]"),
        ([with_reader(seconds=[1, -1, 1])], r"seconds\[1\]"),
        ([LINE | {"readers": LINE["readers"] * 2}], "ann is among the readers twice"),
        ([LINE, LINE], "labels.jsonl:2: the id 'a' is there twice"),
        ([{"id": "a", "text": "One. Two."}], "sentences: Field required"),
        ([LINE | {"readers": []}], "nobody's labels"),
        ([LINE, {"id": "b", "sentences": ["One."], "reader": []}], "labels.jsonl:2: readers: Field required"),
        ([], "nobody's labels"),
    ],
)
def test_a_file_that_cannot_be_used_says_where_and_why(lines, message):
    with pytest.raises(InputError, match=message):
        read_labels_file(saved(*lines))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["person", "labels"]), inner),
    max_leaves=6,
)


@settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    st.sampled_from([*LINE, "title", "person", "labels", "seconds"]), JSON, st.integers(0, 300), st.binary(max_size=2)
)
def test_any_damage_gives_whole_labels_or_a_message(key, value, place, junk):
    path = saved(LINE | {key: value} if key in (*LINE, "title") else with_reader(**{key: value}))
    path.write_bytes(path.read_bytes()[:place] + junk + path.read_bytes()[place:])
    try:
        found = read_labels_file(path)
    except InputError as error:
        assert "labels.jsonl" in str(error)
    else:
        assert all(len(reader.labels) == len(article.sentences) for article in found for reader in article.readers)


def test_labels_follow_their_sentences_through_an_edit_and_a_new_id():
    known = KnownLabels([saved(LINE)])
    edited = Document(np.eye(4), sentences=["New.", "One.", "Two. ", "One."], id="b")
    assert known.of(edited) == {"ann": {1: False, 2: True, 3: True}}
    assert known.of(Document(np.eye(3), sentences=["One.", "Six.", "Ten."], id="a")) == {}


def test_of_one_text_under_two_ids_only_its_own_counts():
    known = KnownLabels([saved(LINE, with_reader(person="bob") | {"id": "b"})])
    assert [list(known.of(Document(np.eye(3), sentences=LINE["sentences"], id=id))) for id in "abc"] == [
        ["ann"],
        ["bob"],
        ["ann", "bob"],
    ]


def test_an_arm_of_forecast_gets_the_labels_in_its_files_less_its_own_readers(sample_study):
    article = articles.load(sample_study)[0]
    readers = [{"person": name, "labels": [i >= 15 for i in range(20)]} for name in ("ann", "bob")]
    saved({"id": "x", "sentences": article.sentences, "readers": readers}, path=sample_study / "pilot.jsonl")
    (sample_study / "study.toml").write_text('arms = [{ model = "forecast", files = ["pilot.jsonl"] }]')
    study = load_study(sample_study)
    build = pin(study.design.arms[0], study.plugins, sample_study).builder()
    assert list(Reading(build, article.document(), 0, person="ann").model.document.reading.others) == ["bob"]

    saved(with_reader(labels=[1]), path=sample_study / "pilot.jsonl")
    with pytest.raises(InputError, match=r"study.toml:1: arms.files: .*ann has 1 labels"):
        load_study(sample_study)


@pytest.mark.slow
def test_check_notes_labels_of_other_articles(sample_study):
    saved(LINE, path=sample_study / "pilot.jsonl")
    (sample_study / "study.toml").write_text('arms = [{ model = "forecast", files = ["pilot.jsonl"] }]')
    assert "nobody's labels of this study's articles" in "".join(examine_models(sample_study)[1])


@pytest.fixture
def export(tmp_path):
    design = {"arms": [{"model": "control"}], "ratings": []}
    study = {
        "title": "A study",
        "pilot": False,
        "design": design,
        "versions": {"once": design, "twice": design | {"labelling": "all"}},
        "articles": {"v": {"id": "a", "title": "", "sentences": ["One.", "Two."]}},
        "current_articles": ["a"],
    }
    (tmp_path / "study.json").write_text(json.dumps(study))

    alike = {name: 1 for name, column in (TRIAL_DESIGN | TRIAL_DETAIL).items() if column.never_empty and column.scale}
    alike |= {
        "article": "a",
        "article_version": "v",
        "model": "control",
        "algorithm": "control",
        "ended_by": "end",
        "n_sentences": 2,
    }
    trials = [
        ["trial", "participant", "study_version", "status", "excluded", "simulated", *alike],
        ["1", "counts", "once", "complete", "", "0", *alike.values()],
        ["2", "relabelled", "twice", "complete", "FALSE", "0", *alike.values()],
        ["3", "excluded", "once", "complete", "too fast", "0", *alike.values()],
        ["4", "unfinished", "once", "labelling", "", "0", *alike.values()],
        ["5", "simulated", "once", "complete", "", "1", *alike.values()],
    ]
    sentences = [["trial", "position", "state", "accepted", "seconds", "accepted_later"]]
    sentences += [[trial, i, "read", 1 - i, "", "0" * (trial == 2)] for trial in range(1, 6) for i in (0, 1)]

    def write(delimiter=",", rows=slice(None), empty=""):
        for name, table in (("trials.csv", [trials[0], *trials[1:][rows]]), ("sentences.csv", sentences)):
            with (tmp_path / name).open("w", newline="", encoding="utf-8-sig") as file:
                csv.writer(file, delimiter=delimiter).writerows(
                    [empty if cell == "" else cell for cell in row] for row in table
                )
        return {
            reader.person: reader.labels for each in read_export_labels(tmp_path).values() for reader in each.readers
        }

    return write


@pytest.mark.parametrize("delimiter", ",;\t")
def test_an_export_gives_the_labels_that_its_measures_use_of_the_real_trials_that_count(export, delimiter):
    assert export(delimiter) == {"counts": (True, False), "relabelled": (False, False)}


def test_rs_na_is_an_empty_cell_and_not_an_accept(export):
    assert export(empty="NA") == {"counts": (True, False), "relabelled": (False, False)}


def test_a_rehearsals_labels_count_only_where_there_are_no_others(export):
    assert list(export(rows=slice(2, None))) == ["simulated"]


def test_a_labels_file_takes_its_embeddings_from_the_array_beside_it_which_counts_in_the_version(sample_study):
    path, n = saved(LINE, path=sample_study / "pilot.jsonl"), len(LINE["sentences"])
    (sample_study / "study.toml").write_text('arms = [{ model = "forecast", files = ["pilot.jsonl"] }]')
    without = load_study(sample_study).version
    assert [document.embeddings.tolist() for document, _ in KnownLabels([path]).documents()] == [[[0]] * n]

    np.save(sample_study / "pilot.npy", np.eye(n))
    assert [document.embeddings.tolist() for document, _ in KnownLabels([path]).documents()] == [np.eye(n).tolist()]
    assert load_study(sample_study).version != without
    np.save(sample_study / "pilot.npy", np.eye(n + 1))
    with pytest.raises(InputError, match=rf"arms.files: .*pilot.npy: needs a row for each of the {n} sentences"):
        load_study(sample_study)
