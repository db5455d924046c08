"""What says that a reader will accept a sentence. Each sign has a name, and a number for every sentence.

None depends on a vocabulary, and similarities are taken about the article's mean, so that they are on much the
same scale with any encoder.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from hare_core.context import EarlierReading
from hare_core.document import Document, Floats, read_only, unit

Signs = dict[str, Floats]

# In scripts that put no spaces between words, each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_FULL_STOPS = (".", "。", "।", "۔")
_WORD_COLUMNS = 1024  # beyond these, words share columns, which keeps a long article quick
_REMEMBERED = 20  # earlier readings


def of_text(document: Document) -> Signs:
    """The same for every reader."""
    numbers: dict[str, int] = {}
    words, new = [], []
    for sentence in document.sentences:
        known = len(numbers)
        words.append([numbers.setdefault(word, len(numbers)) for word in _WORD.findall(sentence.lower())])
        new.append(len(numbers) - known)
    holds = np.zeros((len(document), min(len(numbers), _WORD_COLUMNS)))
    for row, used in zip(holds, words, strict=True):
        row[[number % _WORD_COLUMNS for number in used]] = 1
    rare_words = unit(holds * np.log((len(document) + 1) / holds.sum(axis=0)))
    directions = document.shared(_directions)
    like_lead = directions @ directions[0]
    like_lead[0] = like_lead[1:].max(initial=-1)
    openings = (sentence.lstrip("([")[:1] for sentence in document.sentences)
    return {
        "near_start": 1 / (1 + np.arange(len(document))),
        "new_words": np.log1p(new),
        "repeats": np.tril(rare_words @ rare_words.T, -1).max(axis=1) ** 3,
        "like_lead": _standardised(like_lead),
        "capital": np.array([first.isalpha() and not first.islower() for first in openings], dtype=float),
        "full_stop": np.array([sentence.endswith(_FULL_STOPS) for sentence in document.sentences], dtype=float),
    }


def of_earlier(document: Document, earlier: Sequence[EarlierReading]) -> Signs:
    """Likeness to what this person accepted, and did not reject, as they read other articles."""
    taste, count = np.zeros(document.embeddings.shape[1]), 0
    for each in earlier[-_REMEMBERED:]:
        # A study's encoder may have been changed since.
        if len(set(each.accepts)) == 2 and each.document.embeddings.shape[1] == len(taste):
            accepts = np.array(each.accepts)
            taste += (accepts - accepts.mean()) @ each.document.shared(_directions)[list(each.shown)]
            count += 1
    return {"taste": _standardised(document.shared(_directions) @ taste) * count / (count + 3)}


def of_others(labels: Floats) -> Signs:
    """How much more than an average sentence each was wanted. An accept from a choosy reader counts for more."""
    given = ~np.isnan(labels)
    accepted = np.nan_to_num(labels)
    if not accepted.any():
        return {"others": np.zeros(labels.shape[1])}
    votes = accepted / np.sqrt((accepted.sum(axis=1) / given.sum(axis=1)).clip(0.05))[:, None]
    vote_counts = np.pad(votes.sum(axis=0) / votes[given].mean(), 1, mode="edge")
    # Interest comes in runs, so a little of each vote goes to the sentence on either side.
    vote_counts = np.convolve(vote_counts, [0.1, 0.8, 0.1], "valid")
    return {"others": np.log((vote_counts + 5) / (given.sum(axis=0) + 5))}


def of_answers(document: Document, shown: Sequence[int], accepts: Sequence[bool], expected: Floats) -> Signs:
    """What is left of this reading's answers, once the person's own rate and what others wanted are allowed for."""
    if not shown:
        return {"last_answer": np.zeros(len(document)), "like_accepted": np.zeros(len(document))}
    rate = (sum(accepts) + 1.2) / (len(accepts) + 4)
    surprises = np.subtract(accepts, rate) - (expected[shown] - expected[shown].mean())
    directions = document.shared(_directions)
    likeness = directions @ (surprises @ directions[shown]) / np.sqrt(len(shown) + 2)
    return {
        "last_answer": surprises[-1] * np.exp(-abs(np.arange(len(document)) - shown[-1]) / 1.5),
        # Nobody wants what they accepted a second time.
        "like_accepted": likeness * (1 - np.cbrt(document.shared(of_text)["repeats"])) ** 2,
    }


def label_rows(document: Document, others: Sequence[Mapping[int, bool]]) -> Floats:
    """Person x sentence, with NaN where there is no label."""
    rows = [[labels.get(i, np.nan) for i in range(len(document))] for labels in others if labels]
    return np.array(rows, dtype=float).reshape(-1, len(document))


def _directions(document: Document) -> Floats:
    units = unit(document.embeddings)
    return read_only(unit((units - units.mean(axis=0)).round(12)))


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / max(values.std(), 1e-6))
