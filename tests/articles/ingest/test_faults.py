"""Small sources that are easy to get wrong. NAME.expected holds the right result of each."""

import re
from pathlib import Path

import pytest

from articles.ingest.sources import read_sources

FAULTS = Path(__file__).with_name("faults")


def read(name, tmp_path, language="en"):
    [source] = (path for path in FAULTS.glob(f"{name}.*") if path.suffix != ".expected")
    return read_sources([str(source)], tmp_path, language, 20)[0]


@pytest.mark.parametrize("name", sorted(path.stem for path in FAULTS.glob("*.expected")))
def test_a_source_gives_its_expected_sentences_and_title(tmp_path, name):
    first, *lines = (FAULTS / f"{name}.expected").read_text("utf-8").splitlines()
    field, value = re.match("# (language|title): ([^;]+)", first).groups()
    draft = read(name, tmp_path, value if field == "language" else "en")
    assert list(draft.sentences) == [line for line in lines if not line.startswith("#")]
    assert field == "language" or draft.title == value
    assert draft.review == ()


def test_an_index_page_is_flagged(tmp_path):
    assert "looks like a list of teasers for other stories" in read("index-page", tmp_path).review
