"""What lies behind the means: each question's answers, the missed sentences, each article, each group of people."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.export.folder import CHANNELS
from analysis.statistics.accounting import with_labelling
from analysis.statistics.estimates import estimate_means
from analysis.statistics.results import Results
from surveys.study.measures import as_asked, name_with_wording
from surveys.study.questions import Choice, Rating, When

_ONCE: list[When] = ["start", "end"]
_BEFORE_READING: list[When] = ["before"]
_AFTER_READING: list[When] = ["article"]


@dataclass(frozen=True)
class ArticleAnswers:
    """What happened to each sentence of one article.

    text: which version of the article's text this is, counted from 1.
    sentences: each one's `position`, `text`, number of `answers`, and the share of those that `accepted` it.
    hidden: for each sentence (row) and arm (column), the share hidden, of the trials that got that far.
    """

    id: str
    text: int
    title: str
    trials: int
    sentences: pd.DataFrame
    hidden: pd.DataFrame

    def numbered(self, name: str) -> str:
        """The name, with the number of the text unless it is the first."""
        return name if self.text == 1 else f"{name} (text {self.text})"

    @property
    def name(self) -> str:
        return self.numbered(self.id)


@dataclass(frozen=True)
class Groups:
    """Trials divided by the answer to a question asked once or before each article, or by their channel.

    `trials` has the group in place of `model`, and `people` counts those with a trial that counts in the group.
    """

    name: str
    question: str
    people: dict[str, int]
    trials: pd.DataFrame
    summary: pd.DataFrame


@dataclass(frozen=True)
class ArticleChoice:
    """A choice made after each article: `counts` has a row for each arm, and a column for each option."""

    name: str
    question: str
    counts: pd.DataFrame


def ratings(results: Results) -> pd.DataFrame:
    """How many trials gave each answer: `measure, model`, and a column for each point of the scale."""
    tables = []
    for measure in results.measures:
        if measure.rating:
            points = range(int(measure.scale[0]), int(measure.scale[1]) + 1)
            counts = _counts(results, results.trials, measure.name, points).rename(columns=str)
            tables.append(counts.rename_axis("model").reset_index().assign(measure=measure.name))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["measure", "model"])
    return table[["measure", "model", *sorted(filter(str.isdigit, table.columns), key=int)]].convert_dtypes()


def missed(results: Results) -> pd.DataFrame:
    """Sentences accepted but not read, per complete trial: those `hidden` by the model and those `unreached`."""
    sentences, complete = results.sentences, with_labelling(results).query("status == 'complete'")
    wanted = sentences[sentences["trial"].isin(complete["trial"]) & (sentences["label"] == 1)]
    n = complete.groupby("model", observed=False).size()
    columns = {
        state: wanted[wanted["state"] == state].groupby("model", observed=False).size() / n
        for state in ("hidden", "unreached")
    }
    return pd.DataFrame({"n": n, **columns}).reset_index()


def articles(results: Results) -> list[ArticleAnswers]:
    """Each article that was read. One edited in mid-study comes once for each text."""
    sentences, arms = results.sentences, len(results.arms)
    # Plain arrays, since grouping with pandas is slow for hundreds of articles.
    position, label, arm = (
        column.to_numpy() for column in (sentences["position"], sentences["label"], sentences["model"].cat.codes)
    )
    reached, hidden = (sentences["state"] != "unreached").to_numpy(), (sentences["state"] == "hidden").to_numpy()
    rows_of_version = sentences.groupby("article_version").indices
    found, texts = [], Counter[str]()
    for version, article in sorted(results.export.study.articles.items(), key=lambda item: item[1].id):
        if (rows := rows_of_version.get(version)) is None:
            continue
        texts[article.id] += 1
        count = len(article.sentences)
        cells = position[rows] * arms + arm[rows]  # one number for each pair of sentence and arm
        answers = np.bincount(position[rows], ~np.isnan(label[rows])).astype(int)
        with np.errstate(invalid="ignore"):
            accepted = np.bincount(position[rows], label[rows] == 1) / answers
            shares = np.bincount(cells, hidden[rows], count * arms) / np.bincount(cells, reached[rows], count * arms)
        table = pd.DataFrame(
            {"position": range(count), "text": article.sentences, "answers": answers, "accepted": accepted}
        )
        by_arm = pd.DataFrame(shares.reshape(count, arms), columns=results.arms)
        found.append(ArticleAnswers(article.id, texts[article.id], article.title, len(rows) // count, table, by_arm))
    return found


def choices(results: Results) -> list[Groups]:
    """Every measure by the answer to each question that is asked once or before each article, over all arms.

    No model can have affected an answer given before the reading, so it divides the trials and is not a measure.
    """
    people = results.people[results.people["participant"].isin(results.trials["participant"])]
    found = []
    for table, key, times in (people, "participant", _ONCE), (results.trials, "trial", _BEFORE_READING):
        for name, rows, asked in _wordings(results, table, times):
            question = asked[-1]
            answers, text = rows.set_index(key)[question.name], question.text
            if isinstance(question, Rating):
                answers, text = answers.astype(int).astype(str), as_asked(question)
            found.append(_groups(results, name, text, results.trials[key].map(answers), _options(asked)))
    return found


def had_choice(trials: pd.DataFrame) -> "pd.Series[bool]":
    """For each trial, whether its reader picked the article from several titles."""
    return trials["offered"].str.contains(";", na=False)


def offers(results: Results) -> pd.DataFrame:
    """Under `choose_from`, per article: how often it was offered and chosen, and its trials in each arm.

    A reader's last remaining article is left out, since there was nothing to choose it from.
    """
    trials = results.trials[had_choice(results.trials)]
    offered = trials["offered"].str.split(";").explode().value_counts().sort_index()
    by_arm = trials.groupby(["article", "model"], observed=False).size().unstack().reindex(offered.index, fill_value=0)
    table = pd.DataFrame({"offered": offered, "chosen": by_arm.sum(axis=1)}).join(by_arm.add_prefix("under_"))
    return table.rename_axis("article").reset_index()


def article_choices(results: Results) -> list[ArticleChoice]:
    """The answers to each choice that follows an article, by arm."""
    return [
        ArticleChoice(name, asked[-1].text, _counts(results, rows, asked[-1].name, _options(asked)))
        for name, rows, asked in _wordings(results, results.trials, _AFTER_READING)
        if isinstance(asked[-1], Choice)
    ]


def channels(results: Results) -> Groups | None:
    """Every measure by the way that people took part, over all arms. None if there was only one."""
    channel = results.trials["channel"]
    used = [name for name in CHANNELS if name in set(channel)]
    return _groups(results, "channel", "", channel, used) if len(used) > 1 else None


def _counts(results: Results, trials: pd.DataFrame, column: str, answers: Sequence[object]) -> pd.DataFrame:
    """How many trials gave each answer, with a row for each arm and a column for each answer."""
    counts = [(trials[column] == answer).groupby(trials["model"], observed=False).sum() for answer in answers]
    return pd.DataFrame(np.transpose(counts), results.arms, list(answers))


def _wordings(
    results: Results, table: pd.DataFrame, times: Collection[When]
) -> Iterator[tuple[str, pd.DataFrame, list[Rating | Choice]]]:
    """For each wording of each question: its name, the rows of `table` that answered it, and its definitions.

    times: only the questions that are asked at these points.
    """
    study = results.export.study
    current = {
        question.name: question
        for design in (*results.designs, study.design)
        for question in design.questions
        if isinstance(question, Rating | Choice)
        and question.when in times
        and not (isinstance(question, Rating) and question.is_check)
    }
    for name, latest in current.items():
        # A question that was moved, as from the start to after each article, counts as two questions.
        asked = [
            (number, question)
            for number, question in study.wordings(name)
            if isinstance(question, Rating | Choice) and question.when in times
        ]
        answered = table[table[name].notna() & table[f"{name}_variant"].isin([number for number, _ in asked])]
        for wording, rows in results.by_wording(answered, name).items():
            used = set(rows[f"{name}_variant"])
            definitions = [question for number, question in asked if number in used]
            yield name_with_wording(name, wording), rows, definitions or [latest]


def _options(asked: list[Rating | Choice]) -> list[str]:
    """Every answer that any of these definitions offered, in order."""
    offered = (question.answers if isinstance(question, Rating) else question.options for question in asked)
    return list(dict.fromkeys(option for options in offered for option in options))


def _groups(results: Results, name: str, question: str, group_of: "pd.Series[str]", options: list[str]) -> Groups:
    """Every measure estimated by group. `group_of` has one of `options`, or nothing, for each of `results.trials`."""
    options = list(dict.fromkeys([*options, *group_of.dropna()]))
    trials = results.trials.assign(model=pd.Categorical(group_of, options)).dropna(subset="model")
    people = trials.groupby("model", observed=False)["participant"].nunique()
    tables = {m.name: estimate_means(trials, m).intervals(results.level) for m in results.measures}
    summary = pd.concat(tables, names=["measure"]).reset_index("measure").reset_index(drop=True)
    return Groups(name, question, {option: int(people[option]) for option in options}, trials, summary)
