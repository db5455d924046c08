import pytest

from articles.ingest.boilerplate import Verdict, mark_story

STORY = "The ferry sailed."


@pytest.mark.parametrize(
    "line",
    [
        "By Ann Lee, Political Correspondent.",
        "By Ann Lee and Bo Marsh | 3 May 2031.",
        "Reporting by Ann Lee; editing by Bo Marsh.",
        "Published 3 May 2031.",
        "READ MORE: Why are fares rising?",
        "Related stories:",
        "Photo: the ferry leaves port.",
        "The ferry leaves port. (Photo by Bo Marsh)",
        "Passengers wait on the quay for the first sailing since the storm closed the port in May. REUTERS/Bo Marsh",
        "Sign up for our morning newsletter.",
        "© 2031 The Daily Tide.",
    ],
)
def test_boilerplate_is_left_out(line):
    assert mark_story([STORY, line]) == [(STORY, Verdict.STORY), (line, Verdict.NOT_STORY)]


def test_a_line_with_no_full_stop_is_doubtful_unless_it_is_a_list_item():
    assert mark_story([STORY, "The road ahead", "- A crane"])[1:] == [
        ("The road ahead", Verdict.DOUBTFUL),
        ("A crane", Verdict.STORY),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "By Tuesday, the ferry had sailed.",
        "By New Year, Port Averil had a mayor.",
        "By Christmas Eve the editor had resigned.",
        "Published in 1921, the book sold badly.",
        "Published 200 years ago, the book still sells.",
        "Related charges were dropped.",
        "Photos show the damage.",
        "Images by the telescope show a new moon.",
        "Watch makers are worried.",
        "The mayor told Reuters.",
        "She said in a statement:",
        "“No.”",
    ],
)
def test_sentences_that_resemble_it_are_kept(line):
    assert mark_story([STORY, line]) == [(STORY, Verdict.STORY), (line, Verdict.STORY)]
