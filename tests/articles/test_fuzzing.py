"""Whatever a file holds, our parsers give an article that reads back as written, or say what is wrong."""

import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from articles import texts
from articles.ingest.sources import _read_file
from articles.ingest.tables import read_records
from articles.ingest.text_folder import TextFolder
from hare_core.errors import InputError
from tests.articles.ingest.pages.shapes import STORY, article, ps

pytestmark = pytest.mark.slow

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)

PROSE = [*STORY[:6], " ".join(STORY), *"\n\n\r\t \x0c\x85\u2028\ufeff\xad#.?\"'“-*•_🎉د", "# ", "B. ", "Note: ", "\n\n"]
TAGS = "p div article h1 h2 br hr li ul sup em span a blockquote table td style body img x:y"
HTML = [
    *(f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/")),
    *(
        '<a href="#n">',
        '<a href="">',
        '<a href="//[">',
        '<li id="n">',
        "<p hidden>",
        '<div class="x">',
        "<!--",
        "<?x?>",
    ),
    *("{", "}", ".x{display:none}", "/*", "[1]", "&#0;", "&#1;", "&#xFFFF;", "¦0¦"),
]
PIECES = {
    "a.txt": [*PROSE, "# id: a\n", "# title: A\n", "# review:", "<html>", "http://", "www."],
    "a.md": [*PROSE, "---\n", "title: ", "![a](b)", "[", "](", ")", "**", "```", "> ", "|", "<b>", "&#0;", "&#xD800;"],
    "a.csv": [*PROSE, "text", "title", "id", "url", "text,title\n", *',;|"', '""', "sep=;\n"],
    "a.jsonl": [*PROSE, '{"text": "', '{"sentences": ["', '", "', '"]}\n', '"}\n', '"id": 1e999', "\\ud800", *"[]{}\\"],
    "a.html": [*PROSE, *HTML],
}


SOUND = {
    "a.txt": "\n".join(STORY),
    "a.md": "\n\n".join(STORY),
    "a.csv": f'title,text\nA,"{" ".join(STORY)}"\n',
    "a.jsonl": json.dumps({"sentences": STORY}),
    "a.html": f"<html><body>{article(ps())}",
}


def spliced(text, insertions):
    for place, pieces in insertions:
        text = text[:place] + "".join(pieces) + text[place:]
    return text


def files(name):
    """A sound file with noise put in, so that the parsers are reached at every depth."""
    noise = st.lists(st.sampled_from(PIECES[name]) | st.text(max_size=2), max_size=12)
    insertions = st.lists(st.tuples(st.integers(0, len(SOUND[name])), noise), max_size=6)
    text = st.builds(spliced, st.just(SOUND[name]), insertions)
    saved = st.builds(str.encode, text, st.sampled_from(["utf-8", "utf-16", "cp1252"]), st.just("replace"))
    return st.builds(bytes.__add__, saved, st.just(b"") | st.binary(max_size=2))


@pytest.mark.parametrize("name", PIECES)
@seeded
@given(data=st.data())
def test_any_file_gives_articles_that_read_back_or_is_named_as_faulty(name, data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(data.draw(files(name)))
        try:
            # Below `read_sources`, so that nothing that looks like a link is fetched.
            for found in _read_file(path, "en"):
                if hasattr(found, "sentences"):
                    added = TextFolder(Path(folder)).add(found)
                    assert texts.read(added.path).sentences == found.sentences
        except InputError as error:
            assert str(error).startswith(str(path))


CELL = st.lists(st.sampled_from([*',;|\t"\n é€', "word", "text"])).map(lambda parts: f"a{''.join(parts)}z")


@seeded
@given(
    st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_cells_come_back_from_a_table_as_they_were_saved(rows, delimiter, encoding):
    sheet = io.StringIO()
    csv.writer(sheet, delimiter=delimiter).writerows([("title", "text"), *rows])
    lines = "\n".join(json.dumps({"title": title, "text": text}, ensure_ascii=False) for title, text in rows)
    with tempfile.TemporaryDirectory() as folder:
        for name, content in ("a.csv", sheet.getvalue()), ("a.jsonl", lines):
            Path(folder, name).write_bytes(content.encode(encoding))
            assert [(record.title, record.text) for record in read_records(Path(folder, name))] == rows
