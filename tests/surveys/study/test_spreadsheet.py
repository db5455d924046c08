from hypothesis import given, settings
from hypothesis import strategies as st

from surveys.study.spreadsheet import escape, unescape


@settings(derandomize=True, database=None)
@given(st.text("'=+-@\t\r a", max_size=5))
def test_no_cell_is_a_formula_and_every_text_comes_back(text):
    assert not escape(text).startswith(("=", "+", "-", "@", "\t", "\r"))
    assert unescape(escape(text)) == text


def test_ordinary_text_is_left_alone():
    assert [escape(text) for text in ("'Tis true.", "1 + 1", "")] == ["'Tis true.", "1 + 1", ""]
