from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import articles
from articles.folder import SAMPLE
from hare_core import READERS, Document, create, draw_reader, reading, score
from hare_core.models.lookahead.belief import Belief, Prior
from hare_core.models.lookahead.features import features_of_showing
from hare_core.models.lookahead.rule import fitted_rule
from tests.hare_core.documents import made_up


@pytest.fixture(scope="module")
def sample():
    """The rule was not fitted on these."""
    return [articles.unpack(article.features) for article in articles.load(SAMPLE)]


def advantage(name, documents, kind):
    rng, gains = np.random.default_rng(0), []
    for document in documents * 30:
        reader = draw_reader(document, rng, READERS[kind])
        shown = reader.read(create(name, document))
        gains.append(
            score(document, reader.importance, shown) - score(document, reader.importance, range(reader.length))
        )
    return np.mean(gains)


@pytest.mark.slow
@pytest.mark.parametrize("kind", READERS)
def test_it_beats_the_control_and_the_papers_best_model_with_every_reader(sample, kind):
    assert advantage("lookahead", sample, kind) > max(0, advantage("hide_all_similar", sample, kind))


def test_it_does_not_look_at_the_concepts_that_readers_are_made_of(sample):
    document, accepts = sample[0], [i % 3 == 0 for i in range(len(sample[0]))]
    misled = Document(document.embeddings, concepts=-document.concepts[:2])
    assert list(reading(create("lookahead", misled), accepts)) == list(reading(create("lookahead", document), accepts))


def test_rejects_make_it_expect_a_shorter_reading_and_never_one_that_is_over(sample):
    belief = Belief.at_start(Prior.of(sample[0]), readings=2)
    for i in range(4):
        belief.observe(i, slice(None), np.array([False, True]))
    lengths, _ = belief.lengths_and_importance()
    rejecting, accepting = lengths @ np.arange(lengths.shape[1]) / lengths.sum(axis=1)
    assert rejecting < accepting
    assert not lengths[:, :4].any()


def test_the_features_of_a_reading_are_the_same_alone_as_among_others(sample):
    belief = Belief.at_start(Prior.of(sample[1]), readings=3)
    belief.observe(0, np.array([True, False, True]), np.array([True, False]))
    alone = replace(belief, posterior=belief.posterior[2:], covered=belief.covered[2:], shown=belief.shown[2:])
    for name, among_others in features_of_showing(belief, 1).items():
        assert features_of_showing(alone, 1)[name][0] == pytest.approx(among_others[2], abs=1e-3), name


def test_the_rule_has_weights_for_each_column_of_the_features_and_finds_them_by_name(sample):
    features, rule = features_of_showing(Belief.at_start(Prior.of(sample[0])), 3), fitted_rule()
    assert {name: len(rows) for name, rows in rule.hidden.items()} == {
        name: each.size for name, each in features.items()
    }
    assert rule(dict(reversed(features.items()))) == rule(features)


@pytest.mark.filterwarnings("error")
def test_gaps_in_a_long_article_are_short_enough_for_a_tap():
    shown = list(reading(create("lookahead", made_up(0, n=300)), [False] * 300))
    assert max(after - before - 1 for before, after in pairwise([-1, *shown])) == 3


def test_a_reader_gets_the_same_sentences_after_other_readers_as_alone():
    used, rng = made_up(0, n=14), np.random.default_rng(0)
    readers = (rng.random((30, 14)) < rng.random((30, 1))).tolist()
    alone = [list(reading(create("lookahead", made_up(0, n=14)), accepts)) for accepts in readers]
    assert [list(reading(create("lookahead", used), accepts)) for accepts in readers] == alone
    assert len(set(map(tuple, alone))) > 1
