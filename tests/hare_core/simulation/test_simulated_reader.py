from dataclasses import replace

import numpy as np
import pytest

from hare_core import ORACLES, READERS, Document, SimulatedReader, create, draw_reader, score
from tests.hare_core.documents import made_up


def readers(kind, count=1000):
    document, rng = made_up(0, n=20), np.random.default_rng(0)
    return [draw_reader(document, rng, READERS[kind]) for _ in range(count)]


@pytest.mark.parametrize(("kind", "shortest"), [("paper", 1), ("scattered", 1), ("long", 8)])
def test_lengths_fill_their_range_and_set_the_threshold(kind, shortest):
    drawn = readers(kind)
    assert {reader.length for reader in drawn} == set(range(shortest, 21))
    assert all(reader.threshold == 1 - reader.length / 20 for reader in drawn)


def test_an_untied_readers_threshold_says_nothing_of_their_length():
    lengths, thresholds = np.transpose([(reader.length, reader.threshold) for reader in readers("untied")])
    assert abs(np.corrcoef(lengths, thresholds)[0, 1]) < 0.1
    assert np.quantile(thresholds, [0, 0.5, 1]) == pytest.approx([0, 0.5, 1], abs=0.05)


@pytest.mark.parametrize(("kind", "concepts"), [("paper", 4), ("scattered", 6)])
def test_a_reader_has_one_weight_for_each_concept_and_the_largest_is_one(kind, concepts):
    document = Document(np.eye(concepts).repeat(3, axis=0))
    importance = draw_reader(document, np.random.default_rng(0), READERS[kind]).importance
    assert len(set(importance.round(9))) == concepts
    assert importance.max() == pytest.approx(1)


def test_a_sentence_above_the_threshold_is_more_likely_accepted_than_not():
    noisy = SimulatedReader(np.full(5000, 0.6), 1, threshold=0.5, noise=0.1, luck=np.random.default_rng(0).random(5000))
    assert np.mean(noisy.accepts) == pytest.approx(1 / (1 + np.exp(-1)), abs=0.02)
    assert np.mean(replace(noisy, noise=0.01).accepts) > 0.999


def test_a_reader_stops_after_their_length_or_at_the_end():
    reader = SimulatedReader(np.ones(9), length=3, threshold=0, noise=0.1, luck=np.zeros(9))
    assert reader.read(create("show_modulo", made_up(0, n=9))) == [0, 2, 4]
    assert reader.read(create("show_modulo", made_up(0, n=9), k=5)) == [0, 5]


def test_nothing_scores_0_and_everything_100():
    document, importance = made_up(0), np.linspace(0.1, 1, 25)
    assert score(document, importance, []) == 0
    assert score(document, importance, range(25)) == pytest.approx(100)


@pytest.mark.parametrize("oracle", ORACLES)
def test_an_oracle_chooses_as_many_sentences_as_will_be_read_even_among_repeats(oracle):
    document = Document(np.vstack([np.zeros(64), made_up(0, n=3).embeddings.repeat(3, axis=0)]))
    for seed in range(20):
        reader = draw_reader(document, np.random.default_rng(seed))
        assert len(set(ORACLES[oracle](document, reader, seed))) == reader.length
