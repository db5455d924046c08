"""`personal_gain` for the trials of an export. surveys/study/personal_gain.py defines the measure."""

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
