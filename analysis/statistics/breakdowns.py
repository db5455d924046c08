"""What lies behind the means: each rating's spread, the missed sentences, each article, each group of people."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from analysis.statistics.estimates import estimate_means
from analysis.statistics.results import Results
from analysis.statistics.selection import wordings_apart


@dataclass(frozen=True)
class ArticleAnswers:
    """One version of an article, by sentence.

    `accepted` is the share of its `answers`, given while reading or labelling. `hidden` has a column per arm:
    the share hidden, of the trials that got that far.
    """

    name: str
    title: str
    trials: int
    sentences: pd.DataFrame
    hidden: pd.DataFrame


@dataclass(frozen=True)
class ChoiceAnswers:
    """A question asked once. `trials` has the answer in place of `model`; `people` counts each answer."""

    name: str
    question: str
    people: dict[str, int]
    trials: pd.DataFrame
    summary: pd.DataFrame


def ratings(results: Results) -> pd.DataFrame:
    """How many trials gave each answer: `measure, model`, and a column for each point of the scale."""
    tables = []
    for measure in results.measures:
        if measure.question:
            values, model = results.trials[measure.name], results.trials["model"]
            points = range(1, int(measure.scale[1]) + 1)
            counts = {str(p): (values == p).groupby(model, observed=False).sum().to_numpy() for p in points}
            tables.append(pd.DataFrame({"measure": measure.name, "model": results.arms, **counts}))
    return (
        pd.concat(tables, ignore_index=True).convert_dtypes() if tables else pd.DataFrame(columns=["measure", "model"])
    )


def missed(results: Results) -> pd.DataFrame:
    """Sentences accepted but not read, per complete trial: those `hidden` by the model and those `unreached`."""
    sentences = results.sentences
    wanted = sentences[sentences["counts"] & (sentences["status"] == "complete") & (sentences["accepted"] == 1)]
    n = results.trials[results.trials["status"] == "complete"].groupby("model", observed=False).size()
    columns = {
        state: wanted[wanted["state"] == state].groupby("model", observed=False).size() / n
        for state in ("hidden", "unreached")
    }
    return pd.DataFrame({"n": n, **columns}).reset_index()


def articles(results: Results) -> list[ArticleAnswers]:
    """Each article that was read. One edited in mid-study comes once for each text."""
    texts, sentences = results.export.study["articles"], results.sentences[results.sentences["counts"]]
    by_version = dict(list(sentences.groupby("article_version")))
    found, seen = [], Counter[str]()
    for version, article in sorted(texts.items(), key=lambda item: item[1]["id"]):
        if (rows := by_version.get(version)) is None:
            continue
        seen[name := article["id"]] += 1
        positions = pd.RangeIndex(len(article["sentences"]))
        answers = rows.groupby("position")["accepted"].agg(answers="count", accepted="mean").reindex(positions)
        reached = rows[rows["state"] != "unreached"]
        shares = (reached["state"] == "hidden").groupby([reached["position"], reached["model"].astype(str)]).mean()
        found.append(
            ArticleAnswers(
                name=name if seen[name] == 1 else f"{name} (text {seen[name]})",
                title=article["title"],
                trials=rows["trial"].nunique(),
                sentences=pd.DataFrame({"position": positions, "text": article["sentences"]}).join(answers),
                hidden=shares.unstack().reindex(index=positions, columns=results.arms).astype(float),
            )
        )
    return found


def choices(results: Results) -> list[ChoiceAnswers]:
    """Every measure by the answer to each one-time question, over all arms."""
    return [
        _choice(results, name, label, people)
        for name in dict.fromkeys(choice["name"] for design in results.designs for choice in design["choices"])
        for label, people in _wordings(results, name)
    ]


def _wordings(results: Results, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    people = results.export.participants
    for suffix, part in ({"": people} if results.pool else wordings_apart(people, name)).items():
        yield name + suffix, part.dropna(subset=name)


def _choice(results: Results, name: str, label: str, people: pd.DataFrame) -> ChoiceAnswers:
    # The export numbers a question's definitions in the order of the study's versions.
    designs = (*results.export.study["versions"].values(), results.export.design)
    defined = [choice for design in designs for choice in design["choices"] if choice["name"] == name]
    distinct = [choice for index, choice in enumerate(defined) if choice not in defined[:index]]
    used = set(people[f"{name}_variant"])
    asked = [choice for number, choice in enumerate(distinct, 1) if number in used] or distinct[-1:]
    options = list(dict.fromkeys(option for choice in asked for option in choice["options"]))
    trials = results.trials[results.trials["participant"].isin(people["participant"])].dropna(subset=name)
    trials = trials.assign(model=pd.Categorical(trials[name], options))
    tables = {m.name: estimate_means(trials, m.name, m.scale).intervals() for m in results.measures}
    summary = pd.concat(tables, names=["measure"]).reset_index("measure").reset_index(drop=True)
    counts = {option: int((people[name] == option).sum()) for option in options}
    return ChoiceAnswers(label, asked[-1]["text"], counts, trials, summary)
