"""What an audience likes to read about, learnt from its labels of other articles.

A ridge regression predicts how often a sentence was accepted, relative to the rest of its article, from its embedding
and its words. The prediction is the feature `audience`. For an article that is itself among the labelled ones, it is
made as if that article had been left out. So the fit of the coefficients sees how well it does on new articles.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hare_core.document import Document, Floats, unit_rows
from hare_core.models.forecast.features import WORD, Features, directions

_TOKEN = re.compile(rf"{WORD.pattern}|\S")  # a word or a punctuation mark
_TOKEN_COLUMNS = 4096  # tokens are hashed into this many
_PENALTY = 20  # the ridge penalty. A sentence's embedding and its words each have a length of about 1


class Audience:
    """The regression. `labelled` has each article with its labels, a row for each reader. It may be empty."""

    def __init__(self, labelled: Iterable[tuple[Document, Floats]] = ()) -> None:
        # One text may have been labelled under several ids. They are left out together.
        documents, labels = {}, defaultdict[tuple[str, ...], list[Floats]](list)
        for document, rows in labelled:
            documents[document.sentences] = document
            labels[document.sentences].extend(rows)
        self._width = max((document.embeddings.shape[1] for document in documents.values()), default=0)
        self._left_out: dict[tuple[str, ...], Floats] = {}
        if not documents:
            return
        vectors = np.concatenate([self._vectors(document) for document in documents.values()])
        targets = np.concatenate([np.mean(rows, axis=0) - np.mean(rows) for rows in labels.values()])
        targets /= max(targets.std(), 1e-6)
        # There are fewer sentences than columns, so the regression is solved in its dual form, with a weight for each
        # sentence. One inverse then also gives the predictions with each article left out.
        inverse = np.linalg.inv(vectors @ vectors.T + _PENALTY * np.eye(len(vectors), dtype=np.float32))
        dual_weights = inverse @ targets.astype(np.float32)
        self._weights = dual_weights @ vectors
        start = 0
        for text in documents:
            own = slice(start, start + len(text))
            self._left_out[text] = targets[own] - np.linalg.solve(inverse[own, own], dual_weights[own])
            start = own.stop

    def features(self, document: Document) -> Features:
        """Returns `audience`, which is 0 if nothing was labelled."""
        if not self._left_out:
            return {"audience": np.zeros(len(document))}
        if document.sentences in self._left_out:
            return {"audience": self._left_out[document.sentences]}
        return {"audience": (self._vectors(document) @ self._weights).astype(float)}

    def _vectors(self, document: Document) -> NDArray[np.float32]:
        """Returns a row for each sentence: its embedding and then its words, both less the article's mean."""
        has_token = np.zeros((len(document), _TOKEN_COLUMNS))
        for row, sentence in zip(has_token, document.sentences, strict=True):
            tokens = _TOKEN.findall(sentence.lower())
            row[[crc32(token.encode(errors="replace")) % _TOKEN_COLUMNS for token in tokens]] = 1
        words = unit_rows(has_token)
        # Embeddings of another size come from another encoder, or stand in for missing ones. Only the words count then.
        is_comparable = document.embeddings.shape[1] == self._width
        embeddings = document.shared(directions) if is_comparable else np.zeros((len(document), self._width))
        return np.hstack([embeddings, words - words.mean(axis=0)], dtype=np.float32)
