"""Where the people and trials went, and how far the unfinished could move the result."""

import pandas as pd

from analysis.statistics.results import Results

_UNFINISHED = {
    "reading": "Unfinished: reading",
    "rating": "Unfinished: rating",
    "labelling": "Unfinished: labelling",
    "interrupted": "Interrupted by a fault",
}


def flow(results: Results) -> pd.DataFrame:
    """From consent to analysis. A person can be in several rows; a withdrawn person's trials are unknown."""
    export, assigned, trials = results.export, results.assigned, results.trials
    stayed, withdrew = len(export.participants), int(export.withdrawals["count"].sum())
    primary = results.primary.label.lower()
    measured, complete = trials[results.primary.name].notna(), trials["status"] == "complete"
    groups = {
        "Assigned a trial": assigned,
        **{f"Excluded: {reason}": rows for reason, rows in assigned.groupby("excluded")},
        "Not excluded": trials,
        **{step: rows for status, step in _UNFINISHED.items() if len(rows := trials[trials["status"] == status])},
        "Complete": trials[complete],
        f"Complete, but {primary} is missing": trials[complete & ~measured],
        f"Analysed for {primary}": trials[measured],
    }
    steps = [
        ("Consented", stayed + withdrew, None),
        ("Withdrew, and were erased", withdrew, None),
        ("Began no trial", stayed - assigned["participant"].nunique(), None),
        *((step, rows["participant"].nunique(), len(rows)) for step, rows in groups.items()),
    ]
    return pd.DataFrame(steps, columns=["step", "people", "trials"]).astype({"trials": "Int64"})


def attrition(results: Results) -> pd.DataFrame:
    """Per arm: trials assigned and measured, people who withdrew in it, and ratings that were not asked."""
    assigned, trials, withdrawals = results.assigned, results.trials, results.export.withdrawals

    def count(rows: pd.DataFrame) -> "pd.Series[int]":
        return rows.groupby("model", observed=False).size()

    skipped = trials["ratings_not_asked"].fillna("").str.get_dummies(";")
    ratings = dict.fromkeys(measure.column for measure in results.measures if measure.question)
    # A withdrawal knows its arm's name only, so it is counted under the newest definition.
    withdrew = withdrawals["count"].groupby(withdrawals["model"].map(results.newest)).sum()
    columns = {
        "assigned": count(assigned),
        "excluded": count(assigned) - count(trials),
        "unfinished": count(trials[trials["status"] != "complete"]),
        "measured": count(trials.dropna(subset=results.primary.name)),
        "withdrawals": withdrew.reindex(results.arms, fill_value=0),
        **{
            f"{name}_not_asked": count(trials[skipped[name] == 1] if name in skipped else trials[:0])
            for name in ratings
        },
    }
    return _by_arm(results, columns)


def coverage_bounds(results: Results) -> pd.DataFrame:
    """Per arm, plain means of coverage: as measured, and at worst and at best had every trial been finished.

    At worst a reader accepts every sentence still unanswered, and none of them while reading. At best they
    accept none of the unread; one who was still reading could then reach 1.
    """
    trials = results.trials
    accepted, wanted = trials["n_accepted"], trials["n_accepted"] + trials["n_missed"]
    unanswered = trials["n_sentences"] - trials["n_read"] - trials["n_labelled"]
    cases = {
        "worst": accepted / (wanted + unanswered),
        "measured": trials["coverage"],
        "best": (accepted / wanted).where(trials["ended_by"].notna(), 1),
    }
    means = {case: values.groupby(trials["model"], observed=False).mean() for case, values in cases.items()}
    return _by_arm(results, {f"coverage_{case}": values for case, values in means.items()})


def labelling(results: Results) -> pd.DataFrame:
    """Per arm: how much there was to label, and acceptance and speed while labelling beside reading."""
    trials = results.trials[results.trials["ended_by"].notna()]
    sentences = results.sentences[results.sentences["counts"]]
    columns = {"to_label": (trials["n_sentences"] - trials["n_read"]).groupby(trials["model"], observed=False).mean()}
    for stage, rows in {"labelling": sentences["state"] != "read", "reading": sentences["state"] == "read"}.items():
        answers = sentences[rows].groupby("model", observed=False)
        columns |= {f"accepted_{stage}": answers["accepted"].mean(), f"seconds_{stage}": answers["seconds"].median()}
    return _by_arm(results, columns)


def _by_arm(results: Results, columns: "dict[str, pd.Series[float]] | dict[str, pd.Series[int]]") -> pd.DataFrame:
    return pd.DataFrame({"model": results.arms} | {name: values.to_numpy() for name, values in columns.items()})
