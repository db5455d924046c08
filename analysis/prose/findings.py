"""The verdict that opens the report: what the data do and do not show, question by question.

answers.py words the answers on advantage, personal gain and sham twins. This module chooses the questions, and words
the answer on the primary measure. The first sentence of each answer follows an introduction such as "In this study,",
and so begins in lower case. An "arm" here is its label in `Results.arms`.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from analysis.export.folder import Origin
from analysis.prose import answers
from analysis.prose.phrases import as_percent, count, listed, number, quoted
from analysis.statistics.accounting import interruptions
from analysis.statistics.comparisons import NEVER_TOGETHER
from analysis.statistics.estimates import FROM_THE_TOP
from analysis.statistics.results import Results

# The assumption behind `labelling = "unread"`, where only the unread sentences are labelled after the reading.
NO_SHIFT = (
    "Coverage, advantage and personal gain assume no shift in labels: that people accept the same sentences while "
    "labelling as they would have while reading."
)
_INTRODUCTIONS = {
    Origin.REAL: "In this study,",
    Origin.PILOT: "In these pilot data,",
    Origin.PARTLY_SIMULATED: "In these pilot data (partly simulated),",
    Origin.SIMULATED: "In these simulated data,",
}
# An arm is at the ceiling if this share of its trials have the highest value, and its mean is this far up the scale.
_AT_THE_TOP, _FAR_UP = 0.5, 0.8


class Finding(NamedTuple):
    question: str
    sentences: list[str]

    @property
    def answer(self) -> str:
        return "\n".join(self.sentences)


def verdict(results: Results) -> str:
    """The `findings` as plain text, with a paragraph for each and a line for each sentence."""
    return "\n\n".join(f"{finding.question}\n{finding.answer}" for finding in findings(results))


def findings(results: Results) -> list[Finding]:
    """The questions that this study can answer, each with its answer.

    Whether a model helps, and whether by listening, need labels. Whether it beats its sham twin needs such an arm.
    How the arms compare on the primary measure is left out if that would only repeat the other answers.
    """
    primary, models = results.primary, [arm for arm in results.judged if arm in results.models]
    subject = "the model" if len(models) == 1 else "a model"
    sentences: dict[str, list[str]] = {}
    if models and results.has_labels:
        sentences[f"Is {subject} better than reading from the top?"] = list(answers.helped(results))
        sentences["Does it gain from listening to its reader?"] = list(answers.listened(results))
    if any(arm in results.judged for arm, _ in results.sham_twins):
        sentences[f"Does {subject} beat its sham twin?"] = list(answers.beat_its_sham(results))
    against_zero = results.against(primary) in (FROM_THE_TOP, *results.controls)
    if not (sentences and primary in results.gains and (against_zero or _primary_differences(results).empty)):
        question = f"How do the arms compare on {primary.words}, the primary measure?"
        sentences[question] = list(_primary_measure(results))

    for answer in sentences.values():
        answer[0] = f"{_INTRODUCTIONS[results.origin]} {answer[0]}"
    # A fault is mentioned in the first answer, where nobody can miss it. The assumptions close the last one.
    first, *_ = sentences.values()
    for arm, (interrupted, assigned) in interruptions(results).items():
        if arm in results.judged:
            share = f"{interrupted:,} of the {count(assigned, 'trial')} under {quoted(arm)}"
            first.append(f"A fault interrupted {share}, which may bias this.")
    *_, last = sentences.values()
    if assumes_no_shift(results):
        last.append(NO_SHIFT)
    if not results.has_labels:
        last.append("Nothing was labelled, so this study cannot measure advantage or personal gain.")
    return [Finding(question, answer) for question, answer in sentences.items()]


def assumes_no_shift(results: Results) -> bool:
    """Whether any design mixes answers given while reading with labels given afterwards. See NO_SHIFT."""
    return any(design.labelling == "unread" for design in results.designs)


def _primary_differences(results: Results) -> pd.DataFrame:
    """The verdict's differences on the primary measure. There are none if the only one is from a model's sham twin."""
    rows = results.differences[results.differences["role"] == "primary"]
    rows = rows[rows["model"].isin(results.judged)]
    pairs = set(zip(rows["model"], rows["baseline"], strict=True))
    return rows[:0] if pairs <= set(results.sham_twins) else rows


def _primary_measure(results: Results) -> Iterator[str]:
    """Sentences on the leading model and its rivals, the comparison with the baseline, and what lies behind both."""
    measure, baseline = results.primary, results.against(results.primary)
    rows = _primary_differences(results)
    never_together = list(rows["model"][rows["method"] == NEVER_TOGETHER])
    tested = rows.dropna(subset="p")
    # A sham arm is no candidate, and an arm that is 0 by definition has no result of its own. So neither can lead.
    candidates = [arm for arm in results.judged if arm not in (*results.shams, *results.means[measure].zero)]
    if not candidates:
        yield "there is no model to judge, since every arm is a control or a sham arm."
        return
    summary = results.summary[results.summary["role"] == "primary"]
    estimates = summary[summary["model"].isin(candidates)].dropna(subset="low")
    if estimates.empty:
        yield f"no arm has enough trials with {measure.words}, so there are too few trials to compare."
        return
    leader = str(estimates.sort_values("mean", ascending=measure.less_is_better)["model"].iloc[0])
    sentence, is_clear_of_some = _ranking(results, estimates.set_index("model")["mean"], leader)
    yield sentence
    if len(tested):
        yield _against_baseline(results, tested, untested=len(rows) - len(tested) - len(never_together))
    elif len(rows) > len(never_together):
        yield f"There are too few trials to compare any model with {_baseline_in_words(results)}."
    elif len(results.judged) == 1:
        yield "There is no other arm to compare it with."
    if never_together:
        arms = quoted(*never_together)
        yield f"{arms} never ran together with {quoted(baseline)}, and so cannot be compared with it."
    differing = list(_split_by_significance(tested, results.alpha)[1]["model"])
    yield from _ceiling(results, [baseline, leader], decided=bool(differing) or is_clear_of_some)
    if results.has_labels:
        named = dict.fromkeys([leader, *differing, baseline])
        yield from _coverage_in_context(results, [arm for arm in named if arm != FROM_THE_TOP])


def _ranking(results: Results, means: "pd.Series[float]", leader: str) -> tuple[str, bool]:
    """A sentence on which arm has the best of these means, and whether it was shown to beat any other."""
    measure = results.primary
    values = {arm: number(mean, measure.places, "+" if measure.scale[0] < 0 else "") for arm, mean in means.items()}
    direction = " (less is better)" if measure.less_is_better else ""
    if len(means) == 1:
        return f"{quoted(leader)} had a mean {measure.words} of {values[leader]}{direction}.", False
    if not results.comparisons.ran_together(*means.index):
        each = listed(f"{value} under {quoted(str(arm))}" for arm, value in values.items())
        return f"the arms did not all run together, and are not ranked: {measure.words} was {each}{direction}.", False
    rivals = results.comparisons.compare(measure, [(arm, leader) for arm in means.index if arm != leader])
    close, behind = (list(side["model"]) for side in _split_by_significance(rivals, results.alpha))
    sentence = f"{quoted(leader)} led on {measure.words}, at {values[leader]}{direction}"
    if close:
        sentence += f", but cannot be told from {quoted(*close, last='or')}"
    elif behind:
        sentence += f", clear of {quoted(*behind)}"
    return f"{sentence}.", bool(behind)


def _split_by_significance(differences: pd.DataFrame, alpha: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that were not shown to differ, and those that were."""
    return differences[differences["p"] >= alpha], differences[differences["p"] < alpha]


def _baseline_in_words(results: Results) -> str:
    baseline = results.against(results.primary)
    if baseline == FROM_THE_TOP:
        return baseline
    return f"the sham arm {quoted(baseline)}" if baseline in results.shams else quoted(baseline)


def _against_baseline(results: Results, tested: pd.DataFrame, untested: int) -> str:
    """A sentence on which models differ from the baseline. `untested` counts those with too few trials."""
    measure, baseline = results.primary, _baseline_in_words(results)
    if results.against(measure) in (FROM_THE_TOP, *results.means[measure].zero):
        baseline += ", which is 0 by definition"

    def signed(value: float) -> str:
        return number(value, measure.places, "+")

    unclear, found = _split_by_significance(tested, results.alpha)
    directions = []
    for word, side in ("higher", found[found["difference"] > 0]), ("lower", found[found["difference"] < 0]):
        arms = [
            f"{quoted(arm)} ({signed(gap)}, from {signed(low)} to {signed(high)})"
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
    """A warning about the first of these arms whose trials crowd at the top of the scale (a ceiling effect).

    decided: whether the verdict has reported a difference, which the ceiling may then have caused.
    """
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
                f"{quoted(arm)} reached {top:g}, the highest {measure.words} possible."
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
        return f"{number(mean['coverage', arm], 3)} under {quoted(arm)} ({', '.join(parts)})"

    if measured := [arm for arm in arms if pd.notna(mean["coverage", arm])]:
        yield f"Coverage was {listed(map(described, measured))}."
