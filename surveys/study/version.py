"""A version of a study: its design, its articles and its plug-ins' source code, named by a hash of all three.

Any edit makes a new version. Every version that was served is stored, so that a trial can finish under the one that it
began with.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import articles
from articles import Article
from hare_core import MODELS, ModelName
from hare_core.errors import InputError, suggestion
from surveys.study import secrets
from surveys.study.design import Arm, Design
from surveys.study.file import Key, read_study_file
from surveys.study.plugins import (
    REVISION,
    ModelProblems,
    arm_digests,
    check_arm_model,
    file_digests,
    loading_seconds,
    pin,
    source_digests,
)
from surveys.study.questions import Quiz, TextQuestion, When
from surveys.study.sources import Source
from surveys.study.wording import Wording

# The consent text tells volunteers how long the study takes. That estimate assumes a careful reader.
WORDS_PER_MINUTE = 200
HAN_PER_MINUTE = 260
SECONDS_PER_TAP = 2
MINUTES_BEFORE_READING = 2
# Chinese and Japanese are counted by the character. Thai, Lao, Burmese and Khmer have no spaces either, so up to five
# of their characters count as a word.
_HAN, _UNSPACED = "\u3040-\u30ff\u3400-\u9fff", "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_WORD = re.compile(rf"([{_HAN}])|[{_UNSPACED}]{{1,5}}|\w[^\s{_HAN}{_UNSPACED}]*")


@dataclass(frozen=True)
class Study:
    version: str
    design: Design
    articles: dict[str, Article]
    # The digests of the arms' source code and files (see plugins.py), and each plug-in's secret parameters, by name.
    plugins: dict[str, str]
    # By arm, a number that stands for the settings that `redact_secrets` took out, where versions differ in those.
    redacted_settings: dict[str, int] = field(default_factory=dict)

    def digests_of(self, arm: Arm) -> dict[str, str]:
        """The digests of all the code and files that decide what the arm's model does."""
        return arm_digests(arm, self.plugins)

    def secret_parameters(self, arm: Arm) -> list[str] | None:
        """The arm's parameters whose defaults were not stored, being secrets. None if the version does not say."""
        names = self.plugins.get(_secrets_key(arm))
        return None if names is None else [name for name in names.split() if name not in arm.parameters]

    @cached_property
    def scored(self) -> tuple[str, ...]:
        """The ids of all articles but the practice article."""
        return tuple(name for name in self.articles if name != self.design.practice_article)

    @cached_property
    def sample_articles(self) -> int:
        """How many of the articles are the fiction that comes with this program."""
        return sum(map(articles.is_sample, self.articles.values()))

    @property
    def is_sample(self) -> bool:
        return self.sample_articles == len(self.articles)

    @cached_property
    def browser_wording(self) -> Wording:
        return self.design.wording.in_browser()

    @cached_property
    def has_implicit_feedback(self) -> bool:
        return any(arm.feedback != "answer" for arm in self.design.arms)

    @property
    def keeps_ids(self) -> bool:
        return any(source.needs_id for source in self.design.sources)

    @cached_property
    def keeps_typed_text(self) -> bool:
        return any(isinstance(question, TextQuestion) for question in self.design.questions)

    def successor(self, source: Source) -> Source | None:
        """What a source of an earlier version has become: the one with its name or, failing that, its link."""
        by_link = (other for other in self.design.sources if other.link == source.link)
        return self.design.source(source.name) or next(by_link, None)

    @cached_property
    def minutes_per_article(self) -> float:
        """The estimated time for one article. It is the same in every arm, unless nothing is labelled."""
        design, texts = self.design, self.articles.values()
        share_read = design.budget or 1
        passes = {"unread": 1, "all": 1 + share_read, "none": share_read}[design.labelling]
        seconds = passes * fmean(sum(map(_seconds_to_read, article.sentences)) for article in texts)
        # Three screens have nothing but a button: the title, the start of the labelling, and "Next article".
        return (
            seconds + self._question_seconds("before") + self._question_seconds("article") + 3 * SECONDS_PER_TAP
        ) / 60

    def quota(self, source: Source | None) -> int | None:
        """How many articles a person is asked for; None leaves it to them."""
        return (source and source.articles_per_person) or self.design.articles_per_person

    def most_articles(self, source: Source | None) -> int:
        return min(self.quota(source) or len(self.scored), len(self.scored))

    def total_minutes(self, source: Source | None) -> int:
        count = self.most_articles(source) + bool(self.design.practice_article)
        once = (self._question_seconds("start") + self._question_seconds("end")) / 60
        return round(MINUTES_BEFORE_READING + once + count * self.minutes_per_article)

    def _question_seconds(self, when: When) -> float:
        """The time for the questions asked at this point. A quiz question is spread over all the articles."""
        asked = (question for question in self.design.questions if question.when == when)
        return sum(q.seconds_to_answer / (len(self.articles) if isinstance(q, Quiz) else 1) for q in asked)


def _secrets_key(arm: Arm) -> str:
    return f"secret parameters of {arm.model}"


def _seconds_to_read(sentence: str) -> float:
    return SECONDS_PER_TAP + sum(60 / (HAN_PER_MINUTE if han else WORDS_PER_MINUTE) for han in _WORD.findall(sentence))


def article_version(article: Article) -> str:
    """A hash of the article's id, text and features."""
    words = json.dumps([article.id, article.title, article.sentences]).encode()
    return digest("a", words + article.features)


def contents(design: Design, texts: dict[str, Article], plugins: dict[str, str]) -> dict[str, Any]:
    """A version as the database keeps it. Its hash is the version's name."""
    return {
        "design": design.model_dump(mode="json"),
        "articles": {name: article_version(article) for name, article in texts.items()},
        "attributions": {name: a.attribution._asdict() for name, a in texts.items() if any(a.attribution)},
        "plugins": plugins,
    }


def digest(prefix: str, data: bytes) -> str:
    """A short hash. It begins with a letter, so that a spreadsheet does not read one such as 12e45 as a number."""
    return prefix + hashlib.sha256(data).hexdigest()[:15]


def load_study(folder: Path) -> Study:
    """The study in a folder. Raises InputError with everything that is wrong there."""
    file = read_study_file(folder)
    design, problems = file.design, list(file.problems)

    arms, plugins = [], dict[str, str]()
    for i, arm in enumerate(design.arms):
        # `key` is the key of study.toml on whose line a problem is reported.
        key = "model"
        try:
            plugins |= source_digests(arm, folder)
            key = "files"
            plugins |= file_digests(arm, folder)
            found = check_arm_model(pin(arm, plugins, folder), loading_seconds(design.decision_seconds))
        except InputError as error:
            found = ModelProblems(key, error.problems)
        if isinstance(found, ModelProblems):
            problems += [file.problem(("arms", file.place("arms", i), found.key), fault) for fault in found.problems]
            continue
        arms.append(arm.model_copy(update={"parameters": found.parameters}))
        if ModelName.parse(arm.model).is_plugin:
            plugins |= found.digests | {_secrets_key(arm): " ".join(sorted(found.secret_parameters))}

    practice = design.practice_article
    try:
        texts = {article.id: article for article in articles.load(folder, design.encoder, design.language)}
    except InputError as error:
        raise InputError(*problems, *error.problems) from None
    named: dict[Key, str | None] = {("practice_article",): practice}
    named |= {("quiz", file.place("quiz", i), "article"): quiz.article for i, quiz in enumerate(design.quiz)}
    problems += [
        file.problem(place, f"no article has that id. {suggestion(name, texts)}")
        for place, name in named.items()
        if name and name not in texts
    ]
    if not texts.keys() - {practice}:
        problems.append(f"The study in {folder} has no articles to score. Add some with `hare add SOURCE...`.")
    if problems:
        raise InputError(*problems)

    design = design.model_copy(update={"arms": tuple(arms)})
    version = digest("v", json.dumps(contents(design, texts, plugins), sort_keys=True).encode())
    return Study(version, design, texts, plugins)


def redact_secrets(studies: Iterable[Study]) -> list[Study]:
    """The same versions, less the secrets that their plug-ins' parameters may hold. Give all versions at once.

    A version that does not list a plug-in's secret parameters is an older one, which stored every default. A value of
    it counts as a secret if it looks like a credential, if it is in the environment now, or if a newer version
    lists its name. It does not if a newer version stores the same value.

    Such a value may still be a setting that changes the model's decisions. Unless it is surely a key, old versions
    that differ in it get different `redacted_settings`, and so remain different variants of their arm.
    """
    studies = list(studies)
    newer = [
        (arm, names)
        for study in studies
        for arm in study.design.arms
        if (names := study.secret_parameters(arm)) is not None
    ]

    def is_secret(model: str, name: str, value: object) -> bool:
        same_model = [(arm, names) for arm, names in newer if arm.model == model]
        if any((name, value) in arm.parameters.items() for arm, _ in same_model):
            return False
        is_listed = any(name in names for _, names in same_model)
        return is_listed or not secrets.without_credentials({name: value}) or secrets.equals_a_variable(value)

    def cleaned(arm: Arm, study: Study) -> Arm:
        if not ModelName.parse(arm.model).is_plugin or study.secret_parameters(arm) is not None:
            return arm
        kept = {name: value for name, value in arm.parameters.items() if not is_secret(arm.model, name, value)}
        return arm.model_copy(update={"parameters": kept})

    redacted, settings_by_arm = [], defaultdict[str, dict[str, str]](dict)
    for study in studies:
        arms = tuple(cleaned(arm, study) for arm in study.design.arms)
        redacted.append(replace(study, design=study.design.model_copy(update={"arms": arms})))
        for stored, arm in zip(study.design.arms, arms, strict=True):
            if study.secret_parameters(arm) is None:
                settings_by_arm[repr((arm, study.digests_of(arm)))][study.version] = _settings_removed(stored, arm)

    def numbered(study: Study) -> Iterator[tuple[str, int]]:
        for arm in study.design.arms:
            by_version = settings_by_arm[repr((arm, study.digests_of(arm)))]
            if study.version in by_version and len(distinct := sorted(set(by_version.values()))) > 1:
                yield arm.name, distinct.index(by_version[study.version])

    return [replace(study, redacted_settings=dict(numbered(study))) for study in redacted]


def _settings_removed(stored: Arm, redacted: Arm) -> str:
    """The parameters that were taken out of the arm, other than keys and unset ones, as a text to compare."""
    values = stored.parameters
    removed = sorted(name for name in values.keys() - redacted.parameters.keys() if values[name] is not None)
    return repr([(name, values[name]) for name in removed if not secrets.holds_a_key(name, values)])


def changes(old: Study, new: Study) -> Iterator[str]:
    """What differs between two versions, a phrase each."""
    before, after = map(_parts, redact_secrets([old, new]))
    for name in old.articles.keys() ^ new.articles.keys():  # an attribution comes and goes with its article
        (before if name in old.articles else after).pop(f"attribution of {name}", None)
    for model in sorted({arm.model for arm in old.design.arms} & {arm.model for arm in new.design.arms}):
        if model in MODELS and old.plugins.get(model) != new.plugins.get(model):
            yield f"model {model} changed with this release"
    if list(before) != list(after) and before.keys() == after.keys():
        yield "the order of arms, questions or sources changed"
    for part in {**before, **after}:
        if part not in before:
            yield f"{part} added"
        elif part not in after:
            yield f"{part} removed"
        elif before[part] != after[part]:
            values = f" from {before[part]!r} to {after[part]!r}"
            is_hash = part.startswith(("article ", "source code ", "file "))
            yield f"{part} changed" + ("" if is_hash or len(values) >= 250 else values)


def _parts(study: Study) -> dict[str, object]:
    """Every setting, article and file of a version, under the name by which `changes` speaks of it."""
    parts: dict[str, object] = {}
    for key, value in study.design.model_dump(mode="json").items():
        if isinstance(value, list):
            parts |= {f"{key.removesuffix('s')} {item.pop('name', n)}": item for n, item in enumerate(value, 1)}
        elif isinstance(value, dict):
            parts |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            parts[key] = value
    parts |= {f"article {name}": article_version(article) for name, article in study.articles.items()}
    parts |= {
        f"attribution of {name}": a.attribution._asdict() for name, a in study.articles.items() if any(a.attribution)
    }
    digests = (item for arm in study.design.arms for item in study.digests_of(arm).items())
    return parts | {name: digest for name, digest in digests if name != REVISION}
