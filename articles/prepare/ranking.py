"""Sentence scores from sumy's three summarizers, on our own sentences and words."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from operator import add
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import cosine_similarity
from sumy.nlp.stemmers import Stemmer, null_stemmer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.summarizers.sum_basic import SumBasicSummarizer
from sumy.summarizers.text_rank import TextRankSummarizer
from sumy.utils import get_stop_words

from articles.features import DEFAULT_LANGUAGE
from articles.ingest.splitting import words

Scores = NDArray[np.float64]

_DIGITS = 12  # beyond these, scores differ by the order of additions alone


@dataclass(frozen=True, eq=False)
class _Sentence:
    """sumy keys its scores by sentence. Its own class compares by text, so repeats overwrite each other."""

    words: Sequence[str]


class _LexRank(LexRankSummarizer):  # type: ignore[misc]
    def _create_matrix(
        self, sentences: object, threshold: float, tf: Sequence[Mapping[str, float]], idf: Mapping[str, float]
    ) -> Scores:
        """sumy's matrix, without its loop over pairs, whose sums follow the process's hash order."""
        if not idf:
            return np.zeros((len(tf), len(tf)))
        weights = DictVectorizer().fit_transform([{w: f * idf[w] for w, f in row.items()} for row in tf])
        links = cosine_similarity(weights).round(_DIGITS) > threshold
        return np.asarray(links / np.maximum(links.sum(axis=1, keepdims=True), 1))


class _SumBasic(SumBasicSummarizer):  # type: ignore[misc]
    @staticmethod
    def _compute_average_probability_of_words(frequency: Mapping[str, float], words: Sequence[str]) -> float:
        """Added one by one: `sum` rounds differently from Python 3.12 on, and one tie can reorder an article."""
        return reduce(add, (frequency[word] for word in words), 0.0) / max(1, len(words))


def rank(sentences: Sequence[str], language: str = DEFAULT_LANGUAGE) -> dict[str, Scores]:
    """Each summarizer's score for each sentence, rescaled to [0, 1]; all 1 if they are equal."""
    document = SimpleNamespace(sentences=[_Sentence(words(sentence)) for sentence in sentences])
    return {name: _scores(summarizer, document) for name, summarizer in _summarizers(language).items()}


@cache
def _summarizers(language: str) -> dict[str, Any]:
    """Where sumy has no stemmer or no stop words for a language, its words are taken as they are."""
    stem: Callable[[str], str] = null_stemmer
    stop_words: frozenset[str] = frozenset()
    with suppress(LookupError):
        stem = lru_cache(maxsize=100_000)(Stemmer(language))
    with suppress(LookupError):
        stop_words = get_stop_words(language)
    summarizers = {
        "lex_rank": _LexRank(stem),
        "sum_basic": _SumBasic(stem),
        "text_rank": TextRankSummarizer(stem),
    }
    for summarizer in summarizers.values():
        summarizer.stop_words = stop_words
    return summarizers


def _scores(summarizer: Any, document: SimpleNamespace) -> Scores:
    scores = np.zeros(len(document.sentences))

    # sumy returns sentences only, but shows the ratings to a function that is passed as their count.
    def record(rated: Sequence[Any]) -> list[Any]:
        for sentence in rated:
            scores[sentence.order] = sentence.rating
        return []

    with np.errstate(invalid="ignore"):  # LexRank divides 0 by 0 when no word tells sentences apart
        summarizer(document, record)
    scores = np.nan_to_num(scores).round(_DIGITS)
    spread = np.ptp(scores)
    return (scores - scores.min()) / spread if spread else np.ones_like(scores)
