"""Scores sentences with sumy's three summarizers, using our own sentence and word splitting."""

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

from articles.features import DEFAULT_LANGUAGE
from articles.ingest.splitting import stop_words, words
from hare_core.document import SUMMARIZERS

Scores = NDArray[np.float64]

_DIGITS = 12  # beyond these, scores differ by the order of additions alone


@dataclass(frozen=True, eq=False)
class _Sentence:
    """Replaces sumy's sentence class, which compares by text, so that a repeated sentence keeps its own score."""

    words: Sequence[str]


class _LexRank(LexRankSummarizer):  # type: ignore[misc]
    def _create_matrix(
        self, sentences: object, threshold: float, tf: Sequence[Mapping[str, float]], idf: Mapping[str, float]
    ) -> Scores:
        """Returns sumy's link matrix, computed with arrays. The sums in sumy's loop vary with the hash seed."""
        if not idf:
            return np.zeros((len(tf), len(tf)))
        weights = DictVectorizer().fit_transform([{w: f * idf[w] for w, f in row.items()} for row in tf])
        links = cosine_similarity(weights).round(_DIGITS) > threshold
        return np.asarray(links / np.maximum(links.sum(axis=1, keepdims=True), 1))


class _SumBasic(SumBasicSummarizer):  # type: ignore[misc]
    @staticmethod
    def _compute_average_probability_of_words(frequency: Mapping[str, float], words: Sequence[str]) -> float:
        """Adds the terms one by one. `sum` rounds differently from Python 3.12 on, which could change a ranking."""
        return reduce(add, (frequency[word] for word in words), 0.0) / max(1, len(words))


def rank(
    sentences: Sequence[str], language: str = DEFAULT_LANGUAGE, summarizers: Sequence[str] = SUMMARIZERS
) -> dict[str, Scores]:
    """Each of these summarizers' score for each sentence, rescaled to [0, 1]; all 1 if they are equal."""
    document = SimpleNamespace(sentences=[_Sentence(words(sentence)) for sentence in sentences])
    return {name: _scores(_summarizers(language)[name], document) for name in summarizers}


@cache
def _summarizers(language: str) -> dict[str, Any]:
    """Returns the summarizers by name. They go without a stemmer or stop words if sumy has none for the language."""
    stem: Callable[[str], str] = null_stemmer
    with suppress(LookupError):
        stem = lru_cache(maxsize=100_000)(Stemmer(language))
    summarizers = {
        "lex_rank": _LexRank(stem),
        "sum_basic": _SumBasic(stem),
        "text_rank": TextRankSummarizer(stem),
    }
    for summarizer in summarizers.values():
        summarizer.stop_words = stop_words(language)
    return summarizers


def _scores(summarizer: Any, document: SimpleNamespace) -> Scores:
    scores = np.zeros(len(document.sentences))

    # sumy returns sentences without their ratings. But it accepts a function in place of the number of sentences to
    # return, and passes the ratings to that function.
    def record(rated: Sequence[Any]) -> list[Any]:
        for sentence in rated:
            scores[sentence.order] = sentence.rating
        return []

    with np.errstate(invalid="ignore"):  # LexRank divides 0 by 0 when no word tells sentences apart
        summarizer(document, record)
    scores = np.nan_to_num(scores).round(_DIGITS)
    spread = np.ptp(scores)
    return (scores - scores.min()) / spread if spread else np.ones_like(scores)
