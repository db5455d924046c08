"""An export folder, read and checked."""

import json
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.export.sheets import MAX_BYTES, REMEDY, Sheet, read_sheet
from analysis.statistics.measures import SCALES, Scale
from articles import read_text
from hare_core.errors import InputError
from surveys.study.design import PRACTICE_ARM

Json = dict[str, Any]
_COUNT, _FLAG = (0, np.inf), (0, 1)
_STUDY_KEYS = {"title", "pilot", "design", "versions", "articles", "current_articles"}
_STATUSES = ("complete", "interrupted", "reading", "rating", "labelling")
_STATES = ("read", "hidden", "unreached")
_TRIAL_KEYS = ("participant", "trial", "article", "model", "status", "study_version", "article_version")
_TRIAL_COUNTS = (
    "order",
    "seed",
    "model_variant",
    "n_sentences",
    "n_read",
    "n_accepted",
    "n_labelled",
    "n_missed",
)
_TRIAL_TEXTS = ("excluded", "ended_by", "ratings_not_asked", "algorithm", "parameters", "source")
_SENTENCES = Sheet("sentences.csv", ("trial", "state"), (), {"position": _COUNT, "accepted": _FLAG, "seconds": _COUNT})
_WITHDRAWALS = Sheet("withdrawals.csv", ("stage",), ("model",), {"count": _COUNT})


@dataclass(frozen=True, repr=False)
class Export:
    """`study` is study.json. `trials` has every trial, the excluded and the practice article included."""

    folder: Path
    study: Json
    trials: pd.DataFrame
    participants: pd.DataFrame
    withdrawals: pd.DataFrame

    @property
    def design(self) -> Json:
        design: Json = self.study["design"]
        return design

    @property
    def mark(self) -> str:
        """What every figure and table must say of these data. Empty for real trials."""
        simulated = self.participants["simulated"] == 1
        if simulated.any() or (self.trials["simulated"] == 1).any():
            return "SIMULATED DATA" if simulated.all() else "PILOT DATA, PARTLY SIMULATED"
        return "PILOT DATA" if self.study["pilot"] else ""

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """`trial, state, position, accepted, seconds`, in the order of `trials` and then by position.

        The text is left out, as it is most of the file: `study["articles"]` has it once.
        """
        path, sentences = self.folder / _SENTENCES.name, read_sheet(self.folder, _SENTENCES, others=False)
        _require_known(path, sentences, "state", _STATES)
        owner = pd.Index(self.trials["trial"]).get_indexer(pd.Index(sentences["trial"]))
        order = np.lexsort((sentences["position"], owner))
        # Rows of a trial that was deleted from trials.csv go with it.
        sentences = sentences.take(order[owner[order] >= 0]).reset_index(drop=True)
        in_place = sentences["position"] == sentences.groupby("trial", sort=False).cumcount()
        found = in_place.map({True: 1, False: -np.inf}).groupby(sentences["trial"]).sum()
        wrong = self.trials["trial"][found.reindex(self.trials["trial"]).to_numpy() != self.trials["n_sentences"]]
        if len(wrong):
            raise InputError(
                f"{path}: sentences of trial {wrong.iloc[0]} are missing or doubled "
                f"(a spreadsheet keeps only the first million rows). {REMEDY}"
            )
        return sentences

    def __repr__(self) -> str:
        trials = (self.trials["model"] != PRACTICE_ARM).sum()
        return f"<Export {self.study['title']!r}: {len(self.participants)} people, {trials} trials {self.mark}>"


def read_export(folder: str | Path) -> Export:
    """Read the folder that `hare export` wrote."""
    folder = Path(folder).expanduser()
    if not (folder / "trials.csv").is_file():
        raise InputError(f"{folder} is not an export: it has no trials.csv. Make one with `hare export DIR`.")
    study = _read_study(folder / "study.json")
    ratings, choices = _questions(study)
    answers = [option for options in choices.values() for option in options]
    per_person = {f"{name}_variant": _COUNT for name in choices} | {"simulated": _FLAG}
    people = read_sheet(folder, Sheet("participants.csv", ("participant", "stage"), choices, per_person, answers))
    numbers = SCALES | ratings | per_person | {f"{name}_variant": _COUNT for name in ratings}
    numbers |= dict.fromkeys([*_TRIAL_COUNTS, "median_seconds", "longest_pause"], _COUNT)
    trials = read_sheet(folder, Sheet("trials.csv", _TRIAL_KEYS, (*_TRIAL_TEXTS, *choices), numbers, answers))

    _check_trials(folder / "trials.csv", trials, study)
    _check_people(folder / "participants.csv", people, trials)
    for name, options in choices.items():
        _require_known(folder / "participants.csv", people, name, options)
        _require_known(folder / "trials.csv", trials, name, options)
    trials = trials.reset_index(drop=True)
    # So that `intervals` knows the scale of this study's own ratings.
    trials.attrs["scales"] = ratings
    return Export(folder, study, trials, people.reset_index(drop=True), read_sheet(folder, _WITHDRAWALS))


def _questions(study: Json) -> tuple[dict[str, Scale], dict[str, list[str]]]:
    """Over all versions: each rating's widest scale, and each one-time choice's options."""
    ratings: dict[str, Scale] = {}
    choices: dict[str, list[str]] = {}
    for design in (*study["versions"].values(), study["design"]):
        for rating in design["ratings"]:
            ratings[rating["name"]] = max((1, rating["points"]), ratings.get(rating["name"], (1, 1)))
        for choice in design["choices"]:
            choices.setdefault(choice["name"], []).extend(choice["options"])
    return ratings, choices


def _read_study(path: Path) -> Json:
    try:
        study = json.loads(read_text(path, MAX_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. {REMEDY}") from error
    if not isinstance(study, dict) or not study.keys() >= _STUDY_KEYS:
        raise InputError(f"{path}: is not the study.json of an export. Export again with `hare export`.")
    return study


def _check_trials(path: Path, trials: pd.DataFrame, study: Json) -> None:
    arms = {arm["name"] for design in study["versions"].values() for arm in design["arms"]}
    _require_unique(path, trials, "trial")
    _require_known(path, trials, "status", _STATUSES)
    _require_known(path, trials, "model", {*arms, PRACTICE_ARM})
    _require_known(path, trials, "study_version", study["versions"])
    _require_known(path, trials, "article_version", study["articles"])
    if len(empty := trials.index[trials[list(_TRIAL_COUNTS)].isna().any(axis=1)]):
        raise InputError(f"{path}, row {empty[0]}: is cut short, or one of its counts is empty. {REMEDY}")


def _check_people(path: Path, people: pd.DataFrame, trials: pd.DataFrame) -> None:
    _require_unique(path, people, "participant")
    if unlisted := set(trials["participant"]) - set(people["participant"]):
        raise InputError(f"{path}: has no row for participant {min(unlisted)}, who is in trials.csv. {REMEDY}")


def _require_known(path: Path, table: pd.DataFrame, column: str, known: Container[str]) -> None:
    for row, value in table[column].dropna().drop_duplicates().items():
        if value not in known:
            raise InputError(
                f"{path}, row {row}: {column} {value!r} is not one of this study's. "
                f"A spreadsheet may have changed it. {REMEDY}"
            )


def _require_unique(path: Path, table: pd.DataFrame, column: str) -> None:
    for row, value in table[column][table[column].duplicated()].items():
        raise InputError(f"{path}, row {row}: {column} {value} is there twice. {REMEDY}")
