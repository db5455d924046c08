"""The stored versions of a study.

Each edit to a study's design, articles or plug-ins makes a new version. Every version that was served or rehearsed is
stored with its articles, so a trial can end under the version that it began with, and an export needs no study folder.
"""

import time
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, insert, select, update

from articles import Article, Attribution
from surveys.conversation.states import Cohort
from surveys.store import assignment_counts, meta
from surveys.store.schema import articles, versions
from surveys.study.design import Design
from surveys.study.sources import Source, names_of
from surveys.study.version import Study, article_version, changes, contents


class Versions:
    """A cache of the stored versions. An article that is in several of them is held in memory once."""

    def __init__(self, *known: Study) -> None:
        self._studies = {study.version: study for study in known}
        self._articles = {article_version(a): a for study in known for a in study.articles.values()}
        self._names: dict[Source, frozenset[str]] = {}

    def get(self, connection: Connection, version: str) -> Study:
        if version not in self._studies:
            stored: dict[str, Any] = connection.execute(
                select(versions.c.contents).where(versions.c.id == version)
            ).scalar_one()
            missing = set(stored["articles"].values()) - self._articles.keys()
            for row in connection.execute(select(articles).where(articles.c.version.in_(missing))):
                self._articles[row.version] = Article(row.id, row.id, row.title, tuple(row.sentences), row.features)
            attributions = stored.get("attributions", {})  # older versions have none
            texts = {
                name: replace(self._articles[key], attribution=Attribution(**attributions.get(name, {})))
                for name, key in stored["articles"].items()
            }
            self._studies[version] = Study(version, Design.model_validate(stored["design"]), texts, stored["plugins"])
        return self._studies[version]

    def names_of(self, connection: Connection, source: Source) -> frozenset[str]:
        """Every name that this recruiting source has had, in any version."""
        if source not in self._names:
            by_version = connection.scalars(select(versions.c.contents["design"]["sources"]))
            earlier = (Source.model_validate(stored) for sources in by_version for stored in sources)
            self._names[source] = names_of(source, earlier)
        return self._names[source]


def register(connection: Connection, study: Study, *cohorts: Cohort) -> None:
    """Store the study's version if it is new, and prepare the assignment counts of the cohorts that will use it."""
    for cohort in cohorts:
        assignment_counts.level_new_arms(
            connection, cohort.value, [arm.name for arm in study.design.arms], study.scored
        )
    now = time.time()
    if connection.execute(update(versions).where(versions.c.id == study.version).values(used_at=now)).rowcount:
        return
    stored = contents(study.design, study.articles, study.plugins)
    present = set(connection.scalars(select(articles.c.version)))
    for name, key in stored["articles"].items():
        if key not in present:
            article = study.articles[name]
            text = {"id": article.id, "title": article.title, "sentences": article.sentences}
            connection.execute(insert(articles), {"version": key, **text, "features": article.features})
    connection.execute(insert(versions), {"id": study.version, "contents": stored, "created_at": now, "used_at": now})


def serve(connection: Connection, study: Study) -> list[str]:
    """Register the version that the bot is about to serve, and return how it differs from the last one served."""
    register(connection, study, Cohort.REAL, Cohort.PILOT)
    last = meta.get(connection, "served")
    meta.put(connection, "served", study.version)
    return list(changes(Versions(study).get(connection, last), study)) if last and last != study.version else []


def newest(connection: Connection, pilot: bool) -> str | None:
    """The id of the version last served or, for pilots, last used in any way. None if none is stored.

    The two differ when a rehearsal has run a version that real volunteers have yet to meet.
    """
    if not pilot and (served := meta.get(connection, "served")):
        return served
    version: str | None = connection.scalar(select(versions.c.id).order_by(versions.c.used_at.desc()).limit(1))
    return version
