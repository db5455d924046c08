"""A version of a study: its design, its articles and its plug-ins' sources, named by a hash of all three."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import articles
import hare_core
from articles import Article
from hare_core.errors import InputError, suggestion
from surveys.study.design import Design
from surveys.study.file import read_study_file
from surveys.study.plugins import load_model, source_digest
from surveys.study.sources import Source

# For the time that we quote to volunteers: a careful pace, and a moment for each decision.
WORDS_PER_MINUTE = 200
SECONDS_PER_TAP = 2
SECONDS_PER_RATING = 6
MINUTES_BEFORE_READING = 2


@dataclass(frozen=True)
class Study:
    version: str
    design: Design
    articles: dict[str, Article]
    plugins: dict[str, str]

    @cached_property
    def scored(self) -> tuple[str, ...]:
        return tuple(name for name in self.articles if name != self.design.practice_article)

    @cached_property
    def sample_articles(self) -> int:
        return sum(map(articles.is_sample, self.articles.values()))

    @property
    def is_sample(self) -> bool:
        return self.sample_articles == len(self.articles)

    @cached_property
    def minutes_per_article(self) -> float:
        """The same in every arm, since each sentence is either read or labelled."""
        seconds = fmean(
            sum(60 * len(sentence.split()) / WORDS_PER_MINUTE + SECONDS_PER_TAP for sentence in article.sentences)
            for article in self.articles.values()
        )
        return (seconds + SECONDS_PER_RATING * len(self.design.ratings) + 3 * SECONDS_PER_TAP) / 60

    def quota(self, source: Source | None) -> int | None:
        """How many articles a person is asked for; None leaves it to them."""
        return (source and source.articles_per_person) or self.design.articles_per_person

    def most_articles(self, source: Source | None) -> int:
        return min(self.quota(source) or len(self.scored), len(self.scored))

    def total_minutes(self, source: Source | None) -> int:
        count = self.most_articles(source) + bool(self.design.practice_article)
        return round(MINUTES_BEFORE_READING + count * self.minutes_per_article)


def article_version(article: Article) -> str:
    words = json.dumps([article.id, article.title, article.sentences]).encode()
    return _digest("a", words + article.features)


def contents(design: Design, texts: dict[str, Article], plugins: dict[str, str]) -> dict[str, Any]:
    """A version as the store keeps it."""
    return {
        "design": design.model_dump(mode="json"),
        "articles": {name: article_version(article) for name, article in texts.items()},
        "plugins": plugins,
    }


def _digest(prefix: str, data: bytes) -> str:
    # The letter keeps a spreadsheet from reading a hash such as 12e45 as a number.
    return prefix + hashlib.sha256(data).hexdigest()[:15]


def load_study(folder: Path) -> Study:
    """Raises InputError with everything that is wrong in the folder."""
    file = read_study_file(folder)
    design, problems = file.design, list(file.problems)

    arms, plugins = [], {}
    for i, arm in enumerate(design.arms):
        key = "model"
        try:
            model = load_model(arm.model, folder)
            key = "parameters"
            arms.append(arm.model_copy(update={"parameters": hare_core.parameters(model, arm.parameters)}))
            if digest := source_digest(arm.model, folder):
                plugins[arm.model] = digest
        except InputError as error:
            problems += [file.problem(("arms", file.place("arms", i), key), problem) for problem in error.problems]

    practice = design.practice_article
    try:
        texts = {article.id: article for article in articles.load(folder, design.encoder, design.language)}
    except InputError as error:
        raise InputError(*problems, *error.problems) from None
    if practice and practice not in texts:
        problems.append(file.problem(("practice_article",), f"no article has that id. {suggestion(practice, texts)}"))
    if not texts.keys() - {practice}:
        problems.append(f"The study in {folder} has no articles to score. Add some with `hare add SOURCE...`.")
    if problems:
        raise InputError(*problems)

    design = design.model_copy(update={"arms": tuple(arms)})
    version = _digest("v", json.dumps(contents(design, texts, plugins), sort_keys=True).encode())
    return Study(version, design, texts, plugins)


def changes(old: Study, new: Study) -> Iterator[str]:
    """What differs between two versions, a phrase each."""
    before, after = _parts(old), _parts(new)
    if list(before) != list(after) and before.keys() == after.keys():
        yield "the order of arms, questions or sources changed"
    for part in {**before, **after}:
        if part not in before:
            yield f"{part} added"
        elif part not in after:
            yield f"{part} removed"
        elif before[part] != after[part]:
            values = f" from {before[part]!r} to {after[part]!r}"
            yield f"{part} changed" + (
                values if len(values) < 250 and not part.startswith(("article ", "source code ")) else ""
            )


def _parts(study: Study) -> dict[str, object]:
    parts: dict[str, object] = {}
    for key, value in study.design.model_dump(mode="json").items():
        if isinstance(value, list):
            parts |= {f"{key.removesuffix('s')} {item.pop('name')}": item for item in value}
        elif isinstance(value, dict):
            parts |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            parts[key] = value
    parts |= {f"article {name}": article_version(article) for name, article in study.articles.items()}
    return parts | {f"source code of {spec}": digest for spec, digest in study.plugins.items()}
