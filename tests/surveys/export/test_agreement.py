from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surveys.export.agreement import AcceptCounts, agreement

TEXT = st.lists(st.lists(st.booleans(), min_size=4, max_size=4), min_size=1, max_size=5)  # each reader's labels


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(TEXT, max_size=3))
def test_alpha_is_that_of_counting_every_pair_of_labels(texts):
    found = agreement(AcceptCounts(len(text), list(map(sum, zip(*text, strict=True)))) for text in texts)
    sentences = [labels for text in texts if len(text) > 1 for labels in zip(*text, strict=True)]
    if not sentences:
        assert found is None
        return

    def disagreement(labels):
        return sum(one != other for one, other in permutations(labels, 2)) / (len(labels) - 1)

    pooled = [label for labels in sentences for label in labels]
    observed, expected = sum(map(disagreement, sentences)), disagreement(pooled)
    assert found.observed == pytest.approx(1 - observed / len(pooled))
    assert found.alpha == (pytest.approx(1 - observed / expected) if expected else None)
