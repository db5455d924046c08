import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from articles import read_text
from articles.files import MAX_BYTES, decode
from hare_core.errors import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "é", 'title = "Café"\n', "“hi”", "€5", "A=™©\n", "x" * 9000 + "it’s"])
def test_a_file_with_one_odd_letter_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    path = tmp_path / "file"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(path) == text


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
@example("a\u200bb")
def test_unicode_is_never_mistaken_for_a_code_page(text):
    assert decode(text.encode(), "") == decode(b"\xfe\xff" + text.encode("utf-16-be"), "") == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"\x89PNG\0\0", "UTF-8"), ("no mark".encode("utf-16-le"), "UTF-8"), (None, "cannot be read")],
)
def test_what_is_not_text_is_refused_by_name(tmp_path, data, cause):
    path = tmp_path / "odd.txt"
    if data:
        path.write_bytes(data)
    with pytest.raises(InputError, match=rf"odd\.txt.*{cause}"):
        read_text(path)


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 20 MB"):
        read_text(tmp_path / "huge")
