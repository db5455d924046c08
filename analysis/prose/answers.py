"""Plain answers: is a model better than reading from the top, is that by listening, and does it beat its sham?"""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from analysis.prose.phrases import count, quoted, with_interval
from analysis.statistics.results import Results
from surveys.study.design import PAPER_ARMS
from surveys.study.measures import Measure

# If more of the paper's arms than this were not shown to differ from 0, one sentence speaks of them all.
_MOST_LISTED = 3


class _Outcomes(NamedTuple):
    """What is said of a model whose interval lies on the good side of 0, holds 0, or lies on the bad side."""

    better: str
    unclear: str
    worse: str


_HELPING = _Outcomes("helped", "not shown to help", "did worse than reading from the top")
_LISTENING = _Outcomes("gained from listening", "not shown to gain from listening", "lost by listening")


def helped(results: Results) -> Iterator[str]:
    """Sentences on whether each model is better than reading from the top."""
    measure = results.measure("advantage")
    rows = _rows(results, results.against_zero, measure)
    yield from _each_model(results, measure, rows, _HELPING)
    yield from _what_the_numbers_are(results, measure, "the extra share of the wanted text that was read")


def listened(results: Results) -> Iterator[str]:
    """Sentences on whether each model gains from its reader's answers, by its personal gain."""
    measure = results.measure("personal_gain")
    rows, means = _rows(results, results.against_zero, measure), results.means[measure]
    always_zero = [arm for arm in rows["model"] if arm in means.same_for_all]
    yield from _each_model(results, measure, rows[~rows["model"].isin(always_zero)], _LISTENING)
    if rows["p"][~rows["model"].isin(always_zero)].isna().any():
        yield "A trial has a personal gain only if someone else read the same article in the same arm."
    if always_zero:
        yield f"{quoted(*always_zero)} gained nothing from listening: exactly 0 in every trial."
    yield from _gains_of_shams(results)
    meaning = "a summary's advantage for its own reader, less that of other readers' summaries of the same article"
    yield from _what_the_numbers_are(results, measure, meaning)


def beat_its_sham(results: Results) -> Iterator[str]:
    """Sentences on whether each model did better than its sham twin, on the primary measure and on advantage."""
    for measure in dict.fromkeys([results.primary, *(gain for gain in results.gains if gain.column == "advantage")]):
        for _, row in _rows(results, results.against_sham, measure).iterrows():
            twin = f"its sham twin, {quoted(row['baseline'])}, on {measure.words}"
            outcomes = _Outcomes(f"beat {twin}", f"not shown to beat {twin}", f"did worse than {twin}")
            if pd.isna(row["p"]):
                yield f"{quoted(row['model'])} has too few trials to compare with {twin}."
            else:
                yield _sentence(results, measure, row, outcomes)
    yield "A sham twin is the same model, told coin flips in place of the reader's answers."


def _gains_of_shams(results: Results) -> Iterator[str]:
    """A sentence on each sham arm's personal gain, which is 0 unless having read a sentence changes its label."""
    measure = results.measure("personal_gain")
    for _, row in _rows(results, results.summary, measure).dropna(subset="low").iterrows():
        if row["model"] in results.shams:
            gain = with_interval(row["mean"], row["low"], row["high"], measure.places, results.level)
            suspicion = "" if row["low"] <= 0 <= row["high"] else ", which listening cannot explain"
            yield f"As a check on the measure, the sham arm {quoted(row['model'])} had {gain}{suspicion}."


def _rows(results: Results, table: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """The rows for this measure that the verdict speaks of."""
    return table[(table["measure"] == measure.name) & table["model"].isin(results.judged)]


def _each_model(results: Results, measure: Measure, rows: pd.DataFrame, outcomes: _Outcomes) -> Iterator[str]:
    """Sentences on the models that differ from 0, then on those not shown to, then on those without a test."""
    tested = rows.dropna(subset="p")
    is_shown = tested["p"] < results.alpha
    shown, unclear = tested[is_shown], tested[~is_shown]
    grouped = unclear[unclear["model"].map(results.names).isin(PAPER_ARMS)]
    if len(grouped) <= _MOST_LISTED:
        grouped = grouped[:0]
    for _, row in pd.concat([shown, unclear.drop(grouped.index)]).iterrows():
        yield _sentence(results, measure, row, outcomes)
    if len(grouped):
        highest = grouped.sort_values("difference").iloc[-1]
        yield (
            f"{quoted(*grouped['model'])} were {outcomes.unclear}. The highest of these was "
            f"{quoted(highest['model'])}: {_estimate(results, measure, highest)}."
        )
    if untested := list(rows["model"][rows["p"].isna()]):
        yield f"{quoted(*untested)} had too few trials with {measure.words} to tell."


def _sentence(results: Results, measure: Measure, row: "pd.Series[float]", outcomes: _Outcomes) -> str:
    if row["p"] >= results.alpha:
        outcome = f"was {outcomes.unclear}"
    else:
        outcome = outcomes.better if (row["difference"] < 0) == measure.less_is_better else outcomes.worse
    return f"{quoted(str(row['model']))} {outcome}: {_estimate(results, measure, row)}."


def _estimate(results: Results, measure: Measure, row: "pd.Series[float]") -> str:
    return with_interval(row["difference"], row["low"], row["high"], measure.places, results.level)


def _what_the_numbers_are(results: Results, measure: Measure, meaning: str) -> Iterator[str]:
    table = results.against_zero
    if tests := table["p"][table["measure"] == measure.name].count():
        role = "the primary measure" if measure == results.primary else "exploratory here"
        correction = f" The intervals are widened to correct for {count(tests, 'comparison')}." if tests > 1 else ""
        yield f"This is {measure.words} ({role}): {meaning}.{correction}"
