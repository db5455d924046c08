"""What the first release's exports lack, worked out from what they hold."""

import numpy as np
import pandas as pd

from analysis.export.study import ExportedStudy
from surveys.study.measures import trial_measures

LATER_MEASURES = ("advantage", "percent_hidden", "reading_seconds")
LATER_COLUMNS = (
    *LATER_MEASURES,
    "quiz",
    "channel",
    "clock",
    "n_hidden",
    "wait_seconds",
    "accepted_later",
    "seconds_later",
)


def with_history(study: ExportedStudy, trials: pd.DataFrame) -> ExportedStudy:
    """The declared plan and the wordings' numbers, as the trials show them."""
    # Questions outside a trial were asked just before a person's first one.
    first = trials.sort_values("order").drop_duplicates("participant")
    variants: dict[str, dict[str, int]] = {version: {} for version in study.versions}
    for question in study.questions:
        rows = trials if question.when == "article" else first
        for version, number in rows.groupby("study_version")[f"{question.name}_variant"].max().dropna().items():
            variants[str(version)][question.name] = int(number)
    ran = set(trials["study_version"][trials["order"] > 0])
    plans = (design.analysis for version, design in study.versions.items() if version in ran and not study.pilot)
    return study.model_copy(update={"variants": variants, "declared": study.declared or next(plans, None)})


def later_measures(study: ExportedStudy, trials: pd.DataFrame, sentences: pd.DataFrame) -> pd.DataFrame:
    """LATER_MEASURES of each trial whose reading ended."""
    lengths = {version: [len(text) for text in article.sentences] for version, article in study.articles.items()}
    state, label, seconds = (sentences[name].to_numpy() for name in ("state", "label", "seconds"))
    places = sentences.groupby("trial", sort=False).indices
    ended, rows = trials.dropna(subset="ended_by"), []
    for trial, text, version, ended_by in ended[["trial", "article_version", "study_version", "ended_by"]].to_numpy():
        own = places[trial]
        read, hidden = np.flatnonzero(state[own] == "read").tolist(), np.sum(state[own] == "hidden")
        labels = [None if np.isnan(value) else bool(value) for value in label[own].tolist()]
        measures = trial_measures(lengths[text], read, labels, ended_by, study.versions[version].budget)
        passed = hidden + len(read)
        rows.append((measures["advantage"], 100 * hidden / passed if passed else None, seconds[own][read].sum()))
    return pd.DataFrame(rows, ended.index, LATER_MEASURES, dtype=float).reindex(trials.index)
