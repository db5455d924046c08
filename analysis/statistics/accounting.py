"""Where the people and trials went, and how far the unfinished could move the result."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from analysis.statistics.results import Results
from surveys.study.measures import Measure

_UNFINISHED = {
    "reading": "Unfinished: reading",
    "rating": "Unfinished: rating",
    "labelling": "Unfinished: labelling",
    "interrupted": "Interrupted by a fault",
}


def repeated_records(results: Results) -> set[str]:
    """The participants who are not further people: each is another record of a recruiting id that is counted."""
    return set(results.people["participant"][results.people["repeat"] == 1])


def flow(results: Results) -> pd.DataFrame:
    """People and trials at each step from consent to analysis. A person can be in several rows."""
    assigned, trials, left_out = results.assigned, results.trials, results.exclusions
    stayed, withdrew = len(results.people), int(results.export.withdrawals["count"].sum())
    primary, repeats = results.primary, len(repeated_records(results))
    measured, complete = trials[primary.name].notna(), trials["status"] == "complete"
    groups = {
        "Assigned a trial": assigned,
        **{f"Excluded: {reason}": rows for reason, rows in left_out.by_rule.groupby("excluded")},
        **{f"Excluded by hand: {reason}": rows for reason, rows in left_out.by_hand.groupby("excluded")},
        "Not excluded": trials,
        **{step: rows for status, step in _UNFINISHED.items() if len(rows := trials[trials["status"] == status])},
        "Complete": trials[complete],
        f"Complete, but {primary.words} is missing": trials[complete & ~measured],
        f"Analysed for {primary.words}": trials[measured],
    }
    steps = [
        ("Consented", stayed + withdrew, None),
        *([("Of those, repeats of a recruiting id", repeats, None)] if repeats else []),
        ("Withdrew, and were erased", withdrew, None),
        ("Began no trial", stayed - assigned["participant"].nunique(), None),
        *((step, rows["participant"].nunique(), len(rows)) for step, rows in groups.items()),
    ]
    return pd.DataFrame(steps, columns=["step", "people", "trials"]).astype({"trials": "Int64"})


def why_missing(results: Results) -> str:
    """A sentence that says how a complete trial can lack the primary measure."""
    return f"A complete trial has no {results.primary.words} if {cause_of_missing(results.primary)}."


def cause_of_missing(measure: Measure) -> str:
    """A clause that says why a complete trial may have no value of this measure."""
    return measure.why_missing or "the question was not asked, or not in this wording"


def interruptions(results: Results) -> dict[str, tuple[int, int]]:
    """For each arm in which a fault interrupted any trial: how many, and how many trials the arm was assigned."""
    assigned = results.assigned
    interrupted, totals = _count_by_arm(assigned[assigned["status"] == "interrupted"]), _count_by_arm(assigned)
    return {arm: (int(interrupted[arm]), int(totals[arm])) for arm in results.arms if interrupted[arm]}


def attrition(results: Results) -> pd.DataFrame:
    """Per arm: trials assigned and measured, people who withdrew in it, and ratings that were not asked."""
    assigned, trials, withdrawals = results.assigned, results.trials, results.export.withdrawals
    skipped = trials["ratings_not_asked"].fillna("").str.get_dummies(";")
    ratings = dict.fromkeys(measure.column for measure in results.measures if measure.rating)
    # A withdrawal records only its arm's name, so it is counted under the newest definition.
    withdrew = withdrawals["count"].groupby(withdrawals["model"].map(results.current_labels)).sum()
    columns = {
        "assigned": _count_by_arm(assigned),
        "excluded": _count_by_arm(assigned) - _count_by_arm(trials),
        "unfinished": _count_by_arm(trials[trials["status"] != "complete"]),
        **({"interrupted": _count_by_arm(trials[trials["status"] == "interrupted"])} if interruptions(results) else {}),
        "measured": _count_by_arm(trials.dropna(subset=results.primary.name)),
        "withdrawals": withdrew.reindex(results.arms, fill_value=0),
    }
    for name in ratings:
        columns[f"{name}_not_asked"] = _count_by_arm(trials[skipped[name] == 1] if name in skipped else trials[:0])
    return by_arm(results, columns)


def stopping(results: Results) -> pd.DataFrame:
    """Per arm: how the finished readings ended, and how many of the sentences that readers passed were hidden.

    `percent_hidden` is the summary's mean over trials. It is not hidden / passed, in which long readings count more.
    """
    ended = results.trials.dropna(subset="ended_by")
    sentences = results.sentences[results.sentences["trial"].isin(ended["trial"])]
    stopped, hidden = (
        _count_by_arm(ended[ended["ended_by"] == "stop"]),
        _count_by_arm(sentences[sentences["state"] == "hidden"]),
    )
    passed = _count_by_arm(sentences[sentences["state"] != "unreached"])
    columns = {
        "readings": _count_by_arm(ended),
        "stopped": stopped,
        "percent_stopped": 100 * stopped / _count_by_arm(ended),
    }
    if any(design.budget for design in results.designs):
        columns["ended_by_budget"] = _count_by_arm(ended[ended["ended_by"] == "budget"])
    percent_hidden = results.summary["mean"][results.summary["measure"] == "percent_hidden"]
    return by_arm(results, columns | {"passed": passed, "hidden": hidden, "percent_hidden": percent_hidden})


def coverage_bounds(results: Results) -> pd.DataFrame:
    """Per arm, plain means of coverage: as measured, and at worst and at best with or without the unfinished trials.

    At worst a reader accepts every unread sentence that is still unlabelled, and no read one. At best it is the
    other way round, and one who was still reading reaches 1.
    """
    trials, sentences = with_labelling(results).set_index("trial"), results.sentences
    read, wanted, unknown = sentences["state"] == "read", sentences["label"] == 1, sentences["label"].isna()
    found, missed, unlabelled_read, unlabelled_unread = (
        rows.astype(int).groupby(sentences["trial"]).sum().reindex(trials.index)
        for rows in (read & wanted, ~read & wanted, read & unknown, ~read & unknown)
    )
    best = (found + unlabelled_read) / (found + unlabelled_read + missed)
    cases = {
        "worst": found / (found + missed + unlabelled_unread),
        "measured": trials["coverage"],
        "best": best.where(trials["ended_by"].notna(), 1),
    }
    means = {case: values.groupby(trials["model"], observed=False).mean() for case, values in cases.items()}
    # Even at their best, unfinished trials can lower the mean. The best case is then to leave them out.
    means["best"] = means["best"].clip(lower=means["measured"])
    means["worst"] = means["worst"].clip(upper=means["measured"])
    return by_arm(results, {f"coverage_{case}": values for case, values in means.items()})


def labelling(results: Results) -> pd.DataFrame:
    """Per arm: how much there was to label, and the share accepted and the speed in labelling and in reading."""
    trials, sentences = with_labelling(results).dropna(subset="ended_by"), results.sentences
    versions = results.export.study.versions
    unread_only = [version for version, design in versions.items() if design.labelling == "unread"]
    to_label = trials["n_sentences"] - trials["n_read"] * trials["study_version"].isin(unread_only)
    columns = {"to_label": to_label.groupby(trials["model"], observed=False).mean()}
    read = sentences["state"] == "read"
    # A read sentence's answer from the labelling is in the `_later` columns. An unread one's is in the plain ones.
    later = sentences.assign(
        **{name: sentences[name].mask(read, sentences[f"{name}_later"]) for name in ("accepted", "seconds")}
    )
    for stage, rows in {"labelling": later, "reading": sentences[read]}.items():
        answers = rows.groupby("model", observed=False)
        columns |= {f"accepted_{stage}": answers["accepted"].mean(), f"seconds_{stage}": answers["seconds"].median()}
    return by_arm(results, columns)


def with_labelling(results: Results) -> pd.DataFrame:
    """The counted trials whose design asked for labels after the reading."""
    labelled = [version for version, design in results.export.study.versions.items() if design.labelling != "none"]
    return results.trials[results.trials["study_version"].isin(labelled)]


def by_arm(results: Results, columns: Mapping[str, "pd.Series[Any]"]) -> pd.DataFrame:
    """A table with a row for each arm. Each column must be in the order of `results.arms`."""
    return pd.DataFrame({"model": results.arms} | {name: values.to_numpy() for name, values in columns.items()})


def _count_by_arm(rows: pd.DataFrame) -> "pd.Series[Any]":
    return rows.groupby("model", observed=False).size()
