import csv
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import articles
from analysis.evaluation.corpus import Encoding, read_corpus
from hare_core.errors import InputError


def test_a_short_article_is_left_out_and_its_embeddings_are_passed_over(corpus, sample, tmp_path):
    corpus.write_text('{"sentences": ["One.", "Two."]}\n' + corpus.read_text("utf-8"), encoding="utf-8")
    beside = corpus.with_suffix(".npy")
    np.save(beside, np.vstack([np.ones((2, 768)), np.load(beside)]).astype(np.float16))
    found = read_corpus(corpus, Encoding(tmp_path / "cache"))
    assert (len(found.entries), found.too_short, found.unencoded) == (10, 1, [])
    expected = articles.unpack(sample[-1].features).embeddings
    assert found.entries[-1].document().embeddings == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: np.save(path, np.load(path)[1:]), r"has \d+ rows, and the corpus has \d+ sentences"),
        (lambda path: np.save(path, np.load(path)[:, 0]), "not a whole matrix"),
        (lambda path: np.save(path, np.array([{}], dtype=object)), "not a whole matrix"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "not a whole matrix"),
        (lambda path: path.write_bytes(b""), "not a whole matrix"),
        (lambda path: np.save(path, np.load(path) * np.nan), "corpus.jsonl:1 hold NaN"),
    ],
)
def test_embeddings_that_do_not_fit_are_refused(corpus, tmp_path, damage, message):
    damage(corpus.with_suffix(".npy"))
    with pytest.raises(InputError, match=message):
        read_corpus(corpus, Encoding(tmp_path / "cache")).entries[0].document()


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": "Too short. By far."}, "no article has the 10 sentences"),
        ({"url": "http://127.0.0.1/story"}, "only a link"),
        ({"sentences": ["Again."] * 2001}, "limit of 2,000 sentences"),
    ],
)
def test_a_corpus_that_cannot_be_used_says_why(tmp_path, record, message):
    (path := tmp_path / "corpus.jsonl").write_text(json.dumps(record), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_corpus(path, Encoding(tmp_path / "cache"))


@pytest.mark.slow
def test_text_is_encoded_once_and_an_interrupted_run_resumes(hare, sample, tmp_path):
    texts = ["\n".join(article.sentences[:11]) for article in sample[:2]]
    table, lines, cache = tmp_path / "a.csv", tmp_path / "b.jsonl", tmp_path / "cache"
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "article"], *enumerate(texts)])
    lines.write_text("\n".join(json.dumps({"text": text}) for text in texts), encoding="utf-8")

    assert "to encode: 2." in hare("evaluate", table, "--cache", cache, "--out", tmp_path / "first")
    first, second = read_corpus(table, Encoding(cache)).entries
    assert first.embeddings()[0] == pytest.approx(articles.unpack(sample[0].features).embeddings[0], abs=1e-2)
    second.file.write_bytes(second.file.read_bytes()[:999])
    assert "to encode: 1." in hare("evaluate", lines, "--cache", cache, "--out", tmp_path / "again")
    assert (tmp_path / "first/results.csv").read_bytes() == (tmp_path / "again/results.csv").read_bytes()
    assert read_corpus(table, Encoding(cache)).unencoded == []
    assert len(read_corpus(table, Encoding(cache, "another")).unencoded) == 2


@settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([".jsonl", ".npy"]), st.integers(0, 160), st.binary(max_size=3), st.integers(0, 3))
@example(".npy", 10, b"", 1)
def test_any_damage_gives_an_article_or_a_message(tmp_path, suffix, place, junk, lost):
    (path := tmp_path / "a.jsonl").write_text(json.dumps({"sentences": [f"Line {i}." for i in range(12)]}))
    np.save(path.with_suffix(".npy"), np.arange(24.0).reshape(12, 2))
    whole = (damaged := path.with_suffix(suffix)).read_bytes()
    damaged.write_bytes(whole[:place] + junk + whole[place + lost :])
    try:
        (entry,) = read_corpus(path, Encoding(tmp_path)).entries
        assert len(entry.embeddings()) == len(entry.sentences)
    except InputError as error:
        assert "a." in str(error)
