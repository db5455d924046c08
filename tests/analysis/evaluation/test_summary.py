import numpy as np
import pytest

from analysis.evaluation.summary import clustered


@pytest.mark.slow
@pytest.mark.parametrize("count", [55, 250])
def test_with_many_people_and_articles_a_clustered_interval_holds_the_mean_nine_times_in_ten(count):
    rng, held = np.random.default_rng(0), []
    for _ in range(1000):
        # Some people do far more than others, as on a crowd platform.
        people, articles = (count * rng.random(5 * count) ** 2).astype(int), np.arange(5 * count) // 5
        values = rng.normal(size=count)[people] + rng.normal(size=count)[articles] + rng.normal(size=5 * count)
        _, _, low, high, _ = clustered([people, articles], values, 0.9)
        held.append(low < 0 < high)
    assert 0.87 < np.mean(held) < 0.93
