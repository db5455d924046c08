"""What replay runs on: one person's label for every sentence of one article, from an export or a file."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from zipfile import BadZipFile
from zlib import crc32

import numpy as np

import articles
from analysis.evaluation.corpus import Corpus, Encoding, import_feature_libraries, with_embeddings
from analysis.evaluation.stated_answers import StatedAnswers
from analysis.export.folder import Export, Origin
from analysis.statistics.selection import counted
from articles.files import read_bytes
from articles.ingest.tables import Record
from hare_core import Document, EarlierReading
from hare_core.errors import InputError
from surveys.study.export_design import has_final_labels
from surveys.study.labels import read_labels_file

_KEPT_DOCUMENTS = 256


@dataclass(frozen=True)
class LabelledTrial:
    """A trial to replay: one person's labels for a whole article, and what is known of how much they would read."""

    trial: str
    participant: str
    article: str
    sentences: Sequence[str]
    open_document: Callable[[], Document]
    seed: int
    answers: tuple[bool, ...]  # what a model hears
    labels: tuple[bool, ...]  # what the measures use: not the same where read sentences were labelled again
    seconds: tuple[float | None, ...]
    budget: float | None
    # The person read at least so many sentences, or so large a share, and no more if they `stopped`.
    n_read: int = 0
    share_read: float = 0
    stopped: bool = False
    # The person's earlier readings. None for a file of labels, where there were none: each model then looks back on
    # its own replays for this person.
    earlier: tuple[EarlierReading, ...] | None = None
    # Other people's labels of this article that the model may see, by person and position.
    others: Mapping[str, Mapping[int, bool]] = field(default_factory=dict)
    # What the person answered at the start and before this article: a model's `document.reading.answers`.
    stated: Mapping[str, int | str] = field(default_factory=dict)
    simulated: bool = False  # set only from a file of labels, as an export has its own `origin`

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        return tuple(map(len, self.sentences))


def from_file(path: Path, encoding: Encoding, budget: float | None = None) -> tuple[list[LabelledTrial], Corpus]:
    """The trials in a file of labels, and its corpus, which says which articles are yet to be encoded.

    A file records no Stop, so everyone is taken to read up to the budget.
    """
    found = read_labels_file(path)
    records = [Record(f"{path}: {each.id}", each.title, sentences=each.sentences, id=each.id) for each in found]
    corpus = with_embeddings(path, records, encoding)
    document = lru_cache(_KEPT_DOCUMENTS)(lambda number: corpus.entries[number].document())
    import_feature_libraries()
    trials = [
        LabelledTrial(
            trial=f"{reader.person}-{article.id}",
            participant=reader.person,
            article=article.id,
            sentences=article.sentences,
            open_document=opener,
            seed=crc32(f"{reader.person}\n{article.id}".encode()) >> 1,
            answers=reader.labels,
            labels=reader.labels,
            seconds=reader.seconds or (None,) * len(reader.labels),
            budget=budget,
            share_read=1,
            simulated=reader.simulated,
        )
        for article, opener in zip(found, (partial(document, i) for i in range(len(found))), strict=True)
        for reader in article.readers
    ]
    return trials, corpus


def from_export(export: Export, budget: float | None = None) -> list[LabelledTrial]:
    """The export's labelled trials that count. Each has the budget given here, or else the one that it ran under."""
    export.study.require_texts(export.folder)
    if export.trials.empty:
        return []
    document = lru_cache(_KEPT_DOCUMENTS)(partial(_exported_document, export))
    openers = {version: partial(document, version) for version in export.study.articles}
    sentences, stated = export.sentences, StatedAnswers(export)
    wanted = set(counted(export.trials)["trial"])
    rows = sentences.groupby("trial", sort=False).indices
    read = (sentences["state"] == "read").to_numpy()
    columns = ("accepted", "accepted_later", "label", "seconds")
    accepted, again, label, seconds = (sentences[name].to_numpy(dtype=float) for name in columns)
    given_after_reading = np.where(read, again, accepted)
    found, history = [], defaultdict[str, list[EarlierReading]](list)
    for trial in export.trials.sort_values("order", kind="stable").to_dict("records"):
        its_rows, ended_by = rows[trial["trial"]], trial["ended_by"]
        design, opener = export.study.versions[trial["study_version"]], openers[trial["article_version"]]
        answers, labels = tuple((accepted[its_rows] == 1).tolist()), tuple((label[its_rows] == 1).tolist())
        times = tuple(None if np.isnan(time) else time for time in seconds[its_rows].tolist())
        shown = np.flatnonzero(read[its_rows]).tolist()
        if trial["trial"] in wanted and has_final_labels(design, trial["status"]):
            if np.isnan(label[its_rows]).any() or not isinstance(ended_by, str):
                raise InputError(
                    f"{export.folder}: trial {trial['trial']} is complete, yet lacks a label or its ended_by. "
                    "Export again with `hare export`."
                )
            spent = ended_by == "budget"
            found.append(
                LabelledTrial(
                    trial=trial["trial"],
                    participant=trial["participant"],
                    article=trial["article"],
                    sentences=export.study.articles[trial["article_version"]].sentences,
                    open_document=opener,
                    seed=int(trial["seed"]),
                    answers=answers,
                    labels=labels,
                    seconds=times,
                    budget=budget or design.budget,
                    n_read=0 if spent else len(shown),
                    share_read=(design.budget or 0) if spent else 0,
                    stopped=ended_by == "stop",
                    earlier=tuple(history[trial["participant"]]),
                    stated=stated.before(trial),
                )
            )
        # Even a trial that is not replayed is an earlier reading for the person's later trials.
        if isinstance(ended_by, str):
            heard, took = tuple(answers[i] for i in shown), tuple(times[i] for i in shown)
            given = {i: value == 1 for i, value in enumerate(given_after_reading[its_rows].tolist()) if value in (0, 1)}
            history[trial["participant"]].append(EarlierReading(opener, tuple(shown), heard, took, given, ended_by))
    return sorted(found, key=lambda trial: trial.article)


def mark_of(trials: Sequence[LabelledTrial], export: Export | None) -> str:
    """The warning that the trials are a pilot's or simulated, or else "". `export` is None for a file of labels."""
    if export:
        return export.mark
    simulated = [trial.simulated for trial in trials]
    if not any(simulated):
        return ""
    return Origin.SIMULATED.value if all(simulated) else Origin.PARTLY_SIMULATED.value


def with_others(trials: Sequence[LabelledTrial], count: int) -> Iterator[LabelledTrial]:
    """Each trial, given the labels of the `count` readers before it on its article. The order wraps around."""
    by_article = defaultdict[object, list[LabelledTrial]](list)
    for trial in trials:
        by_article[trial.open_document].append(trial)
    for readers in by_article.values():
        labels = [(trial.participant, dict(enumerate(trial.labels))) for trial in readers]
        for place, trial in enumerate(readers):
            yield replace(trial, others=dict(labels[place - back] for back in range(1, min(count + 1, len(readers)))))


def _exported_document(export: Export, version: str) -> Document:
    path, text = export.folder / "features" / f"{version}.npz", export.study.articles[version]
    try:
        return articles.unpack(read_bytes(path), text.sentences, text.title, text.id)
    except (ValueError, KeyError, EOFError, BadZipFile):
        raise InputError(f"{path}: missing or damaged. Export again, and keep the features folder.") from None
