import os
import subprocess
import sys
from functools import reduce
from operator import add
from types import SimpleNamespace

import numpy as np
import pytest
from sumy.models.dom import Sentence
from sumy.nlp.stemmers import Stemmer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.summarizers.sum_basic import SumBasicSummarizer
from sumy.summarizers.text_rank import TextRankSummarizer
from sumy.utils import get_stop_words

from articles.ingest.splitting import words
from articles.prepare.ranking import rank
from hare_core import SUMMARIZERS
from tests.articles.stories import FINAL, MOSS, TREATY

STOCK = {"lex_rank": LexRankSummarizer, "sum_basic": SumBasicSummarizer, "text_rank": TextRankSummarizer}


@pytest.mark.parametrize("name", SUMMARIZERS)
@pytest.mark.parametrize("story", [FINAL, MOSS, TREATY], ids=lambda story: story.id)
def test_sumys_own_summary_of_any_length_has_the_top_scores(name, story, monkeypatch):
    # As on Python 3.11: from 3.12, `sum` rounds differently, which turns some of SumBasic's ties.
    monkeypatch.setattr("sumy.summarizers.sum_basic.sum", lambda terms: reduce(add, terms), raising=False)
    summarizer = STOCK[name](Stemmer("english"))
    summarizer.stop_words = get_stop_words("english")
    tokenizer = SimpleNamespace(to_words=words)
    document = SimpleNamespace(sentences=[Sentence(sentence, tokenizer) for sentence in story.sentences])
    scores = dict(zip(story.sentences, rank(story.sentences)[name], strict=True))
    assert (min(scores.values()), max(scores.values())) == (0, 1)
    for length in (1, 5, 10, 15):
        chosen = sorted(scores[str(sentence)] for sentence in summarizer(document, length))
        assert chosen == pytest.approx(sorted(scores.values())[-length:])


def test_a_repeat_ranks_below_its_original_in_sum_basic_and_ties_in_the_others():
    scores = rank([*MOSS.sentences, MOSS.sentences[0]])
    assert scores["sum_basic"][0] > scores["sum_basic"][-1]
    assert len(set(scores["sum_basic"])) == 21
    assert all(scores[name][0] == scores[name][-1] for name in ("lex_rank", "text_rank"))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("sentences", [["It is.", "So it was.", "12.", "!"], ["Cats purr."] * 4, ["Alone."]])
def test_sentences_that_nothing_tells_apart_all_score_one(sentences):
    scores = rank(sentences)
    assert set(scores["lex_rank"]) == set(scores["text_rank"]) == {1}


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", ["Die Häuser am Hafen.", "Das Haus und die Katzen.", "Und die Katze ist das."]),
        ("zh", ["港口很大。", "港口有猫。", "猫睡了。"]),
        ("sw", ["Bandari kubwa.", "Bandari ina paka.", "Paka amelala."]),
    ],
)
def test_the_sentence_that_links_the_others_wins_in_any_language(language, sentences):
    assert np.argmax(rank(sentences, language)["text_rank"]) == 1


@pytest.mark.slow
def test_another_process_gives_the_same_bits():
    script = (
        "import sys; from articles.prepare.ranking import rank;print([s.tolist() for s in rank(sys.argv[1:]).values()])"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script, *MOSS.sentences], env=environment, text=True)
    assert printed.strip() == str([scores.tolist() for scores in rank(MOSS.sentences).values()])
