"""The data card at the top of codebook.md: what somebody who was not there must know before using the data."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from surveys.conversation.states import TrialStatus
from surveys.export.agreement import agreement
from surveys.export.codebook import markdown_table
from surveys.export.labels_file import LabelsFile
from surveys.export.rows import Row
from surveys.export.study_json import ExportedVersions
from surveys.release import RELEASE
from surveys.study.columns import markdown_text
from surveys.study.design import PRACTICE_ARM, Arm, Design

_ASSIGNMENT = {
    "balanced": "Within people: an arm was drawn for each trial, balanced over people and articles",
    "simple": "Within people: an arm was drawn for each trial, without balancing",
    "between": "Between people: each person kept one arm for as long as the study had it",
}
_LABELLING = {
    "unread": "After the reading, people labelled the sentences that they had not read",
    "all": "After the reading, people labelled every sentence",
    "none": "Nothing was labelled after the reading",
}
_NO_TEXTS = (
    "The articles' texts are left out, with their features and the words of any quiz. study.json and labels.jsonl "
    "give each sentence's length in characters."
)


@dataclass
class Totals:
    """The counts of an export's rows. Only `practice` includes the practice article."""

    people: int = 0
    repeats: int = 0  # further records of those people
    withdrawn: int = 0
    practice: int = 0
    trials: int = 0
    simulated: int = 0
    excluded: int = 0
    analysed_by_arm: Counter[str] = field(default_factory=Counter)  # the trials that are complete and not excluded

    def add_participant(self, row: Row) -> None:
        self.people += not row["repeat"]
        self.repeats += row["repeat"]

    def add_trial(self, row: Row) -> None:
        if row["model"] == PRACTICE_ARM:
            self.practice += 1
            return
        self.trials += 1
        self.simulated += row["simulated"]
        self.excluded += bool(row["excluded"])
        self.analysed_by_arm[row["model"]] += row["status"] == TrialStatus.COMPLETE and not row["excluded"]


def data_card(versions: ExportedVersions, design: Design, totals: Totals, labels: LabelsFile, pilot: bool) -> str:
    """The card, in Markdown. `design` is the newest one."""
    whose = "Pilots only, no real trials." if pilot else "Real trials only."
    if totals.simulated:
        whose += f" {totals.simulated} of the {totals.trials} trials are SIMULATED, not people's."
    designs = [study.design for study in versions.met] or [design]
    facts = {
        "Study": design.title,
        "Written by": f"hare {RELEASE}",
        "Task": "People read articles a sentence at a time, while a model chose which sentences to skip",
        **_design_facts(designs),
        **_count_facts(totals),
        **_label_facts(labels),
    }
    arms = ((name, _in_turn(described), totals.analysed_by_arm[name]) for name, described in _arms(designs).items())
    parts = [
        "## Data card\n",
        f"**{whose}**\n",
        markdown_table(("Item", "Description"), _as_text(facts.items())),
        markdown_table(("Arm", "Model", "Complete trials that count"), _as_text(arms)),
        "Each article's text belongs to its source, under the licence below.\n"
        if versions.with_texts
        else f"{_NO_TEXTS}\n",
        markdown_table(("Article", "Title", "URL", "Licence", "Credit"), _as_text(_article_rows(versions))),
    ]
    return "\n".join(parts)


def _design_facts(designs: list[Design]) -> dict[str, str]:
    return {
        "Assignment": _in_turn(_ASSIGNMENT[design.assignment] for design in designs),
        "Articles": _in_turn(
            f"Chosen by the reader from {design.choose_from} titles" if design.choose_from else "Assigned at random"
            for design in designs
        ),
        "Budget": _in_turn(
            f"A reading ended at {100 * design.budget:g}% of the article's characters" if design.budget else "None"
            for design in designs
        ),
        "Labelling": _in_turn(_LABELLING[design.labelling] for design in designs),
        "Language": _in_turn(design.language for design in designs),
    }


def _count_facts(totals: Totals) -> dict[str, str]:
    people = str(totals.people)
    if totals.repeats:
        people += f", and {totals.repeats} further records of those who started again"
    if totals.withdrawn:
        people += f"; {totals.withdrawn} more withdrew and were erased"
    analysed = totals.analysed_by_arm.total()
    unfinished = totals.trials - totals.excluded - analysed
    return {
        "Participants": people,
        "Trials": f"{totals.trials}: {analysed} complete and counted, {totals.excluded} excluded by a rule, "
        f"{unfinished} unfinished or interrupted",
    }


def _label_facts(labels: LabelsFile) -> dict[str, str]:
    texts = labels.accept_counts()
    if not texts:
        return {"labels.jsonl": "Empty: no trial that counts has a label for every sentence"}
    given = sum(readers * len(accepts) for readers, accepts in texts)
    accepted = sum(sum(accepts) for _, accepts in texts)
    readings = f"{sum(text.readers for text in texts)} {'SIMULATED ' if labels.is_simulated else ''}readings"
    found = agreement(texts)
    if found is None:
        agreed = "Unknown: no text was labelled by two readers"
    else:
        alpha = "undefined" if found.alpha is None else f"{found.alpha:.2f}"
        agreed = (
            f"Two readers gave a sentence the same label {found.observed:.0%} of the time. "
            f"Krippendorff's alpha is {alpha}, where 0 is chance and 1 is full agreement"
        )
    return {
        "labels.jsonl": f"{readings} of {len(texts)} texts, with {given} labels ({accepted / given:.0%} accepts)",
        "Agreement between readers": agreed,
    }


def _arms(designs: list[Design]) -> dict[str, list[str]]:
    """For each arm, its description in each design that has it."""
    described: dict[str, list[str]] = {}
    for design in designs:
        for arm in design.arms:
            described.setdefault(arm.name, []).append(_describe_arm(arm))
    return described


def _describe_arm(arm: Arm) -> str:
    parts = [arm.model, *(f"{name} = {value}" for name, value in arm.parameters.items())]
    if arm.feedback != "answer":
        parts.append(f"{arm.feedback} feedback")
    if arm.sham:
        parts.append("sham (told coin flips in place of the reader's answers)")
    return ", ".join(parts)


def _article_rows(versions: ExportedVersions) -> Iterator[list[str]]:
    newest_of_each = {article.id: article for article in versions.articles.values()}
    for fields in map(versions.describe_article, newest_of_each.values()):
        yield [fields[name] or "not known" for name in ("id", "title", "url", "license", "credit")]


def _in_turn(descriptions: Iterable[str]) -> str:
    """A setting's description in each version, given once more whenever it changed in mid-study."""
    return ". Later: ".join(description for description, _ in groupby(descriptions))


def _as_text(rows: Iterable[Iterable[object]]) -> Iterator[list[str]]:
    return ([markdown_text(str(cell)) for cell in row] for row in rows)
