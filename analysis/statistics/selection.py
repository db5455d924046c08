"""Which trials count, and which of them may be averaged together."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import pandas as pd

from hare_core.errors import InputError, suggestion
from surveys.study.export_reader import NOT_EXCLUDED
from surveys.study.measures import Scale


class Defaults(TypedDict, total=False):
    """What a study's trials carry in their `attrs`, so that any rows of them are analysed as the study says.

    `arms` gives, for each value of `model`, the arm's name in study.toml.
    """

    scales: dict[str, Scale]
    baseline: str
    level: float
    arms: dict[str, str]


def is_excluded(trials: pd.DataFrame) -> "pd.Series[bool]":
    """For each trial, whether its `excluded` cell holds a reason."""
    reasons = trials.get("excluded", pd.Series("", trials.index))
    return reasons.notna() & ~reasons.astype(str).str.strip().str.lower().isin(NOT_EXCLUDED)


def counted(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that have no reason for exclusion."""
    return trials[~is_excluded(trials)]


def split_arms_by_variant(trials: pd.DataFrame, pool: bool = False) -> tuple[pd.DataFrame, dict[str, str]]:
    """The trials with labels in `model`, and a map from each label to the arm's name.

    A label is the arm's name. An arm that was redefined gets one for each definition, such as "lr (v2)", unless `pool`.
    """
    model = trials["model"].astype("category")
    if pool or "model_variant" not in trials:
        known = trials.attrs.get("arms", {})
        return trials.assign(model=model), {str(arm): known.get(arm, str(arm)) for arm in model.cat.categories}
    variant, labels = trials["model_variant"].fillna(1).astype(int), model.astype(str)
    arms: dict[str, str] = {}
    for arm in model.cat.categories:
        numbers = sorted(set(variant[model == arm]))
        if len(numbers) > 1:
            renamed = {number: f"{arm} (v{number})" for number in numbers}
            labels = labels.mask(model == arm, variant.map(renamed))
            arms |= dict.fromkeys(renamed.values(), str(arm))
        else:
            arms[str(arm)] = str(arm)
    return trials.drop(columns="model_variant").assign(model=pd.Categorical(labels, list(arms))), arms


def find_arm(wanted: str, arms: Mapping[str, str]) -> str:
    """The label of that arm or, if it was redefined, of its newest definition."""
    matches = [label for label, name in arms.items() if wanted in (label, name)]
    if not matches:
        raise InputError(f"The baseline {wanted!r} is not one of the arms. {suggestion(wanted, list(arms))}")
    return matches[-1]


def controls(trials: pd.DataFrame, arms: Mapping[str, str]) -> list[str]:
    """The labels of the arms that hide nothing. Where trials do not say which model an arm ran, its name does."""
    known = trials.reindex(columns=["model", "algorithm"]).dropna()
    ran = dict(zip(known["model"].astype(str), known["algorithm"], strict=True))
    return [label for label, name in arms.items() if ran.get(label, name) == "control"]


def control_name(trials: pd.DataFrame, arms: Mapping[str, str], control_labels: Sequence[str]) -> str:
    """The arm that is called "control" or, failing that, the first that runs the control model. It is no sham arm."""
    shams = set(trials["model"][trials["sham"] == 1]) if "sham" in trials else set()
    real = [name for name in arms.values() if name not in shams]
    for name in ("control", *(arms[label] for label in control_labels)):
        if name in real:
            return name
    raise InputError(f"The baseline 'control' is not one of the arms, or is a sham arm. Name one of {', '.join(arms)}.")


def split_by_wording(trials: pd.DataFrame, question: str) -> dict[int | None, pd.DataFrame]:
    """The rows under each wording of a question, by the wording's number. With one wording, the key is None."""
    # Quiz variants are numbered within each article, so one number does not mean one wording. A quiz is never split.
    variant = None if question == "quiz" else trials.get(f"{question}_variant")
    numbers = [] if variant is None else sorted(set(variant[trials[question].notna()].dropna()))
    return {int(number): trials[variant == number] for number in numbers} if len(numbers) > 1 else {None: trials}
