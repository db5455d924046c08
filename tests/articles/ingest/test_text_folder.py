import pytest

from articles import texts
from articles.ingest.drafts import Draft, from_sentences
from articles.ingest.flags import flags
from articles.ingest.text_folder import TextFolder
from hare_core.errors import InputError
from tests.articles.stories import FINAL, MOSS


def add(study, sentences, title="A title"):
    return TextFolder(study).add(from_sentences("source", title, sentences))


@pytest.mark.parametrize(
    ("title", "start"),
    [
        ("Große Überraschung: l'été", "grosse-uberraschung-lete"),
        ("=SUM(A1) ../../up\n# id: x", "sum-a1-up-id-x"),
        ("Паром", "article-"),
        ("1984", "article-"),
        ("CON", "article-"),
        ("x" * 500, "xxx"),
        ("", "botanists-have"),
    ],
)
def test_any_title_gives_a_safe_id_and_a_file_that_reads_back(tmp_path, title, start):
    added = add(
        tmp_path, ["#MeToo: it spread.", "# of cases rose.", *MOSS.sentences] if title else MOSS.sentences, title
    )
    stored = texts.read(added.path)
    assert added.id.startswith(start)
    assert (stored.id, stored.sentences, stored.path.parent) == (added.id, added.sentences, tmp_path / "texts")


@pytest.mark.parametrize("place", [0, 7, 20])
@pytest.mark.parametrize(
    "line", ["It rained.", "Update: it rained.", "Title: it is theirs.", "Source: a friend.", "#MeToo: it spread."]
)
def test_deleting_the_mark_before_a_line_left_out_puts_it_in_its_place(tmp_path, place, line):
    added = TextFolder(tmp_path).add(Draft("source", "Moss", MOSS.sentences, left_out=((place, line), (place, "So."))))
    assert texts.read(added.path) == added
    added.path.write_text(added.path.read_text("utf-8").replace(f"# {line}", f" {line}"), "utf-8")
    assert texts.read(added.path).sentences == (*MOSS.sentences[:place], line, *MOSS.sentences[place:])


def test_a_second_article_of_the_same_title_leaves_even_a_broken_first_alone(tmp_path):
    first = add(tmp_path, MOSS.sentences)
    first.path.write_text("half an edit")
    assert add(tmp_path, FINAL.sentences).id == "a-title-2"
    assert first.path.read_text() == "half an edit"


def test_a_source_is_still_a_duplicate_after_its_text_was_rewritten(tmp_path):
    first = add(tmp_path, MOSS.sentences)
    first.path.write_text(texts.render(first.header, FINAL.sentences), "utf-8")
    with pytest.raises(InputError, match=r"duplicate of texts/a-title\.txt"):
        add(tmp_path, MOSS.sentences, "Another title")


def test_a_reprint_is_a_duplicate_and_an_excerpt_is_flagged(tmp_path):
    add(tmp_path, MOSS.sentences)
    with pytest.raises(InputError, match="duplicate"):
        add(tmp_path, [sentence.replace('"', "”") for sentence in MOSS.sentences[:-1]])
    assert flags(add(tmp_path, MOSS.sentences[:8])) == ["shares 8 sentences with a-title", "short"]


@pytest.mark.parametrize(
    ("sentences", "cause"),
    [
        (MOSS.sentences[:3], "too short"),
        (["Again."] * 2001, "limit is 2,000"),
        ([*MOSS.sentences, "😀" * 3001], "limit is 3,000"),
        (["Паром вернулся.".encode("cp1251").decode("cp1252")] * 5, "Save it as UTF-8"),
    ],
)
def test_an_unfit_article_leaves_no_file(tmp_path, sentences, cause):
    with pytest.raises(InputError, match=cause):
        add(tmp_path, sentences)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("All is well.", []),
        ("The cafÃ© shut.", ["garbled letters"]),
        ("Salt &amp; pepper.", ["leftover markup"]),
        ("It was **bold**.", ["leftover markup"]),
        ("เรือออกจากท่า", []),
        ("And then the", ["an unfinished sentence"]),
        (MOSS.sentences[0], ["a repeated sentence"]),
    ],
)
def test_a_doubtful_sentence_flags_its_article(tmp_path, sentence, expected):
    assert flags(add(tmp_path, [*MOSS.sentences, sentence])) == expected
