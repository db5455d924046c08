from dataclasses import replace

import numpy as np
import pytest

import articles
from articles.folder import features_path
from articles.prepare.encoder import load_encoder
from articles.prepare.prepared import Prepared
from tests.articles.stories import FINAL, MOSS


@pytest.mark.slow
def test_texts_that_are_encoded_together_get_the_rows_of_one_plain_call(tmp_path):
    texts = [replace(FINAL, sentences=FINAL.sentences[:9] * 2), replace(MOSS, sentences=MOSS.sentences[:7])]
    settings = articles.DEFAULT_ENCODER, "en"
    assert list(Prepared(tmp_path, *settings).prepare(texts)) == texts
    stored = [articles.unpack(features_path(tmp_path, text, *settings).read_bytes()).embeddings for text in texts]
    plain = load_encoder(articles.DEFAULT_ENCODER).encode([s for text in texts for s in text.sentences])
    np.testing.assert_allclose(np.concatenate(stored), plain, atol=1e-4)
