import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from hare_core import Document, create, find_concepts
from hare_core.errors import InputError
from tests.hare_core.documents import made_up


def test_similarity_is_scikit_learns_even_for_a_zero_vector():
    embeddings = np.vstack([made_up(0).embeddings, np.zeros(64)])
    assert Document(embeddings).similarity == pytest.approx(cosine_similarity(embeddings), abs=1e-11)


def test_half_precision_embeddings_do_not_overflow():
    assert Document(np.full((2, 768), 100, np.float16)).similarity == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "one row for each sentence"),
        (([1, 2],), "one row for each sentence"),
        (([[1, np.nan]],), "NaN"),
        ((np.eye(3), {"sum_basic": [1, 2]}), "each of 3 sentences"),
        ((np.eye(3), None, np.eye(2)), "rows of 3"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Document(*arguments)


def test_a_missing_ranking_is_named():
    with pytest.raises(InputError, match="no lex_rank scores"):
        create("gen_fixed", Document(np.eye(3)), summarizer="lex_rank")


def test_no_model_can_change_what_others_share():
    document = made_up(0)
    shared = [document.embeddings, document.similarity, document.concepts, document.concept_similarity]
    assert not any(array.flags.writeable for array in [*shared, *document.rankings.values()])


def test_shared_work_is_done_once_for_each_argument():
    calls = []

    def work(document, argument):
        calls.append(argument)
        return argument * len(document)

    document = made_up(0, n=3)
    assert [document.shared(work, argument) for argument in (1, 2, 1)] == [3, 6, 3]
    assert calls == [1, 2]


@pytest.mark.filterwarnings("error")
def test_there_are_no_more_concepts_than_distinct_sentences():
    assert sorted(find_concepts([[1, 0], [0, 1]] * 5).tolist()) == [[0, 1], [1, 0]]
