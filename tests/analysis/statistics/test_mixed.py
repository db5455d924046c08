import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis.statistics import mixed

# Made by benchmarks/lme4.py, with lme4 1.1-31 and lmerTest 3.1-3.
LME4 = json.loads(Path(__file__).with_name("lme4.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", LME4, ids=lambda case: "-".join(map(str, case["case"])))
def test_the_pooled_model_agrees_with_lmertest_to_three_digits(case):
    trials = pd.DataFrame(case["trials"])
    means = analysis.intervals(trials, "y", method="pooled")[["mean", "se", "df"]]
    differences = analysis.compare(trials, "y", "0", method="pooled")[["difference", "se", "df"]]
    np.testing.assert_allclose(np.vstack([means, differences]), case["lmerTest"], rtol=2e-4)


def textbook(values, arm, person, article, variances, loadings):
    """The cushioned REML deviance, the means and their covariance, from the full covariance matrix."""
    x, residuals = np.eye(arm.max() + 1)[arm], variances[2:]
    v = variances[0] * (person[:, None] == person) + variances[1] * (article[:, None] == article)
    inverse = np.linalg.inv(v * np.outer(loadings[arm], loadings[arm]) + np.diag(residuals[arm]))
    covariance = np.linalg.inv(x.T @ inverse @ x)
    means = covariance @ x.T @ inverse @ values
    errors = values - x @ means
    penalty = mixed.CUSHION * (pd.Series(values).groupby(arm).var() / residuals).sum()
    logs = -np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(covariance)[1]
    return logs + errors @ inverse @ errors + penalty, means, covariance


@pytest.mark.parametrize("case", [1, 9, 12])
def test_a_variance_for_each_arm_minimises_the_textbook_deviance(case):
    trials = pd.DataFrame(LME4[case]["trials"])
    arm, person, article = (pd.factorize(trials[name])[0] for name in ("model", "participant", "article"))
    values = trials["y"].to_numpy()
    fit = mixed.fit(values, arm, {"person": person, "article": article})
    found = np.array([fit.intercepts["person"], fit.intercepts["article"], *fit.residuals])
    deviance, means, covariance = textbook(values, arm, person, article, found, fit.loadings)
    np.testing.assert_allclose(fit.means, means, rtol=1e-6)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-6)
    for step in (*(0.02 * np.eye(len(found))), *(-0.02 * np.eye(len(found)))):
        assert textbook(values, arm, person, article, found * (1 + step), fit.loadings)[0] >= deviance
