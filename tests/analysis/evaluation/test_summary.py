import numpy as np
import pandas as pd
import pytest

from analysis.evaluation.summary import clustered


@pytest.mark.slow
def test_with_hundreds_of_people_and_articles_a_clustered_interval_holds_the_mean_nine_times_in_ten():
    rng, held = np.random.default_rng(0), []
    for _ in range(1000):
        # Some people do far more than others, as on a crowd platform.
        people, articles = (250 * rng.random(1250) ** 2).astype(int), np.arange(1250) // 5
        values = rng.normal(size=250)[people] + rng.normal(size=250)[articles] + rng.normal(size=1250)
        _, _, low, high, _ = clustered(pd.DataFrame({"participant": people, "article": articles}), values, 0.9)
        held.append(low < 0 < high)
    assert 0.87 < np.mean(held) < 0.93
