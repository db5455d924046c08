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
from analysis.prose.phrases import as_percent, listed, quoted
from analysis.report.tables import Table
from analysis.statistics import accounting, breakdowns, relabelling
from analysis.statistics.estimates import estimate_means
from analysis.statistics.results import Results

# A figure that is not drawn yet. It must be picklable, since another process may draw it.
Draw = Callable[[], Plot]
# The columns of a table of tests that are in its CSV file only.
_TEST_DETAILS = ("baseline", "p_uncorrected", "se", "df")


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
        _each_model(results),
        _benefits(results),
        *_differences(results),
        *_answers_by_arm(results),
        *_coverage(results),
        *_answered_twice(results),
        *_groups(results),
        *_offers(results),
        *_accounting(results),
    ]


def article_sections(results: Results) -> list[Section]:
    """A section for each article that was read. These come last on the page."""
    found = []
    for answers in breakdowns.articles(results):
        name = f"articles/{_file_name(answers.name)}"
        caption = f"“{answers.title}”: how often each sentence was accepted, and how often each model hid it."
        rows = pd.concat([answers.sentences, answers.hidden.add_prefix("hidden_")], axis=1)
        if not results.export.study.has_texts:
            rows = rows.drop(columns="text")
        table, figure = Table(name, caption, rows, results.mark), partial(figures.article, results, answers)
        found.append(Section(answers.numbered(answers.title), "", [table], {name: figure}))
    return found


def _each_model(results: Results) -> Section:
    shift = f" {NO_SHIFT}" if assumes_no_shift(results) else ""
    caption = f"Each model's mean, with its {as_percent(results.level)} interval.{shift}"
    text = (
        "The paper's Figure 4 for this study. The intervals allow for the same people and articles recurring. "
        f"Up to {MAX_POINTS} trials a model are drawn, ratings with a little jitter."
    )
    if len(results.arms) > 1:
        text += " To compare two models, use the differences below: overlapping intervals can hide a real one."
    table = Table("summary", caption, results.summary, results.mark, hidden=("se", "df"))
    return Section("Each model", text, [table], _in_both_widths(results, "figure4", figures.figure4))


def _benefits(results: Results) -> Section:
    """The evidence behind the verdict's first two answers, and how much each model hid."""
    mark, percent, tables = results.mark, as_percent(results.level), []
    text = "A model that hides little is nearly the same as reading from the top."
    if len(results.against_zero):
        text = (
            "Advantage is the share of the wanted text that was read, less the share that reading as much from the "
            "top would have given. Personal gain is how much more advantage readers had from their own summaries "
            "than they would have had from other readers'. A model that ignores its reader can have an advantage, "
            "but no personal gain. Both are inflated if having read a sentence makes people label it more kindly, "
            f"which only a sham arm can show. {text}"
        )
        caption = f"Each model's advantage and personal gain, tested against 0, with {percent} intervals."
        if results.against_zero.dropna(subset="p")["measure"].duplicated().any():
            caption += " These are Bonferroni-corrected within each measure, and so wider than the figure's."
        rows = results.against_zero.drop(columns="baseline").rename(columns={"difference": "mean"})
        tables.append(Table("against_zero", caption, rows, mark, _TEST_DETAILS))
    if results.sham_twins:
        twins = listed(f"{quoted(arm)} minus {quoted(twin)}" for arm, twin in results.sham_twins)
        caption = (
            f"Each model minus its sham twin, the same model told coin flips in place of the answers: {twins}. "
            f"The {percent} intervals and p are Bonferroni-corrected within each measure."
        )
        tables.append(Table("against_sham", caption, results.against_sham, mark, _TEST_DETAILS))
    caption = (
        "Finished readings, and those that the reader stopped. Of the sentences that readers passed, those hidden. "
        "Percent hidden is the figure's mean over trials, not hidden / passed, in which long readings count for more."
    )
    tables.append(Table("stopping", caption, accounting.stopping(results), mark))
    heading = "Whether a model helps" if results.has_labels else "Hiding, stopping and time"
    return Section(heading, text, tables, {"benefits": partial(figures.benefits, results)})


def _differences(results: Results) -> Iterator[Section]:
    """How each model differs from the baseline, if there is anything to compare."""
    if results.differences.empty:
        return
    # `against` is the sentence that says what each model is compared with.
    against = f"Each model minus {quoted(results.baseline)}"
    if from_zero := [measure.words for measure in results.measures if results.against(measure) != results.baseline]:
        lone_model = f"With one model, only {listed(from_zero)} are tested here, against 0"
        uses_baseline = (results.differences["baseline"] == results.baseline).any()
        against = f"{against}, or minus 0 for {listed(from_zero)}" if uses_baseline else lone_model
    caption = (
        f"{against}. The {as_percent(results.level)} intervals and p are Bonferroni-corrected within each measure."
    )
    if results.arms_changed:
        caption += (
            " A difference between two arms uses only the periods in which both ran, and is empty if there are none."
            " Where the baseline is 0 by definition, all of the model's trials are used."
        )
    if set(results.shams) - {results.baseline}:
        caption += " A sham arm is a control for its twin, and has no row here."
    yield Section(
        "Differences",
        f"{against}. A filled point's interval leaves out zero. The primary measure is {results.primary.words}; "
        "treat what the others show as a lead for another study.",
        [Table("differences", caption, results.differences, results.mark, _TEST_DETAILS)],
        _in_both_widths(results, "differences", figures.differences),
    )


def _in_both_widths(results: Results, name: str, draw: Callable[..., Plot]) -> dict[str, Draw]:
    return {name: partial(draw, results), f"{name}_wide": partial(draw, results, wide=True)}


def _answers_by_arm(results: Results) -> Iterator[Section]:
    """Sections on the ratings and choices that follow each article."""
    mark = results.mark
    if ratings := [measure for measure in results.measures if measure.rating]:
        yield Section(
            "Ratings",
            " ".join(f"{measure.label}: {measure.question}." for measure in ratings),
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


def _coverage(results: Results) -> Iterator[Section]:
    if not results.has_labels:
        return
    yield Section(
        "Coverage and reading",
        "Reading more raises coverage by itself. Height above the diagonal is coverage gain.",
        [],
        {"coverage_against_reading": partial(figures.coverage_against_reading, results)},
    )
    yield Section(
        "Missed sentences",
        "Sentences that people wanted but did not read: hidden by the model, or unreached when the reading ended.",
        [
            Table(
                "missed", "Accepted but unread sentences per complete trial.", breakdowns.missed(results), results.mark
            )
        ],
        {"missed": partial(figures.missed, results)},
    )


def _answered_twice(results: Results) -> Iterator[Section]:
    """Sections that compare the answers given while reading with the later labels of the same sentences."""
    if not any(design.labelling == "all" for design in results.designs):
        return
    percent = as_percent(results.level)
    caption = (
        "Sentences that were read and then labelled: the share accepted each time, and how many changed to reject "
        f"or to accept. Shift is a trial's later share minus its first, with its {percent} interval."
    )
    text = "People may be more or less willing while they read than afterwards. The measures use the later labels."
    table = Table("label_shift", caption, relabelling.label_shift(results), results.mark)
    yield Section("How labels shifted", text, [table], {})
    if implicit := sorted({results.arm(label).feedback for label in results.arms} - {"answer"}):
        caption = (
            "The share of the answers from the reading that agreed with the later label, and Cohen's kappa. Above "
            f"chance is a trial's agreement less that of unrelated answers, with its {percent} interval."
        )
        text = (
            f"Under {listed(implicit)}, answers are inferred that nobody tapped. They carry a signal if their "
            "interval lies above 0. An arm with explicit answers shows how well people agree with themselves."
        )
        table = Table("agreement", caption, relabelling.agreement(results), results.mark)
        yield Section("Implicit answers", text, [table], {})


def _groups(results: Results) -> Iterator[Section]:
    """Sections that divide the trials by channel, or by the answer to a question asked once or before reading."""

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


def _offers(results: Results) -> Iterator[Section]:
    if breakdowns.had_choice(results.trials).any():
        caption = "How often each article was offered beside others and chosen, and the arms that it was then given."
        text = "Readers chose their articles, so the results are about articles that people wanted to read."
        yield Section("Articles chosen", text, [Table("offers", caption, breakdowns.offers(results), results.mark)], {})


def _accounting(results: Results) -> Iterator[Section]:
    """Sections on who was left out or dropped out, and how much that could change the results."""
    mark = results.mark
    caption = f"From consent to analysis. One person can be in several rows. {accounting.why_missing(results)}"
    yield Section("Who counts", "", [Table("flow", caption, accounting.flow(results), mark)], {})

    attrition = accounting.attrition(results)
    always_asked = tuple(
        name for name in attrition.columns if name.endswith("_not_asked") and not attrition[name].any()
    )
    caption = (
        f"Trials by arm; measured are those that count and have {results.primary.words}. Withdrawals are people "
        "who withdrew during a trial of that arm: their trials were erased and are in no other column."
    )
    tables = [Table("attrition", caption, attrition, mark, always_asked)]
    if results.has_labels:
        caption = (
            "Coverage as measured, and the worst and best that it could be with or without the unfinished trials. "
            "These are plain means, so they can differ from the summary's, which allow for who read what."
        )
        tables.append(Table("coverage_bounds", caption, accounting.coverage_bounds(results), mark))
        caption = (
            "Sentences to label per trial; the share accepted and the median seconds a sentence, while labelling and "
            "while reading."
        )
        tables.append(Table("labelling", caption, accounting.labelling(results), mark))
    burden = (
        "An arm that hides more leaves more unread text to label. That may drive people away, or make them hurry and "
        "reject, which would flatter its coverage."
    )
    labels_only_unread = assumes_no_shift(results)
    yield Section("Drop-out by arm", burden if labels_only_unread else "", tables, {})


def _file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")
