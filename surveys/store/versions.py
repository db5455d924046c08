"""Every version of the study that was ever served, whole, so that the folder is never needed again."""

import time
from typing import Any

from sqlalchemy import Connection, insert, select, update

from articles import Article
from surveys.conversation.states import Cohort
from surveys.store import assignment_counts, meta
from surveys.store.schema import articles, versions
from surveys.study.design import Design
from surveys.study.sources import Source, names_of
from surveys.study.version import Study, article_version, changes, contents


class Versions:
    """Stored versions, each read once. They share the articles that they have in common."""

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
            texts = {name: self._articles[key] for name, key in stored["articles"].items()}
            self._studies[version] = Study(version, Design.model_validate(stored["design"]), texts, stored["plugins"])
        return self._studies[version]

    def names_of(self, connection: Connection, source: Source) -> frozenset[str]:
        if source not in self._names:
            stored = connection.scalars(select(versions.c.contents["design"]["sources"]))
            self._names[source] = names_of(source, (Source.model_validate(each) for some in stored for each in some))
        return self._names[source]


def register(connection: Connection, study: Study, *cohorts: Cohort) -> None:
    """Store the version, which these cohorts are about to meet."""
    for cohort in cohorts:
        assignment_counts.level(connection, cohort.value, [arm.name for arm in study.design.arms], study.scored)
    now = time.time()
    if connection.execute(update(versions).where(versions.c.id == study.version).values(used_at=now)).rowcount:
        return
    stored = contents(study.design, study.articles, study.plugins)
    present = set(connection.scalars(select(articles.c.version)))
    for name, key in stored["articles"].items():
        if key not in present:
            a = study.articles[name]
            connection.execute(
                insert(articles),
                {
                    "version": key,
                    "id": a.id,
                    "title": a.title,
                    "sentences": a.sentences,
                    "features": a.features,
                },
            )
    connection.execute(insert(versions), {"id": study.version, "contents": stored, "created_at": now, "used_at": now})


def serve(connection: Connection, study: Study) -> list[str]:
    """Register the version that the bot is about to serve, and say how it differs from the last one served."""
    register(connection, study, Cohort.REAL, Cohort.PILOT)
    last = meta.get(connection, "served")
    meta.put(connection, "served", study.version)
    return list(changes(Versions(study).get(connection, last), study)) if last and last != study.version else []


def newest(connection: Connection, pilot: bool) -> str | None:
    """A rehearsal may have run a version that real volunteers have yet to meet."""
    if not pilot and (served := meta.get(connection, "served")):
        return served
    version: str | None = connection.scalar(select(versions.c.id).order_by(versions.c.used_at.desc()).limit(1))
    return version
