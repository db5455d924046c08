"""`personal_gain` for the trials of an export, and the values that its intervals are fitted to.

surveys/study/personal_gain.py defines the measure. The gains of one article are not independent. A summary that would
suit anyone raises its own reader's gain, and lowers the other readers' by as much in all. So the gains vary far more
than their mean does, and intervals fitted to them are up to twice too wide. `pseudo_values` have the same mean in
each article and arm, and can be treated as any other measure's values are.
"""

import pandas as pd

from analysis.export.folder import Export
from analysis.statistics.selection import counted
from surveys.study.personal_gain import personal_gains

# Trials are compared if they agree in these. An edited text or a redefined arm gives other summaries for other reasons.
_SAME_TEXT_AND_ARM = ["article", "article_version", "model", "model_variant"]


def with_personal_gain(trials: pd.DataFrame, export: Export) -> pd.DataFrame:
    """These rows of `export.trials`, with the column `personal_gain`, and `others_gain` for its intervals.

    Each trial is compared only with others among these rows, so call this again after dropping or excluding some.
    An excluded trial has no value, and is compared with nobody.
    """
    ids = counted(trials)["trial"]
    ended = export.trials[export.trials["trial"].isin(ids) & export.trials["ended_by"].notna()]
    data = dict(export.ended_trials())
    groups = ended.groupby(_SAME_TEXT_AND_ARM).ngroup().tolist()
    gains = personal_gains([data[trial] for trial in ended["trial"]], groups)._asdict()
    return trials.assign(**{name: trials["trial"].map(pd.Series(gains[name], ended["trial"])) for name in gains})


def effect_on_total(trials: pd.DataFrame) -> "pd.Series[float]":
    """Each trial's own gain, plus what its summary added to the other readers' gains beyond the average summary."""
    gain = trials["personal_gain"].astype(float)
    others_gain = trials["others_gain"].astype(float).where(gain.notna())
    by_cell = others_gain.groupby([trials["model"], trials["article"]], observed=True)
    return gain + others_gain - by_cell.transform("mean")


def pseudo_values(trials: pd.DataFrame) -> "pd.Series[float]":
    """The jackknife's value for each trial: its article's total gain in that arm, less the total without this reader.

    Without one of two readers there would be no gain, so both get their mean.
    """
    effect = effect_on_total(trials)
    by_cell = effect.groupby([trials["model"], trials["article"]], observed=True)
    mean, n = by_cell.transform("mean"), by_cell.transform("count")
    # Rounding keeps values that are equal from seeming to vary.
    return (mean + (effect - mean) * (n - 1) / (n - 2).clip(lower=1)).round(12)
