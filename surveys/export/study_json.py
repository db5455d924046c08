"""The contents of study.json, which `ExportedStudy` in surveys/study/export_reader.py describes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from articles import Article
from surveys.export.variants import Variants
from surveys.release import RELEASE
from surveys.store.records import Records
from surveys.study.design import Design
from surveys.study.version import Study, article_version


@dataclass(frozen=True)
class ExportedVersions:
    """The versions of a study that an export covers.

    met: those under which somebody consented or began a trial, oldest first.
    newest: the current one, which nobody may have met yet.
    """

    met: list[Study]
    newest: Study
    variants: Variants
    with_texts: bool

    @property
    def all(self) -> list[Study]:
        return [*self.met, self.newest]

    @cached_property
    def articles(self) -> dict[str, Article]:
        """Every article of these versions, by its `article_version`, in the order in which they came into use."""
        # Versions share their articles, and hashing one takes a while.
        distinct = {id(article): article for study in self.all for article in study.articles.values()}
        return {article_version(article): article for article in distinct.values()}

    def describe_article(self, article: Article) -> dict[str, Any]:
        """What study.json and labels.jsonl say of an article."""
        # A licence or credit that was added later also covers the article's earlier versions.
        attribution = article.attribution.completed_by(self.newest.articles.get(article.id, article).attribution)
        fields = {"id": article.id, "title": article.title, **attribution._asdict()}
        if self.with_texts:
            return fields | {"sentences": article.sentences}
        # `hare add` titles an article that has no title with its first words.
        title_is_text = article.sentences[0].startswith(article.title)
        return fields | {"title": article.id if title_is_text else article.title, "lengths": article.lengths}

    def without_texts(self) -> "ExportedVersions":
        """These versions for an export that leaves out the articles' texts, and the quizzes that quote them."""
        *met, newest = (replace(study, design=_with_quiz_numbered(study.design)) for study in self.all)
        return ExportedVersions(met, newest, self.variants, with_texts=False)


def _with_quiz_numbered(design: Design) -> Design:
    """The design, with numbers in place of the words of each quiz question and option."""
    keys = design.model_dump()
    for number, (question, words) in enumerate(zip(design.quiz, keys["quiz"], strict=True), 1):
        options = [f"Option {answer}" for answer in question.answers]
        words.update(text=f"Question {number}", options=options, correct=f"Option {question.right_answer}")
    return Design.model_validate(keys)


def describe_study(records: Records, versions: ExportedVersions, design: Design) -> dict[str, object]:
    """The contents of study.json. `design` is the newest one, with the [analysis] section that the export applied."""
    designs = {study.version: _public(study.design) for study in versions.met}
    # The analysis that was declared is the one in force when the first real trial began.
    first_version = None if records.pilot else records.first_version()
    return {
        "id": records.study_id(),
        "title": design.title,
        "release": RELEASE,
        "pilot": records.pilot,
        "has_texts": versions.with_texts,
        "design": _public(design),
        "declared": first_version and designs[first_version]["analysis"],
        "versions": designs,
        "variants": {
            version: {
                name: number
                for (of_version, part, name), number in versions.variants.items()
                if (of_version, part) == (version, "question")
            }
            for version in designs
        },
        "articles": {version: versions.describe_article(article) for version, article in versions.articles.items()},
        "current_articles": versions.newest.scored,
        "consents": records.consents(),
    }


def _public(design: Design) -> dict[str, Any]:
    # An export gets shared, and anyone who has a completion code or address can claim payment with it.
    return design.model_dump(mode="json", exclude={"sources": {"__all__": {"completion_code", "completion_url"}}})
