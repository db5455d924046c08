"""Models run against the labels that people gave, as if each had met each model.

This assumes that a person's labels, and how much they read, would have been the same in another context.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

import articles
from analysis.evaluation.candidates import Candidate
from analysis.export.folder import Export
from analysis.statistics.estimates import intervals
from analysis.statistics.selection import counted
from articles.files import read_bytes
from hare_core import Document, reading
from hare_core.errors import InputError
from surveys.export.measures import reading_measures
from surveys.export.spreadsheet import escape

MEASURES = ("coverage", "coverage_gain", "percent_read", "acceptance_rate")
BOUNDS = ("lower", "upper")


@dataclass(frozen=True)
class Labelled:
    """A complete trial."""

    trial: str
    participant: str
    article: str
    article_version: str
    seed: int
    accepts: tuple[bool, ...]
    n_read: int
    stopped: bool  # otherwise the model ran out of sentences, and they might have read on

    @property
    def most(self) -> int:
        """The most sentences that this person may have been willing to read."""
        return self.n_read if self.stopped else len(self.accepts)


def labelled_trials(export: Export) -> list[Labelled]:
    """The complete trials that count, with those of one article together."""
    trials = counted(export.trials)
    trials = trials[trials["status"] == "complete"].sort_values("article_version", kind="stable")
    if trials.empty:
        return []
    accepted = export.sentences["accepted"].to_numpy(dtype=float)
    rows = export.sentences.groupby("trial", sort=False).indices
    found = []
    for trial in trials.to_dict("records"):
        labels = accepted[rows[trial["trial"]]]
        if np.isnan(labels).any() or trial["ended_by"] not in ("stop", "end"):
            raise InputError(
                f"{export.folder}: trial {trial['trial']} is complete, yet lacks a label or its ended_by. "
                "Export again with `hare export`."
            )
        found.append(
            Labelled(
                trial=trial["trial"],
                participant=trial["participant"],
                article=trial["article"],
                article_version=trial["article_version"],
                seed=int(trial["seed"]),
                accepts=tuple((labels == 1).tolist()),
                n_read=int(trial["n_read"]),
                stopped=trial["ended_by"] == "stop",
            )
        )
    return found


def replay(
    export: Export, trials: Sequence[Labelled], candidates: Sequence[Candidate]
) -> Iterator[list[dict[str, object]]]:
    """For each trial, a row for each candidate: what it shows, and each measure's two bounds."""
    builders = [candidate.builder() for candidate in candidates]

    @lru_cache(maxsize=1)
    def document(version: str, sentences: int) -> Document:
        path = export.folder / "features" / f"{version}.npz"
        try:
            unpacked = articles.unpack(read_bytes(path))
        except (ValueError, KeyError, EOFError, BadZipFile):
            unpacked = None
        if unpacked is None or len(unpacked) != sentences:
            raise InputError(f"{path}: missing or damaged. Export again, and keep the features folder.")
        return unpacked

    for trial in trials:
        article = document(trial.article_version, len(trial.accepts))
        rows = []
        for candidate, build in zip(candidates, builders, strict=True):
            with candidate.blamed(trial.article):
                offered = reading(build(article, trial.seed), trial.accepts)
                shown = list(islice(offered, trial.most))
            rows.append(
                {
                    "participant": trial.participant,
                    "trial": trial.trial,
                    "article": trial.article,
                    "model": candidate.name,
                    "shown": " ".join(map(str, shown[: trial.n_read])),
                    "perhaps_shown": " ".join(map(str, shown[trial.n_read :])),
                    **bounds(trial, shown),
                }
            )
        yield rows


def bounds(trial: Labelled, shown: Sequence[int]) -> dict[str, float]:
    """Each measure's least and greatest value over all the lengths that the person may have had.

    The ends alone would not do: acceptance and coverage gain rise and fall as one reads on.
    """
    accepted = [0, *accumulate(trial.accepts[i] for i in shown)]
    wanted = sum(trial.accepts)
    possible = [
        reading_measures(len(trial.accepts), read, accepted[read], wanted - accepted[read])
        for read in range(min(trial.n_read, len(shown)), len(shown) + 1)
    ]
    limits = {}
    for measure in MEASURES:
        values = [value for each in possible if (value := each[measure]) is not None]
        limits[f"{measure}_lower"] = min(values, default=np.nan)
        limits[f"{measure}_upper"] = max(values, default=np.nan)
    return limits


def save_trials(replayed: pd.DataFrame, mark: str, path: Path) -> None:
    names = {column: replayed[column].map(escape) for column in ("participant", "trial", "article", "model")}
    marked = replayed.assign(**names, **({"data": mark} if mark else {}))
    marked.round(6).to_csv(path, index=False, encoding="utf-8")


def summarize(replayed: pd.DataFrame) -> pd.DataFrame:
    """`measure, model, bound, n, mean, low, high, method`: each bound's mean with its 90% interval."""
    # Every model meets the same trials. In one fit they would pass for independent ones.
    by_model = [rows for _, rows in replayed.groupby("model", sort=False)]
    parts = [_both_bounds(rows, measure) for measure in MEASURES for rows in by_model]
    columns = ["measure", "model", "bound", "n", "mean", "low", "high", "method"]
    return pd.concat(parts, ignore_index=True)[columns]


def _both_bounds(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    fits = [intervals(rows.assign(**{measure: rows[f"{measure}_{bound}"]}), measure) for bound in BOUNDS]
    # The two fits weigh people a little differently, so bounds that nearly meet could cross.
    return pd.concat(fits).sort_values("mean", kind="stable").assign(measure=measure, bound=BOUNDS)
