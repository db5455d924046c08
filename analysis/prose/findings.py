"""The verdict: what the data do and do not show about the primary measure."""

import math
from collections.abc import Iterator

import pandas as pd

from analysis.export.folder import Origin
from analysis.prose.phrases import as_percent, count, listed, number
from analysis.statistics.estimates import FROM_THE_TOP, Basis
from analysis.statistics.results import Results

NO_SHIFT = (
    "Coverage and advantage assume no shift in labels: that people accept the same sentences while labelling as they "
    "would have while reading."
)
_INTRODUCTIONS = {
    Origin.REAL: "In this study,",
    Origin.PILOT: "In these pilot data,",
    Origin.PARTLY_SIMULATED: "In these pilot data (partly simulated),",
    Origin.SIMULATED: "In these simulated data,",
}
# An arm is at the ceiling if this share of its trials have the highest value, and its mean is this far up the scale.
_AT_THE_TOP, _FAR_UP = 0.5, 0.8


def verdict(results: Results) -> str:
    """The leading model and its rivals, the comparison with the baseline, and what lies behind both."""
    measure, baseline = results.primary, results.against(results.primary)
    introduction, means = _INTRODUCTIONS[results.export.origin], results.means[measure]
    rows = results.differences[results.differences["role"] == "primary"]
    tested = rows.dropna(subset="p")
    if rows.empty:
        return f"{introduction} there is no other arm to compare with {baseline} on {measure.words}."
    if tested.empty:
        return f"{introduction} there are too few trials to compare any model with {baseline} on {measure.words}."

    summary = results.summary[results.summary["role"] == "primary"]
    estimates = summary.dropna(subset="low").set_index("model")["mean"]
    leader = str(estimates.idxmin() if measure.less_is_better else estimates.idxmax())
    rivals = means.compare(leader, results.level).dropna(subset="p")
    close, behind = (list(side["model"]) for side in _split_by_significance(rivals, results.level))
    value = number(estimates[leader], measure.places, "+" if measure.scale[0] < 0 else "")
    result = f"led on {measure.words}, at" if len(estimates) > 1 else f"had a mean {measure.words} of"
    lead = f"{introduction} {leader} {result} {value}"
    if measure.less_is_better:
        lead += " (less is better)"
    if close:
        lead += f", but cannot be told from {listed(close, last='or')}"
    elif behind:
        lead += f", clear of {listed(behind)}"

    _, significant = _split_by_significance(tested, results.level)
    differing = list(significant["model"])
    named = [arm for arm in dict.fromkeys([leader, *differing, baseline]) if arm != FROM_THE_TOP]
    untested = sum(means.basis(arm) is not Basis.DEFINED for arm in rows["model"][rows["p"].isna()])
    sentences = [
        f"{lead}.",
        _against_baseline(results, tested, untested),
        *_ceiling(results, [baseline, leader], decided=bool(differing or behind)),
        *_coverage_in_context(results, named),
    ]
    if assumes_no_shift(results):
        sentences.append(NO_SHIFT)
    return " ".join(sentences)


def assumes_no_shift(results: Results) -> bool:
    """Whether any design mixes answers given while reading with labels given afterwards. See NO_SHIFT."""
    return any(design.labelling == "unread" for design in results.designs)


def _split_by_significance(differences: pd.DataFrame, level: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that were not shown to differ, and those that were."""
    return differences[differences["p"] >= 1 - level], differences[differences["p"] < 1 - level]


def _against_baseline(results: Results, tested: pd.DataFrame, untested: int) -> str:
    """A sentence on which models differ from the baseline. `untested` counts those with too few trials."""
    measure, baseline = results.primary, results.against(results.primary)
    if baseline == FROM_THE_TOP or baseline in results.means[measure].zero:
        baseline += ", which is 0 by definition"

    def signed(value: float) -> str:
        return number(value, measure.places, "+")

    unclear, found = _split_by_significance(tested, results.level)
    directions = []
    for word, side in ("higher", found[found["difference"] > 0]), ("lower", found[found["difference"] < 0]):
        arms = [
            f"{arm} ({signed(gap)}, from {signed(low)} to {signed(high)})"
            for arm, gap, low, high in side[["model", "difference", "low", "high"]].to_numpy()
        ]
        if arms:
            directions.append(f"{word} under {listed(arms)}")
    clauses = [f"{measure.words} was {', and '.join(directions)}"] if directions else []
    if len(unclear):
        clauses.append(
            f"no {'other ' * bool(directions)}model was shown to differ, which does not make them equal: differences "
            f"from {signed(unclear['low'].min())} to {signed(unclear['high'].max())} remain plausible"
        )
    if untested:
        clauses.append(f"{count(untested, 'model')} had too few trials to compare")
    correction = f", corrected for {len(tested)} comparisons" if len(tested) > 1 else ""
    return f"Compared with {baseline}, {'; '.join(clauses)} ({as_percent(results.level)} intervals{correction})."


def _ceiling(results: Results, arms: list[str], decided: bool) -> Iterator[str]:
    """A warning about the first of these arms that is at the top of the scale. `decided`: a difference was found."""
    measure, (low, top) = results.primary, results.primary.scale
    if measure.less_is_better:
        return
    for arm in arms:
        trials = results.trials[results.trials["model"] == arm].dropna(subset=measure.name)
        at_top = trials[trials[measure.name] >= top]
        many_at_top = len(at_top) >= max(2, _AT_THE_TOP * len(trials))
        if many_at_top and trials[measure.name].mean() >= low + _FAR_UP * (top - low):
            warning = (
                f"A ceiling {'decided' if decided else 'limits'} this: {len(at_top):,} of {len(trials):,} trials under "
                f"{arm} reached {top:g}, the highest {measure.words} possible."
            )
            if measure.column == "coverage" and (whole := int((at_top["percent_read"] == 100).sum())):
                warning += (
                    f" In {whole:,} of them the whole article was read, which scores 1 by construction, so a lower "
                    "coverage does not show that a model chose badly: judge by advantage, or set a budget."
                )
            yield warning
            return


def _coverage_in_context(results: Results, arms: list[str]) -> Iterator[str]:
    """A sentence with each arm's coverage beside its percent read, since reading more raises coverage by itself."""
    mean = results.summary.set_index(["measure", "model"])["mean"].to_dict()

    def described(arm: str) -> str:
        parts = [
            f"{number(mean['percent_read', arm], 0)}% read",
            f"advantage {number(mean['advantage', arm], 3, '+')}",
        ]
        if pd.notna(quiz := mean.get(("quiz", arm), math.nan)):
            parts.append(f"quiz {number(quiz, 3)}")
        return f"{number(mean['coverage', arm], 3)} under {arm} ({', '.join(parts)})"

    if measured := [arm for arm in arms if pd.notna(mean["coverage", arm])]:
        yield f"Coverage was {listed(map(described, measured))}."
