import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import articles
from articles.folder import SAMPLE
from articles.prepare.encoder import encode
from articles.prepare.ranking import rank
from hare_core.errors import InputError


@pytest.fixture
def study(tmp_path):
    articles.copy_sample(tmp_path)
    return tmp_path


def edit(study, name, old, new):
    path = study / "texts" / f"{name}.txt"
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def problems(study, *settings):
    with pytest.raises(InputError) as error:
        articles.load(study, *settings)
    return error.value.problems


def test_the_sample_is_ten_labelled_articles_with_no_sentence_in_common(study):
    sample = articles.load(study)
    sentences = [sentence for article in sample for sentence in article.sentences]
    assert (len(sample), len(sentences), len(set(sentences))) == (10, 200, 200)
    assert all("written by a language model" in path.read_text("utf-8") for path in study.glob("texts/*"))
    assert all(map(articles.is_sample, sample))


def test_an_article_that_only_shares_an_id_with_the_sample_is_not_of_it():
    assert not articles.is_sample(replace(articles.load(SAMPLE)[0], sentences=("Mine.",)))


@pytest.mark.slow
def test_the_samples_features_are_what_the_encoder_and_the_rankers_give():
    sample = articles.load(SAMPLE)
    documents = [articles.unpack(article.features) for article in sample]
    fresh = encode([article.sentences[-1] for article in sample])
    np.testing.assert_allclose(fresh, [document.embeddings[-1] for document in documents], atol=1e-3)
    assert np.linalg.norm(fresh, axis=1).min() > 5
    for article, document in zip(sample, documents, strict=True):
        for name, scores in rank(article.sentences).items():
            np.testing.assert_allclose(document.rankings[name], scores, atol=1e-6)


@pytest.mark.slow
def test_loading_needs_nothing_from_the_extra():
    script = (
        "import sys, articles, articles.folder as f; articles.unpack(articles.load(f.SAMPLE)[0].features).concepts;"
        "assert not {'torch', 'sklearn', 'sumy', 'sentencex', 'trafilatura'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_folder_with_no_texts_has_no_articles(tmp_path):
    assert articles.load(tmp_path) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_saving_again_on_windows_makes_nothing_stale(study, encoding):
    for path in study.glob("texts/*"):
        text = path.read_text("utf-8").replace("# title", "# Title").replace("\n", " \r\n\r\n")
        path.write_bytes(f"\r\n{text}# A note to myself".encode(encoding))
    (study / "texts" / "._cup-final.txt").write_bytes(b"\0\5")
    assert articles.load(study) == articles.load(SAMPLE)


def test_a_renamed_and_retitled_article_keeps_its_id_and_features(study):
    edit(study, "cup-final", "Goalkeeper's late", "Late")
    (study / "texts" / "cup-final.txt").rename(study / "texts" / "Football.TXT")
    assert {a.id: a.name for a in articles.load(study)}["cup-final"] == "Football"


def test_every_problem_is_told_at_once_with_its_place(study):
    edit(study, "bicycle-factory", "# title", "# titel")
    edit(study, "comet-probe", "id: comet-probe", "id: Comet Probe")
    edit(study, "cup-final", "Saturday", "Sunday")
    edit(study, "glowing-moss", "Other scientists", "😀" * 3001)
    edit(study, "lost-symphony", "The music", "Again.\n" * 2000)
    edit(study, "water-treaty", "id: water-treaty", "id: tied-election")
    told = "\n".join(problems(study))
    for expected in (
        "bicycle-factory.txt:2: unknown header field 'titel'. Did you mean 'title'?",
        "comet-probe.txt:1: an id is",
        "cup-final.txt: not prepared",
        "glowing-moss.txt:17: a sentence may have 3,000",
        "lost-symphony.txt:2005: over the limit of 2,000",
        "water-treaty.txt: the id 'tied-election' is also that of tied-election.txt",
    ):
        assert expected in told


@pytest.mark.parametrize("settings", [("another/encoder", "en"), (articles.DEFAULT_ENCODER, "de")])
def test_another_encoder_or_language_makes_everything_stale(study, settings):
    assert sum("hare add" in problem for problem in problems(study, *settings)) == 10


def test_damaged_features_are_to_be_prepared_again(study):
    first, second, *_ = study.glob("prepared/*")
    first.write_bytes(first.read_bytes()[:-100])
    second.write_bytes(second.read_bytes()[:500] + b"oops" + second.read_bytes()[504:])
    assert sum("hare add" in problem for problem in problems(study)) == 2


def test_copying_the_sample_again_keeps_an_edit(study):
    edit(study, "cup-final", "Saturday", "Sunday")
    articles.copy_sample(study)
    assert "Sunday" in (study / "texts" / "cup-final.txt").read_text("utf-8")
