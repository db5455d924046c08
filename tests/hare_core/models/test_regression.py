import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from hare_core import Document
from hare_core.models.regression import Regression
from tests.hare_core.documents import made_up


@pytest.mark.parametrize(("width", "scale"), [(768, 1), (768, 0.06), (3, 1), (64, 10)])
@pytest.mark.parametrize("seed", range(3))
def test_predictions_are_scikit_learns_after_every_answer(seed, width, scale):
    points = made_up(seed, n=30, width=width).embeddings * scale
    points[[9, 17]], points[12] = points[3], 0
    answers = [True, False, *(np.random.default_rng(seed).random(28) < 0.6).tolist()]
    regression = Regression(Document(points))
    regression.add(0, answers[0])
    for last in range(1, 29):
        regression.add(last, answers[last])
        exact = LogisticRegression(tol=1e-8, solver="newton-cg").fit(points[: last + 1], answers[: last + 1])
        margins = exact.decision_function(points)
        clear = [i for i in range(last + 1, 30) if abs(margins[i]) > 1e-4]
        assert [regression.predicts_accept(i) for i in clear] == list(margins[clear] > 0)


def test_opposite_answers_to_one_sentence_predict_a_reject_as_in_scikit_learn():
    regression = Regression(Document([[1.0, 2.0]] * 3))
    regression.add(0, True)
    regression.add(1, False)
    assert not regression.predicts_accept(2)
