"""`hare add` as an experimenter runs it, with the real encoders."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import articles
from articles.prepare import prepared
from articles.prepare.encoder import encode
from bot.cli import command_line
from surveys.study.folder import create_study
from tests.articles.stories import COOKIE_WALL, ELECTION, FINAL, MOSS, PAYWALL, news_page, page, tagged

pytestmark = pytest.mark.slow

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
GERMAN = (
    "Am 3. Oktober fuhr die Fähre wieder zur Insel.",
    "Das Schiff bringt seit Oktober wieder Fahrgäste auf die Insel.",
    "„Wir sind froh.",
    "Es hat lange gedauert“, sagte Dr. Jäger.",
    "Der Bäcker verkauft z. B. Brot und Kuchen.",
)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    create_study(tmp_path / "study", sample=False)
    return tmp_path / "study"


def add(*sources):
    return CliRunner().invoke(command_line("add"), ["add", *map(str, sources)])


def add_in_a_process(study, *sources, **environment):
    return subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bot", "add", *map(str, sources)],
        env=os.environ | {"HARE_STUDY": str(study), "PYTHONUTF8": "1"} | environment,
        capture_output=True,
        encoding="utf-8",
    )


def corpus(study, *stories):
    lines = [json.dumps({"title": story.title, "text": " ".join(story.sentences[:4])}) for story in stories]
    (study.parent / "corpus.jsonl").write_text("\n".join(lines))
    return study.parent / "corpus.jsonl"


def replace_in(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_good_links_go_in_and_each_bad_one_is_named(study, site):
    bad = {
        site.url("/gone"): "404",
        site.put("/paid", PAYWALL): "paywall",
        site.put("/wall", COOKIE_WALL): "cookie wall",
        site.put("/paper", b"%PDF-1.7", "application/pdf"): "PDF",
        site.put("/brief", page("Brief", "".join(tagged(MOSS.sentences[:2])))): "too short",
        site.put("/reprint", news_page(ELECTION)): "duplicate",
    }
    (study.parent / "links.txt").write_text("\n".join([site.put("/good", news_page(ELECTION)), *bad]))
    result = add("links.txt")
    assert result.exit_code == 1
    for url, reason in bad.items():
        assert any(line.startswith(url) and reason in line for line in result.stderr.splitlines())
    [article] = articles.load(study)
    assert (article.title, article.sentences) == (ELECTION.title, ELECTION.sentences)
    assert "Added: 1. Not added: 6" in result.stdout


def test_a_title_is_printed_as_text(study):
    (study.parent / "a.txt").write_text("\n".join(["[/b] \x1b[2J Cup", *FINAL.sentences[:4]]), "utf-8")
    result = add("a.txt")
    assert result.exit_code == 0
    assert result.stdout.count("[/b] Cup") == 1
    assert "short" in result.stdout


def test_an_edit_is_kept_and_prepared_alone(study):
    source = corpus(study, FINAL, MOSS)
    assert add(source).exit_code == 0
    edited, other = articles.load(study)[::-1]
    replace_in(study / "texts" / f"{edited.name}.txt", edited.sentences[1], "Nobody scored.")
    with pytest.raises(ValueError, match="hare add"):
        articles.load(study)

    assert add().stdout.count("updated") == 1
    assert add(source).stderr.count("duplicate") == 2
    untouched, mended = articles.load(study)
    assert (untouched, mended.id, mended.sentences[1]) == (other, edited.id, "Nobody scored.")
    np.testing.assert_allclose(articles.unpack(mended.features).embeddings[1:2], encode(["Nobody scored."]), atol=1e-3)
    assert len(list(study.glob("prepared/*"))) == 2


def test_an_interrupted_run_keeps_its_work_and_the_next_finishes_it(study, monkeypatch):
    def interrupt_the_second(sentences, encoder):
        if list(study.glob("prepared/*")):
            raise KeyboardInterrupt
        return encode(sentences, encoder)

    with monkeypatch.context() as patch:
        patch.setattr(prepared, "SENTENCES_AT_ONCE", 4)
        patch.setattr(prepared, "encode", interrupt_the_second)
        assert "Run `hare add`" in add(corpus(study, FINAL, MOSS)).stderr
    assert add().stdout.count("updated") == 1
    assert len(articles.load(study)) == 2


def test_a_german_study_gets_german_sentences_and_meaning(study):
    replace_in(study / "study.toml", 'language = "en"', 'language = "de"')
    replace_in(study / "study.toml", articles.DEFAULT_ENCODER, MULTILINGUAL)
    (study.parent / "fähre.txt").write_text(f"Die Fähre fährt\n\n{' '.join(GERMAN)}", "cp1252")
    assert add("fähre.txt").exit_code == 0
    [article] = articles.load(study, MULTILINGUAL, "de")
    assert (article.id, article.sentences) == ("die-fahre-fahrt", GERMAN)
    assert np.argmax(articles.unpack(article.features).similarity[0, 1:]) == 0


def test_torch_is_not_imported_when_there_is_nothing_to_encode(sample_study):
    result = add_in_a_process(sample_study)
    assert (result.returncode, "Every article is prepared" in result.stdout) == (0, True)
    assert "articles.folder" in result.stderr
    assert "torch" not in result.stderr


def test_the_texts_are_kept_when_the_encoder_cannot_be_downloaded(study, site, tmp_path):
    result = add_in_a_process(study, corpus(study, FINAL), HF_ENDPOINT=site.url(""), HF_HUB_CACHE=str(tmp_path / "hub"))
    assert result.returncode == 1
    assert "could not be downloaded" in result.stderr
    assert "Traceback" not in result.stderr
    assert "not prepared" in result.stdout
    assert len(list(study.glob("texts/*.txt"))) == 1
