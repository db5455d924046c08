"""The features from which `forecast` predicts an accept. Each has a name, and a value for every sentence.

No feature depends on a particular language's words. Similarities are measured after subtracting the article's mean
embedding, so that they are on much the same scale with any encoder.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from hare_core.context import EarlierReading
from hare_core.document import Document, Floats, read_only, unit_rows

Features = dict[str, Floats]

# In scripts that put no spaces between words, each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_FULL_STOPS = (".", "。", "।", "۔")
_WORD_COLUMNS = 1024  # in a larger vocabulary, words share columns, which keeps a long article quick
_MAX_EARLIER_READINGS = 20  # only the most recent are used


def of_text(document: Document) -> Features:
    """Returns the features that depend only on the article, and so are the same for every reader.

    - `near_start`: 1 for the first sentence, 1/2 for the second, and so on.
    - `new_words`: the logarithm of 1 + the number of words that no earlier sentence has.
    - `repeats`: near 1 if the sentence has the same rare words as an earlier one.
    - `like_lead`: similarity to the first sentence.
    - `capital`, `full_stop`: whether it starts and ends as a complete sentence does.
    """
    word_ids: dict[str, int] = {}
    words, new_word_counts = [], []
    for sentence in document.sentences:
        known = len(word_ids)
        words.append([word_ids.setdefault(word, len(word_ids)) for word in _WORD.findall(sentence.lower())])
        new_word_counts.append(len(word_ids) - known)
    has_word = np.zeros((len(document), min(len(word_ids), _WORD_COLUMNS)))
    for row, used in zip(has_word, words, strict=True):
        row[[word_id % _WORD_COLUMNS for word_id in used]] = 1
    tf_idf = unit_rows(has_word * np.log((len(document) + 1) / has_word.sum(axis=0)))
    directions = document.shared(_directions)
    like_lead = directions @ directions[0]
    like_lead[0] = like_lead[1:].max(initial=-1)  # the lead's similarity to itself would be an outlier
    first_characters = (sentence.lstrip("([")[:1] for sentence in document.sentences)
    return {
        "near_start": 1 / (1 + np.arange(len(document))),
        "new_words": np.log1p(new_word_counts),
        "repeats": np.tril(tf_idf @ tf_idf.T, -1).max(axis=1) ** 3,
        "like_lead": _standardised(like_lead),
        "capital": np.array([first.isalpha() and not first.islower() for first in first_characters], dtype=float),
        "full_stop": np.array([sentence.endswith(_FULL_STOPS) for sentence in document.sentences], dtype=float),
    }


def of_earlier(document: Document, earlier: Sequence[EarlierReading]) -> Features:
    """Returns `taste`: similarity to what this person accepted, rather than rejected, in their earlier readings."""
    taste, count = np.zeros(document.embeddings.shape[1]), 0
    for reading in earlier[-_MAX_EARLIER_READINGS:]:
        # Skip a reading whose answers were all the same, or whose embeddings are from an encoder of another size.
        if len(set(reading.accepts)) == 2 and reading.document.embeddings.shape[1] == len(taste):
            accepts = np.array(reading.accepts)
            taste += (accepts - accepts.mean()) @ reading.document.shared(_directions)[list(reading.shown)]
            count += 1
    return {"taste": _standardised(document.shared(_directions) @ taste) * count / (count + 3)}


def of_others(labels: Floats) -> Features:
    """Returns `others`: the logarithm of how much more than an average sentence each was accepted by other readers.

    `labels` comes from `label_matrix`. An accept counts for more if its reader accepted little.
    """
    is_labelled = ~np.isnan(labels)
    accepted = np.nan_to_num(labels)
    if not accepted.any():
        return {"others": np.zeros(labels.shape[1])}
    accept_rates = (accepted.sum(axis=1) / is_labelled.sum(axis=1)).clip(0.05)
    votes = accepted / np.sqrt(accept_rates)[:, None]
    vote_counts = np.pad(votes.sum(axis=0) / votes[is_labelled].mean(), 1, mode="edge")
    # Interest comes in runs, so a little of each vote goes to the sentence on either side.
    vote_counts = np.convolve(vote_counts, [0.1, 0.8, 0.1], "valid")
    return {"others": np.log((vote_counts + 5) / (is_labelled.sum(axis=0) + 5))}


def of_answers(
    document: Document, shown: Sequence[int], accepts: Sequence[bool], others_accept_rate: Floats
) -> Features:
    """Returns the features that depend on the answers so far in this reading.

    Both use each answer's residual: how far it is from what this person's accept rate and other readers' predict.

    - `last_answer`: the last residual, fading with the distance from its sentence.
    - `like_accepted`: similarity to the answered sentences, weighted by their residuals.
    """
    if not shown:
        return {"last_answer": np.zeros(len(document)), "like_accepted": np.zeros(len(document))}
    rate = (sum(accepts) + 1.2) / (len(accepts) + 4)  # as if there had been 4 more answers, 30% of them accepts
    residuals = np.subtract(accepts, rate) - (others_accept_rate[shown] - others_accept_rate[shown].mean())
    directions = document.shared(_directions)
    similarity = directions @ (residuals @ directions[shown]) / np.sqrt(len(shown) + 2)
    return {
        "last_answer": residuals[-1] * np.exp(-abs(np.arange(len(document)) - shown[-1]) / 1.5),
        # A sentence that only repeats an accepted one is similar to it but not wanted, so repeats are discounted.
        "like_accepted": similarity * (1 - np.cbrt(document.shared(of_text)["repeats"])) ** 2,
    }


def label_matrix(document: Document, others: Sequence[Mapping[int, bool]]) -> Floats:
    """Returns other readers' labels, with a row for each person and a column for each sentence. NaN is no label."""
    rows = [[labels.get(i, np.nan) for i in range(len(document))] for labels in others if labels]
    return np.array(rows, dtype=float).reshape(-1, len(document))


def _directions(document: Document) -> Floats:
    """Returns unit vectors that point from the article's mean embedding to each sentence's."""
    units = unit_rows(document.embeddings)
    return read_only(unit_rows((units - units.mean(axis=0)).round(12)))


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / max(values.std(), 1e-6))
