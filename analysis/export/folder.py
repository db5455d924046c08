"""An export folder, read and checked."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.export.earlier import LATER_COLUMNS, LATER_MEASURES, later_measures, with_history
from analysis.export.sheets import REMEDY, Sheet, read_sheet
from analysis.export.study import ExportedStudy, read_study
from analysis.statistics.selection import Defaults
from hare_core.errors import InputError
from surveys.study.design import PRACTICE_ARM, Design
from surveys.study.measures import STANDARD, Scale
from surveys.study.questions import Rating

CHANNELS = ("telegram", "browser", "rehearsal")
_COUNT, _FLAG = (0, np.inf), (0, 1)
_STATUSES = ("complete", "interrupted", "reading", "rating", "labelling")
_STATES = ("read", "hidden", "unreached")
_TRIAL_KEYS = ("participant", "trial", "article", "model", "status", "study_version", "article_version")
_TRIAL_COUNTS = ("order", "seed", "model_variant", "n_sentences", "n_read", "n_accepted", "n_labelled", "n_missed")
_TRIAL_TEXTS = ("excluded", "ended_by", "ratings_not_asked", "algorithm", "parameters", "source", "channel", "clock")
_TRIAL_NUMBERS = ("median_seconds", "longest_pause", "quiz_variant", "n_hidden", "wait_seconds")
_SENTENCES = Sheet(
    "sentences.csv",
    ("trial", "state"),
    (),
    {"position": _COUNT, "accepted": _FLAG, "seconds": _COUNT, "accepted_later": _FLAG, "seconds_later": _COUNT},
)
_WITHDRAWALS = Sheet("withdrawals.csv", ("stage",), ("model",), {"count": _COUNT})


class Origin(Enum):
    """Who gave the answers. The value is what every figure and table must say of them."""

    REAL = ""
    PILOT = "PILOT DATA"
    PARTLY_SIMULATED = "PILOT DATA, PARTLY SIMULATED"
    SIMULATED = "SIMULATED DATA"


@dataclass(frozen=True, repr=False)
class Export:
    """`trials` has every trial, the excluded and the practice article included."""

    folder: Path
    study: ExportedStudy
    trials: pd.DataFrame
    participants: pd.DataFrame
    withdrawals: pd.DataFrame

    @property
    def design(self) -> Design:
        return self.study.design

    @property
    def origin(self) -> Origin:
        simulated = self.participants["simulated"] == 1
        if simulated.any() or (self.trials["simulated"] == 1).any():
            return Origin.SIMULATED if simulated.all() else Origin.PARTLY_SIMULATED
        return Origin.PILOT if self.study.pilot else Origin.REAL

    @property
    def mark(self) -> str:
        return self.origin.value

    @property
    def real_study(self) -> str | None:
        """The study's id, where there are real trials. Empty for an export that has no id."""
        return (self.study.id or "") if self.origin is Origin.REAL and len(self.trials) else None

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """The rows of sentences.csv, in the order of `trials` and then by position.

        `label` is the answer that the measures use: the later one, where read sentences were labelled again.
        The text is left out, as it is most of the file: `study.articles` has it once.
        """
        sheet = replace(_SENTENCES, optional=_optional(self.study))
        path, sentences = self.folder / sheet.name, read_sheet(self.folder, sheet, others=False)
        _require_known(path, sentences, "state", _STATES)
        owner = pd.Index(self.trials["trial"]).get_indexer(pd.Index(sentences["trial"]))
        order = np.lexsort((sentences["position"], owner))
        # Rows of a trial that was deleted from trials.csv go with it.
        order = order[owner[order] >= 0]
        sentences, owner = sentences.take(order).reset_index(drop=True), owner[order]
        in_place = sentences["position"] == np.arange(len(owner)) - np.searchsorted(owner, owner)
        found = np.bincount(owner, np.where(in_place, 1, -np.inf), len(self.trials))
        if len(wrong := self.trials["trial"][found != self.trials["n_sentences"]]):
            raise InputError(
                f"{path}: sentences of trial {wrong.iloc[0]} are missing or doubled "
                f"(a spreadsheet keeps only the first million rows). {REMEDY}"
            )
        sentences = sentences.reindex(columns=[*_SENTENCES.keys, *_SENTENCES.numbers])
        twice = [version for version, design in self.study.versions.items() if design.labelling == "all"]
        again = self.trials["study_version"].isin(twice).to_numpy()[owner] & (sentences["state"] == "read")
        return sentences.assign(label=sentences["accepted_later"].where(again, sentences["accepted"]))

    def __repr__(self) -> str:
        trials = (self.trials["model"] != PRACTICE_ARM).sum()
        return f"<Export {self.study.title!r}: {len(self.participants)} people, {trials} trials {self.mark}>"


def read_export(folder: str | Path) -> Export:
    """Read the folder that `hare export` wrote."""
    folder = Path(folder).expanduser()
    if not (folder / "trials.csv").is_file():
        raise InputError(f"{folder} is not an export: it has no trials.csv. Make one with `hare export DIR`.")
    study = read_study(folder / "study.json")
    people, trials = _read_people(folder, study), _read_trials(folder, study)
    if unlisted := set(trials["participant"]) - set(people["participant"]):
        path = folder / "participants.csv"
        raise InputError(f"{path}: has no row for participant {min(unlisted)}, who is in trials.csv. {REMEDY}")

    study = with_history(study, trials) if study.first_release else study
    export = Export(folder, study, trials, people, read_sheet(folder, _WITHDRAWALS))
    if lacking := [name for name in LATER_MEASURES if name not in trials]:
        trials[lacking] = later_measures(study, trials, export.sentences)[lacking]
    rules = study.design.analysis
    scales = _answers(study, trials_too=True)[0]
    trials.attrs.update(Defaults(scales=scales, baseline=study.design.baseline, level=rules.level))
    return export


def _optional(study: ExportedStudy) -> tuple[str, ...]:
    return "quiz_variant", *(LATER_COLUMNS if study.first_release else ())


def _answers(study: ExportedStudy, *, trials_too: bool) -> tuple[dict[str, Scale], dict[str, list[str]]]:
    """Over all versions: each rating's widest scale, and each choice's options."""
    scales: dict[str, Scale] = {}
    options = defaultdict[str, list[str]](list)
    for question in study.questions:
        if question.when == "article" and not trials_too:
            continue
        if isinstance(question, Rating):
            low, high = scales.get(question.name, (question.start, question.top))
            scales[question.name] = min(low, question.start), max(high, question.top)
        else:
            options[question.name] += question.options
    return scales, options


def _read_answers(folder: Path, sheet: Sheet, study: ExportedStudy, *, trials_too: bool) -> pd.DataFrame:
    """A sheet of people or trials, with the columns of the study's own questions."""
    scales, options = _answers(study, trials_too=trials_too)
    variants = {f"{name}_variant": _COUNT for name in (*scales, *options)}
    numbers = {"simulated": _FLAG, **{k: v for k, v in sheet.numbers.items() if k not in options}, **scales, **variants}
    sheet = replace(sheet, texts=(*sheet.texts, *options), numbers=numbers, options=options, optional=_optional(study))
    table = read_sheet(folder, sheet)
    for name, known in options.items():
        # R writes NA for an empty cell. Where that is also an option, only an answer has a wording.
        table[name] = table[name].mask(table[f"{name}_variant"].isna() & (table[name] == "NA"))
        _require_known(folder / sheet.name, table, name, known)
    if "channel" not in table:
        table["channel"] = pd.Series(np.where(table["simulated"] == 1, "rehearsal", "telegram"), table.index, str)
    return table


def _read_people(folder: Path, study: ExportedStudy) -> pd.DataFrame:
    counts = dict.fromkeys(["trials", "attention_failed"], _COUNT)
    sheet = Sheet("participants.csv", ("participant", "stage"), ("channel", "comprehension"), counts)
    people = _read_answers(folder, sheet, study, trials_too=False)
    _require_unique(folder / sheet.name, people, "participant")
    return people.reset_index(drop=True)


def _read_trials(folder: Path, study: ExportedStudy) -> pd.DataFrame:
    numbers = {name: measure.scale for name, measure in STANDARD.items()}
    numbers |= dict.fromkeys([*_TRIAL_COUNTS, *_TRIAL_NUMBERS], _COUNT)
    sheet = Sheet("trials.csv", _TRIAL_KEYS, _TRIAL_TEXTS, numbers)
    path, trials = folder / sheet.name, _read_answers(folder, sheet, study, trials_too=True)
    arms = {arm.name for design in study.versions.values() for arm in design.arms}
    _require_unique(path, trials, "trial")
    _require_known(path, trials, "status", _STATUSES)
    _require_known(path, trials, "ended_by", ("stop", "end", "budget"))
    _require_known(path, trials, "model", {*arms, PRACTICE_ARM})
    _require_known(path, trials, "study_version", study.versions)
    _require_known(path, trials, "article_version", study.articles)
    if len(empty := trials.index[trials[list(_TRIAL_COUNTS)].isna().any(axis=1)]):
        raise InputError(f"{path}, row {empty[0]}: is cut short, or one of its counts is empty. {REMEDY}")
    lengths = trials["article_version"].map({key: len(text.sentences) for key, text in study.articles.items()})
    if len(wrong := trials.index[trials["n_sentences"] != lengths]):
        raise InputError(f"{path}, row {wrong[0]}: n_sentences is not that of its article in study.json. {REMEDY}")
    return trials.reset_index(drop=True)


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
