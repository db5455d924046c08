"""The features from which `forecast` predicts an accept. Each has a name, and a value for every sentence.

They come from the text, from this reader's answers, and from other readers' labels of the same article. A sentence's
features use only the answers to sentences before it. So the same functions serve a reading that is under way, and the
fit, which passes a whole reading at once.

No feature depends on a particular language's words. Similarities are measured after subtracting the article's mean
embedding, so that they are on much the same scale with any encoder.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from hare_core.context import EarlierReading
from hare_core.document import Document, Floats, read_only, unit_rows

Features = dict[str, Floats]

# In scripts that put no spaces between words, each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_FULL_STOPS = (".", "。", "।", "۔")
_WORD_COLUMNS = 1024  # in a larger vocabulary, words share columns, which keeps a long article quick
_MAX_EARLIER_READINGS = 20  # only the most recent are used


def weighted_sum(features: Features, coefficients: Mapping[str, float]) -> Floats:
    """Returns what these features add to each sentence's log-odds of being accepted."""
    return np.asarray(np.dot([coefficients[name] for name in features], list(features.values())))


def of_text(document: Document) -> Features:
    """Returns the features that depend only on the article, and so are the same for every reader.

    - `near_start`: 1 for the first sentence, 1/2 for the second, and so on. `near_end` counts from the last.
    - `opening`: 1 for the first sentence, fading over some 15 more.
    - `position`: the share of the sentences that come before it.
    - `length`: the logarithm of its length, relative to the article's mean.
    - `new_words`: the logarithm of 1 + the number of words that no earlier sentence has.
    - `repeats`: near 1 if the sentence has the same rare words as an earlier one.
    - `central`: how many rare words it shares with all the other sentences.
    - `like_lead`: similarity to the first sentence.
    - `capital`, `full_stop`: whether it starts and ends as a complete sentence does.
    """
    word_ids: dict[str, int] = {}
    words, new_word_counts = [], []
    for sentence in document.sentences:
        known = len(word_ids)
        words.append([word_ids.setdefault(word, len(word_ids)) for word in WORD.findall(sentence.lower())])
        new_word_counts.append(len(word_ids) - known)
    has_word = np.zeros((len(document), min(len(word_ids), _WORD_COLUMNS)))
    for row, used in zip(has_word, words, strict=True):
        row[[word_id % _WORD_COLUMNS for word_id in used]] = 1
    tf_idf = unit_rows(has_word * np.log((len(document) + 1) / has_word.sum(axis=0)))
    overlap = tf_idf @ tf_idf.T
    np.fill_diagonal(overlap, 0)
    like_lead = document.shared(directions) @ document.shared(directions)[0]
    like_lead[0] = like_lead[1:].max(initial=-1)  # the lead's similarity to itself would be an outlier
    first_characters = (sentence.lstrip("([")[:1] for sentence in document.sentences)
    positions, lengths = np.arange(len(document)), lengths_of(document)
    return {
        "near_start": 1 / (1 + positions),
        "near_end": 1 / (len(document) - positions),
        "opening": np.exp(-positions / 15),
        "position": positions / len(document),
        "length": np.log(lengths / lengths.mean()),
        "new_words": np.log1p(new_word_counts),
        "repeats": np.tril(overlap).max(axis=1) ** 3,
        "central": _standardised(overlap.sum(axis=1)),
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
            accepts = np.subtract(reading.accepts, sum(reading.accepts) / len(reading.accepts))
            taste += accepts @ reading.document.shared(directions).take(reading.shown, axis=0)
            count += 1
    return {"taste": _standardised(document.shared(directions) @ taste) * count / (count + 3)}


class OtherReaders:
    """Other people's labels of an article. `labels` has a row for each person, with NaN where there is no label."""

    def __init__(self, labels: Floats) -> None:
        self._labels, self._accepted = labels, np.nan_to_num(labels)
        # How far their labels can stand in for everything else that is known: 0 for nobody, and nearly 1 for many.
        self.weight = len(labels) / (len(labels) + 2)
        # How much more than an average sentence each was accepted, shrunk towards 0 when the readers are few.
        self.popularity = np.zeros(labels.shape[1])
        self._fixed_features: Features = {}
        if self._accepted.any():
            self.popularity = _centred(self._accepted.sum(axis=0) / (len(labels) + 2))
            self._fixed_features = self._of_votes()
            mean_labels = self._accepted.sum(axis=0) / (~np.isnan(labels)).sum(axis=0).clip(1)
            # For each reader, where they differed from the rest.
            self._dissent = _centred(np.nan_to_num(labels - mean_labels))

    @classmethod
    def of(cls, document: Document) -> Self:
        """Returns those in `document.reading.others`."""
        others = filter(None, document.reading.others.values())
        rows = [[labels.get(i, np.nan) for i in range(len(document))] for labels in others]
        return cls(np.array(rows, dtype=float).reshape(-1, len(document)))

    def __bool__(self) -> bool:
        """Whether anyone accepted anything. If not, there are no `features`."""
        return bool(self._fixed_features)

    def features(self, answers: "Answers", text_score: Floats, reader_score: Floats) -> Features:
        """Returns the features that come from other readers. The scores are the `weighted_sum`s of the other features.

        - `others`: the logarithm of how much more than an average sentence each was accepted.
        - `others_nearby`: how much the sentences on either side were accepted.
        - `like_minded`: the labels of the readers with whom this one has agreed so far.
        - `text_given_others`, `reader_given_others`: the two scores again, in proportion to what the labels tell.
          They let the fit count the text for less, or the answers for more, once other readers' labels are known.
        """
        agreement = _sums_before(self._dissent * answers.surplus)
        agreement -= answers.rate * _sums_before(self._dissent * answers.answered)
        return self._fixed_features | {
            "like_minded": (self._dissent * agreement).sum(axis=0) / answers.scale / (len(self._labels) + 2),
            "text_given_others": self.weight * text_score,
            "reader_given_others": self.weight * reader_score,
        }

    def _of_votes(self) -> Features:
        """Returns `others` and `others_nearby`. An accept counts for more if its reader accepted little."""
        is_labelled = ~np.isnan(self._labels)
        accept_rates = (self._accepted.sum(axis=1) / is_labelled.sum(axis=1)).clip(0.05)[:, None]
        votes = self._accepted / np.sqrt(accept_rates)
        vote_counts = votes.sum(axis=0) / votes[is_labelled].mean()
        # Interest comes in runs, so a little of each vote goes to the sentence on either side.
        vote_counts = np.convolve([vote_counts[0], *vote_counts, vote_counts[-1]], [0.1, 0.8, 0.1], "valid")
        extra_votes = (votes - is_labelled * np.sqrt(accept_rates)).sum(axis=0) / (len(votes) + 2)
        return {
            "others": np.log((vote_counts + 5) / (is_labelled.sum(axis=0) + 5)),
            "others_nearby": np.convolve(extra_votes, [0.5, 0, 0.5])[1:-1],
        }


class Answers:
    """The answers in one reading. Each attribute has a value for every sentence.

    `answered` and `accepted` are 1 or 0. An answer's residual is its `surplus` less the `rate`: how far it is from what
    other readers' labels and this person's accept rate predict.
    """

    def __init__(self, answered: Floats, accepted: Floats, others: OtherReaders) -> None:
        self.answered = answered
        self.surplus = accepted - answered * others.popularity
        self._count = _sums_before(answered)
        # The accept rate before each sentence, as if there had been 4 more answers, 30% of them accepts.
        self.rate = (_sums_before(accepted) + 1.2) / (self._count + 4)
        # A sum of residuals is divided by this, so that it does not grow with the number of answers.
        self.scale = np.sqrt(self._count + 2)

    def features(self, document: Document) -> Features:
        """Returns the features that come from the answers.

        - `last_answer`: the last residual, fading with the distance from its sentence.
        - `like_accepted`: similarity to the answered sentences, weighted by their residuals.
        """
        shown = self.answered.nonzero()[0]
        if not len(shown):
            return {"last_answer": np.zeros(len(document)), "like_accepted": np.zeros(len(document))}
        last = shown[self._count.astype(int) - 1]
        fading = np.exp(-abs(np.arange(len(document)) - last - 1) / 1.5) * (self._count > 0)
        similarity = document.shared(_similarity_to_later)[shown]
        return {
            "last_answer": (self.surplus[last] - self.rate) * fading,
            "like_accepted": (self.surplus[shown] @ similarity - self.rate * similarity.sum(axis=0)) / self.scale,
        }


def lengths_of(document: Document) -> Floats:
    """Returns each sentence's characters. An empty sentence counts as one, so that a length can be divided by."""
    return np.array(document.lengths, dtype=float).clip(1)


def directions(document: Document) -> Floats:
    """Returns unit vectors that point from the article's mean embedding to each sentence's."""
    units = unit_rows(document.embeddings)
    return read_only(unit_rows((units - units.mean(axis=0)).round(12)))


def _similarity_to_later(document: Document) -> Floats:
    """Returns the similarity of each sentence (row) to each later one (column), and 0 for the rest."""
    # A sentence that only repeats an accepted one is similar to it but not wanted, so repeats are discounted.
    discount = (1 - np.cbrt(document.shared(of_text)["repeats"])) ** 2
    return read_only(np.triu(document.shared(directions) @ document.shared(directions).T, 1) * discount)


def _sums_before(values: Floats) -> Floats:
    """Returns, for each sentence, the sum of the values of the sentences before it."""
    return np.asarray(values.cumsum(axis=-1) - values)


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(axis=-1, keepdims=True))


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / max(values.std(), 1e-6))
