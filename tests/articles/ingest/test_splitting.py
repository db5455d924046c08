import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from articles.ingest.prose import split
from tests.articles.stories import ELECTION, FINAL, FORGERY, MOSS, TREATY, paragraphs


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "Dr. J. K. Vale met Ms. Kim, Gov. Ames and Lt. Col. Roy on Jan. 5.|They talked."),
        ("en", "It cost $3.50, or approx. 2.5% more.|20 people paid at 5 p.m. Monday."),
        ("en", '"It suits me."|Ann said no.|Bo lives at No. 10 and is ill.|He sat.|Go.'),
        ("en", "He left the U.S.|He came back to the U.S. Senate."),
        ("en", '"It is good.|We like it," she said.|"Really?|Yes!"|He left.'),
        ("en", "“One is here.|It’s not two.”|‘Three.|Four.’|The boys' turn came."),
        ("en", '"Why?" asked Tom.|"Why not?" Ann asked.|Nobody knew.'),
        ("en", "(It was late.|Very late.)|Acme Corp. (a firm) shut.|iPhones sold out."),
        ("en", "Use a<b & c_d *now* at https://example.org/a?b=1.|It works 👍.|Good."),
        ("en", "The council has no plan B.|Residents are worried.|It is rich in vitamin C.|Doctors agree."),
        ("en", 'They topped Group A.|Spain came next.|"Go to gate D."|Drivers go from A to B.|Fuel is dear.'),
        ("en", "So did I.|Nobody else came.|The islanders call it ferry K.|Islanders like short names."),
        ("en", "John F. Kennedy, the writer L. Frank Baum and a J. K. Rowling fan met I. M. Pei, said S. George."),
        ("en", "Michael J. Fox saw a fox."),
        ("en", "We won the cup! 🎉|The parade is on Sunday.🇫🇷 👨‍👩‍👧|I ❤️ New York."),
        ("ar", "قال د. سامي إن الجسر سيفتح غدا.|وصل أ.د. أحمد ود. علي في الصباح."),
        ("he", "אמר א. כהן דבר.|הוא הלך."),
        ("hi", "डॉ. शर्मा आए।|वह गए।"),
        ("de", "Es gibt keinen Plan B.|Anwohner sind besorgt."),
        ("de", "Am 3. Oktober kam Dr. Roth z. B. nach Köln.|„Es ist gut.|Wir bleiben.“|Er ging."),
        ("fr", "M. Roy est là.|« C’est bon.|Nous restons. »|Quoi ?|Rien !"),
        ("es", "El Sr. Gil vino.|¿Por qué?|«No sé».|¡Ya!"),
        ("hi", "वह आया।|वह गया।"),
    ],
)
def test_sentences_end_where_a_reader_would_end_them(language, marked):
    assert split(marked.replace("|", " "), language) == marked.split("|")


# Each line is a language and a text, with | where a sentence ends.
HARD_CASES = Path(__file__).with_name("sentence_ends.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", HARD_CASES, ids=range(len(HARD_CASES)))
def test_months_titles_ordinals_and_quotations_are_told_from_sentence_ends(case):
    language, marked = case.split(" ", 1)
    assert split(marked.replace("|", "" if language in ("zh", "ja") else " "), language) == marked.split("|")


def test_chinese_is_split_and_unwrapped_without_spaces():
    assert split("今天下雨。他说：“好的。走吧！”我们走了。", "zh") == [
        "今天下雨。",
        "他说：“好的。",
        "走吧！”",
        "我们走了。",
    ]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("width", [35, 72, 110, 10_000])
def test_wrapping_changes_no_sentence(width, gap):
    for story in (ELECTION, FINAL, FORGERY, MOSS, TREATY):
        text = gap.join(textwrap.fill(paragraph, width) for paragraph in paragraphs(story.sentences))
        assert tuple(split(text)) == story.sentences


def test_a_heading_does_not_run_into_the_line_below():
    assert split(f"Fair play\n{FINAL.sentences[0]}\nThe match\n{FINAL.sentences[1]}")[::2] == [
        "Fair play",
        "The match",
    ]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"aB1.?!\"'“”«»()-…。天👍 \n", "\n\n", "Dr. ", ". The ", "word "])).map("".join))
def test_nothing_but_spacing_is_lost_or_added(text):
    sentences = split(text)
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(sentences)
