"""Keeps a replay honest: no model is scored on a reading whose labels are among its `files`.

A model that had them could simply look the answers up. Such a reading is left out for every model, so that all are
still compared on the same readings.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from analysis.evaluation.candidates import Candidate
from analysis.evaluation.labelled import LabelledTrial
from articles.ingest.tables import JSON_LINES, json_lines
from hare_core.errors import InputError
from surveys.study.export_reader import ExportReader
from surveys.study.labels import KnownLabels


class FairTest(NamedTuple):
    """What can be replayed, and notices for the user about what cannot."""

    trials: list[LabelledTrial]
    candidates: list[Candidate]
    notices: list[str]


def fair_test(trials: Sequence[LabelledTrial], candidates: Sequence[Candidate], learn_from: Path | None) -> FairTest:
    """Returns the readings whose labels no model has, and the candidates, each with `learn_from` among its files.

    A model whose own files hold every reading is left out instead, so that the other models can still be replayed.
    """
    notices, left_out = [], set[int]()

    @cache
    def held_in(path: Path) -> set[int]:
        return _held(trials, KnownLabels([path]))

    if learn_from:
        left_out |= held_in(learn_from)
        if len(left_out) == len(trials):
            raise InputError(
                f"All {len(trials):,} readings are in {learn_from}, so none is left to test on. "
                "Learn from other people or other articles than those that you replay."
            )
        notices.append(f"Left out {len(left_out):,} of {len(trials):,} readings, as their labels are in {learn_from}.")

    kept = []
    for candidate in candidates:
        given = set[int]()
        for path in set(_possible_sources(candidate)):
            with suppress(InputError):  # a plug-in's files need not be labels
                given |= _held_in_textless(trials, path) or held_in(path)
        if len(given | left_out) == len(trials):
            notices.append(f"{candidate.name} is left out: its files hold the labels of {len(given):,} readings, "
                           "which leaves none to test it on.")  # fmt: skip
            continue
        if more := given - left_out:
            notices.append(
                f"Left out {len(more):,} of {len(trials):,} readings, as their labels are in {candidate.name}'s files."
            )
        left_out |= given
        kept.append(candidate.given(learn_from) if learn_from else candidate)
    return FairTest([trial for index, trial in enumerate(trials) if index not in left_out], kept, notices)


def _held(trials: Sequence[LabelledTrial], known: KnownLabels) -> set[int]:
    """Returns the indices of the trials that are among these labels."""
    return {
        index
        for index, trial in enumerate(trials)
        if known.holds(trial.article, trial.sentences, trial.participant, trial.labels)
    }


def _held_in_textless(trials: Sequence[LabelledTrial], path: Path) -> set[int]:
    """Returns the indices of the trials that are in an export written with --no-texts, or in its labels.jsonl.

    A reading is recognised there by its person, together with its article's id or the lengths of its sentences.
    """
    known = {(person, key) for person, *keys in _textless_readings(path) for key in keys}
    return {
        index
        for index, trial in enumerate(trials)
        if {(trial.participant, trial.article), (trial.participant, trial.lengths)} & known
    }


def _textless_readings(path: Path) -> Iterator[tuple[str, str, tuple[int, ...]]]:
    """Yields the person, the article's id and the sentences' lengths of each reading that comes without its text."""
    if not path.is_dir():
        for row in json_lines(path):
            match row:
                case _, {"id": str(article), "lengths": list(lengths), "readers": list(readers)}:
                    with suppress(LookupError, TypeError, ValueError):  # the file is not an export's
                        yield from ((str(each["person"]), article, tuple(map(int, lengths))) for each in readers)
    elif not (export := ExportReader(path)).study.has_texts:
        for person, version in zip(export.trials["participant"], export.trials["article_version"], strict=True):
            yield person, export.study.articles[version].id, tuple(export.study.articles[version].lengths)


def _possible_sources(candidate: Candidate) -> Iterator[Path]:
    """Yields the exports and JSON Lines files that are among the candidate's files, or inside them.

    One file of an export, such as its sentences.csv, stands for the whole export.
    """
    for named in candidate.paths:
        for path in [named, *named.rglob("*")]:
            if path.suffix.lower() in JSON_LINES:
                yield path
            elif path.suffix == ".csv" and (path.parent / "study.json").is_file():
                yield path.parent
