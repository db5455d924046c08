"""What the report shows, in order."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd

from analysis import figures
from analysis.figures.means import MAX_POINTS
from analysis.figures.style import Plot
from analysis.prose.findings import NO_SHIFT, assumes_no_shift
from analysis.prose.phrases import as_percent, listed
from analysis.report.tables import Table
from analysis.statistics import accounting, breakdowns, relabelling
from analysis.statistics.estimates import estimate_means
from analysis.statistics.results import Results

# A figure that is not drawn yet. It must be picklable, since another process may draw it.
Draw = Callable[[], Plot]


@dataclass(frozen=True)
class Section:
    """A part of the page. `figures` are keyed by file name; a second one is the wide version of the first."""

    heading: str
    text: str
    tables: list[Table]
    figures: dict[str, Draw]


def sections(results: Results) -> list[Section]:
    """The sections before the methods paragraph."""
    return [
        *_findings(results),
        *_breakdowns(results),
        *_answered_twice(results),
        *_groups(results),
        *_accounting(results),
    ]


def article_sections(results: Results) -> list[Section]:
    """A section for each article that was read. These come last on the page."""
    found = []
    for answers in breakdowns.articles(results):
        name = f"articles/{_file_name(answers.name)}"
        caption = f"“{answers.title}”: how often each sentence was accepted, and how often each model hid it."
        rows = pd.concat([answers.sentences, answers.hidden.add_prefix("hidden_")], axis=1)
        table, figure = Table(name, caption, rows, results.mark), partial(figures.article, results, answers)
        found.append(Section(answers.numbered(answers.title), "", [table], {name: figure}))
    return found


def _findings(results: Results) -> Iterator[Section]:
    """The main results: each model's means, whether it helps, and how it differs from the baseline."""
    mark, baseline, percent = results.mark, results.baseline, as_percent(results.level)
    shift = f" {NO_SHIFT}" if assumes_no_shift(results) else ""
    # `against` is the sentence that says what each model is compared with.
    against = f"Each model minus {baseline}"
    if results.against(results.measure("advantage")) != baseline:
        zero = f"{listed(m.words for m in results.measures if m.zero_for_control)} are tested against 0"
        against = f"{against}; {zero}" if len(results.arms) > 1 else f"With one arm, only {zero}"

    def in_both_widths(name: str, draw: Callable[..., Plot]) -> dict[str, Draw]:
        return {name: partial(draw, results), f"{name}_wide": partial(draw, results, wide=True)}

    summary = f"Each model's mean, with its {percent} interval.{shift}"
    yield Section(
        "Each model",
        "The paper's Figure 4 for this study. The intervals allow for the same people and articles recurring. "
        f"Up to {MAX_POINTS} trials a model are drawn, ratings with a little jitter. To compare two models, use the "
        "differences below: overlapping intervals can hide a real one.",
        [Table("summary", summary, results.summary, mark, hidden=("se", "df"))],
        in_both_widths("figure4", figures.figure4),
    )
    stopping = (
        "Finished readings, and those that the reader stopped. Of the sentences that readers passed, those hidden."
    )
    yield Section(
        "Whether a model helps",
        "Advantage is the share of the wanted text that was read, less the share that reading as much from the top "
        f"would have given. A model helps if it is above 0.{shift} A model that hides little is nearly the control.",
        [Table("stopping", stopping, accounting.stopping(results), mark)],
        {"benefits": partial(figures.benefits, results)},
    )
    corrected = f"{against}. The {percent} intervals and p are Bonferroni-corrected within each measure."
    yield Section(
        "Differences",
        f"{against}. A filled point's interval leaves out zero. The primary measure is {results.primary.words}; "
        "treat what the others show as a lead for another study.",
        [Table("differences", corrected, results.differences, mark, ("baseline", "p_uncorrected", "se", "df"))],
        in_both_widths("differences", figures.differences),
    )


def _breakdowns(results: Results) -> Iterator[Section]:
    mark = results.mark
    yield Section(
        "Ratings",
        " ".join(f"{measure.label}: {measure.question}." for measure in results.measures if measure.rating),
        [Table("ratings", "Trials that gave each answer.", breakdowns.ratings(results), mark)],
        {"ratings": partial(figures.ratings, results)},
    )
    for answers in breakdowns.article_choices(results):
        name, caption = f"choice_{_file_name(answers.name)}", f"Trials that gave each answer to “{answers.question}”."
        rows = pd.DataFrame({"trials": answers.counts.stack()}).reset_index(names=["model", "answer"])
        figure = partial(figures.article_choice, results, answers)
        yield Section(
            f"Answers to {answers.name}", answers.question, [Table(name, caption, rows, mark)], {name: figure}
        )
    yield Section(
        "Coverage and reading",
        "Reading more raises coverage by itself. Height above the diagonal is coverage gain.",
        [],
        {"coverage_against_reading": partial(figures.coverage_against_reading, results)},
    )
    yield Section(
        "Missed sentences",
        "Sentences that people wanted but did not read: hidden by the model, or unreached when the reading ended.",
        [Table("missed", "Accepted but unread sentences per complete trial.", breakdowns.missed(results), mark)],
        {"missed": partial(figures.missed, results)},
    )


def _answered_twice(results: Results) -> Iterator[Section]:
    """Sections that compare the answers given while reading with the later labels of the same sentences."""
    percent = as_percent(results.level)
    if any(design.labelling == "all" for design in results.designs):
        caption = (
            "Sentences that were read and then labelled: the share accepted each time, and how many changed to reject "
            f"or to accept. Shift is a trial's later share minus its first, with its {percent} interval."
        )
        text = "People may be more or less willing while they read than afterwards. The measures use the later labels."
        table = Table("label_shift", caption, relabelling.label_shift(results), results.mark)
        yield Section("How labels shifted", text, [table], {})
    if any(results.arm(label).feedback != "answer" for label in results.arms):
        caption = (
            "The share of the answers heard by the model that agreed with the later label, and Cohen's kappa. Above "
            f"chance is a trial's agreement less that of unrelated answers, with its {percent} interval."
        )
        text = (
            "Under reject_only and dwell the model hears answers that nobody tapped. They carry a signal if their "
            "interval lies above 0. An arm with explicit answers shows how well people agree with themselves."
        )
        table = Table("agreement", caption, relabelling.agreement(results), results.mark)
        yield Section("Implicit answers", text, [table], {})


def _groups(results: Results) -> Iterator[Section]:
    """Sections that divide the people by their channel, or by their answer to a question asked once."""

    def section(groups: breakdowns.Groups, name: str, column: str, caption: str, *more: Table) -> Section:
        rows = groups.summary.rename(columns={"model": column})
        rows.insert(2, "people", rows[column].map(groups.people))
        table = Table(name, caption, rows, results.mark, ("se", "df"))
        return Section(f"By {groups.name}", caption, [table, *more], {name: partial(figures.choice, results, groups)})

    if channels := breakdowns.channels(results):
        primary = results.primary
        each = {
            channel: estimate_means(trials, primary, unfiltered=results.controls).intervals(results.level)
            for channel, trials in results.trials.groupby("channel")
        }
        rows = pd.concat(each, names=["channel"]).reset_index("channel").reset_index(drop=True)
        rows.insert(0, "measure", primary.name)
        caption = f"Each model's {primary.words} in each channel. The option --channel gives the whole report for one."
        models = Table("channel_models", caption, rows, results.mark, ("se", "df"))
        caption = "Each measure by channel, over all models. People chose their channel, and its clock differs."
        yield section(channels, "channel", "channel", caption, models)
    for groups in breakdowns.choices(results):
        caption = f"Each measure by the answer to “{groups.question}”, over all models. Exploratory."
        yield section(groups, f"choice_{_file_name(groups.name)}", "answer", caption)


def _accounting(results: Results) -> Iterator[Section]:
    """Sections on who was left out or dropped out, and how much that could change the results."""
    contents = {
        "flow": (
            accounting.flow,
            f"From consent to analysis. One person can be in several rows. {accounting.why_missing(results)}",
        ),
        "attrition": (
            accounting.attrition,
            f"Trials by arm; measured are those that count and have {results.primary.words}. Withdrawals are people "
            "who withdrew during a trial of that arm: their trials were erased and are in no other column.",
        ),
        "coverage_bounds": (
            accounting.coverage_bounds,
            "Plain means of coverage: as measured, and at worst and at best had the unfinished trials been finished.",
        ),
        "labelling": (
            accounting.labelling,
            "Sentences to label per trial; the share accepted and the median seconds a sentence, while labelling and "
            "while reading.",
        ),
    }
    flow, *by_arm = (Table(name, caption, make(results), results.mark) for name, (make, caption) in contents.items())
    burden = (
        "An arm that hides more leaves more unread text to label. That may drive people away, or make them hurry and "
        "reject, which would flatter its coverage."
    )
    yield Section("Who counts", "", [flow], {})
    yield Section("Drop-out by arm", burden, by_arm, {})


def _file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")
