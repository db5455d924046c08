"""Which trials count, and which of them may be averaged together."""

import pandas as pd


def counted(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials to which the export gave no reason for exclusion."""
    if "excluded" not in trials:
        return trials
    return trials[trials["excluded"].isna() | trials["excluded"].isin(["", False])]


def arms_apart(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials with each definition of a redefined arm under its own name, such as "lr (v2)"."""
    if "model_variant" not in trials:
        return trials
    model, variant = trials["model"].astype("category"), trials["model_variant"].fillna(1).astype(int)
    names = model.astype(str)
    order: list[str] = []
    for arm in model.cat.categories:
        numbers = sorted(set(variant[model == arm]))
        if len(numbers) > 1:
            renamed = {number: f"{arm} (v{number})" for number in numbers}
            names = names.mask(model == arm, variant.map(renamed))
            order += renamed.values()
        else:
            order.append(str(arm))
    return trials.drop(columns="model_variant").assign(model=pd.Categorical(names, order))


def wordings_apart(trials: pd.DataFrame, question: str) -> dict[str, pd.DataFrame]:
    """The rows under each wording of a question, by the suffix that tells it from the others."""
    variant = trials.get(f"{question}_variant")
    numbers = [] if variant is None else sorted(set(variant[trials[question].notna()].dropna()))
    if len(numbers) < 2:
        return {"": trials}
    return {f" (wording {number:.0f})": trials[variant == number] for number in numbers}
