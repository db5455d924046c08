"""`hare replay`: models are run against the labels that people gave, as if each person had met each model.

This assumes that a person's labels, and how much they read, would have been the same in another context. Someone who
did not press Stop might have read more than they were shown. So each measure is worked out for every length that they
might have read, and its lowest and highest values are reported as bounds. `personal_gain` also depends on how much the
other people read, so it has one value, for what everyone would surely have read.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.evaluation.candidates import Candidate
from analysis.evaluation.labelled import LabelledTrial
from analysis.parallel import run_tasks
from hare_core import Build, Document, EarlierReading, Model, Reading, budget_spent
from hare_core.document import Floats
from surveys.study.measures import REPLAYED, TrialData
from surveys.study.personal_gain import Gains, personal_gains

MEASURES = tuple(measure.column for measure in REPLAYED)
# The measures for which every pair of models is compared.
COMPARED = ("advantage", "coverage")
BOUNDS = ("lower", "upper")
# A task replays whole articles, until it has about this many labels. That takes a few tenths of a second.
_LABELS_PER_TASK = 400


class Replayer:
    """Replays trials with one model, and keeps each person's replayed readings for the model to look back on."""

    def __init__(self, build: Build | None, sham: bool = False) -> None:
        """If `build` is None, the model is the hindsight oracle."""
        self._build, self._sham = build, sham
        self._history = defaultdict[str, list[tuple[int, EarlierReading]]](list)

    def offer(self, trial: LabelledTrial) -> list[int]:
        """The sentences that the person would have been offered, up to the one at which they stopped."""
        document = trial.open_document()
        text_hash, history = hash(document.sentences), self._history[trial.participant]
        # A reading of this very text under another id would give away labels that the model has not asked for.
        earlier = [each for other, each in history if other != text_hash] if trial.earlier is None else trial.earlier
        reading = Reading(
            self._build or (lambda document, _: _Hindsight(document, trial.labels)),
            document,
            trial.seed,
            trial.budget,
            earlier,
            person=trial.participant,
            others=trial.others,
            answers=trial.stated,
            sham=self._sham,
        )
        offered = list(
            islice(reading.answered(trial.answers, trial.seconds), trial.n_read + 1 if trial.stopped else None)
        )
        if trial.earlier is None:
            ended_by = "budget" if budget_spent(document.lengths, offered, trial.budget) else "end"
            history.append(
                (text_hash, EarlierReading.of(trial.open_document, offered, trial.answers, trial.seconds, ended_by))
            )
        return offered


class _Hindsight(Model):
    """The oracle that shows exactly the sentences that the person wanted."""

    def __init__(self, document: Document, wanted: Sequence[bool]) -> None:
        super().__init__(document)
        self.wanted = wanted

    def show(self, i: int) -> bool:
        return self.wanted[i]


class Replayed(NamedTuple):
    """The replay of one trial with one model."""

    offered: list[int]
    surely_read: int  # how many of the offered sentences
    # A row of `MEASURES` for each number of sentences that the person might have read, from `surely_read` up.
    values: list[list[float | None]]

    @property
    def shown(self) -> list[int]:
        return self.offered[: self.surely_read]

    @property
    def perhaps_shown(self) -> list[int]:
        return self.offered[self.surely_read :][: len(self.values) - 1]


@dataclass(frozen=True)
class Replay:
    """Every trial replayed with every model. `readings` has a row for each trial and a column for each candidate."""

    trials: Sequence[LabelledTrial]
    candidates: Sequence[Candidate]
    readings: Sequence[Sequence[Replayed]]

    @cached_property
    def bounds(self) -> Floats:
        """The bounds of `MEASURES`, as trial x bound x model x measure."""
        return np.array([_bounds(values) for values in self._values])

    @cached_property
    def differences(self) -> Floats:
        """The bounds of each model less each earlier one, as trial x bound x pair of models x `COMPARED` measure."""
        baselines, models = np.triu_indices(len(self.candidates), 1)
        compared = (values[:, :, [MEASURES.index(measure) for measure in COMPARED]] for values in self._values)
        return np.array([_bounds(values[models] - values[baselines]) for values in compared])

    @cached_property
    def gains(self) -> Gains:
        """The personal gains, each as trial x model. A reading is compared with those of the same text and budget."""
        data = [
            _trial_data(trial, each.offered, each.surely_read)
            for trial, row in zip(self.trials, self.readings, strict=True)
            for each in row
        ]
        groups = [(trial.open_document, trial.budget, each.name) for trial in self.trials for each in self.candidates]
        return Gains(*(values.reshape(len(self.trials), -1) for values in personal_gains(data, groups)))

    @property
    def open_ended(self) -> int:
        """The number of trials in which the person might have read more than some model showed them."""
        return sum(any(each.perhaps_shown for each in row) for row in self.readings)

    def per_trial(self) -> pd.DataFrame:
        """The table of replayed_trials.csv."""
        rows = [
            (
                trial.participant,
                trial.trial,
                trial.article,
                model.name,
                _spaced(each.shown),
                _spaced(each.perhaps_shown),
            )
            for trial, row in zip(self.trials, self.readings, strict=True)
            for model, each in zip(self.candidates, row, strict=True)
        ]
        table = pd.DataFrame(rows, columns=["participant", "trial", "article", "model", "shown", "perhaps_shown"])
        bounds = {
            f"{measure}_{bound}": self.bounds[:, b, :, m].ravel()
            for m, measure in enumerate(MEASURES)
            for b, bound in enumerate(BOUNDS)
        }
        return table.assign(**bounds, personal_gain=self.gains.personal_gain.ravel())

    @cached_property
    def _values(self) -> list[Floats]:
        """For each trial, the measures as model x further sentences read x measure.

        This lets models be compared at the same patience. A model that has run out of sentences keeps its last values.
        """
        found = []
        for row in self.readings:
            longest = max(len(each.values) for each in row)
            padded = [each.values + each.values[-1:] * (longest - len(each.values)) for each in row]
            found.append(np.array(padded, dtype=float))
        return found


# Replays by the index of the trial and the index of the candidate.
_Part = dict[tuple[int, int], Replayed]


def replay(
    trials: Sequence[LabelledTrial],
    candidates: Sequence[Candidate],
    progress: Callable[[Iterable[_Part], int], Iterable[_Part]] = lambda parts, _: parts,
) -> Replay:
    """Replays every trial with every candidate. `progress` is given the parts of the work and their number.

    The built-in models are spread over processes. Plug-ins run in this one, as they may hold threads or connections.
    """
    replayers = [Replayer(each.builder(), each.sham) for each in candidates]

    def replay_part(trial_indices: Iterable[int], candidate_indices: Sequence[int]) -> _Part:
        return {
            (t, c): _replayed(trials[t], candidates[c], replayers[c]) for t in trial_indices for c in candidate_indices
        }

    plugins = [c for c, each in enumerate(candidates) if each.is_plugin]
    built_in = [c for c in range(len(candidates)) if c not in plugins]
    # A model that looks back on its own replays must meet all the trials in order, in one process.
    has_own_history = any(trial.earlier is None for trial in trials)
    in_order = [c for c in built_in if has_own_history and candidates[c].looks_back]
    in_any_order, batches = [c for c in built_in if c not in in_order], _batches(trials)
    tasks = [partial(replay_part, range(len(trials)), [c]) for c in in_order]
    tasks += [partial(replay_part, batch, in_any_order) for batch in batches]
    plugin_batches = batches if plugins else []
    parts = chain(
        run_tasks(tasks, in_parallel=len(batches) > 2), (replay_part(batch, plugins) for batch in plugin_batches)
    )
    done = {key: each for part in progress(parts, len(tasks) + len(plugin_batches)) for key, each in part.items()}
    return Replay(trials, candidates, [[done[t, c] for c in range(len(candidates))] for t in range(len(trials))])


def _batches(trials: Sequence[LabelledTrial]) -> list[list[int]]:
    """The trials' indices, in order, in batches that keep each article's trials together so that it is opened once."""
    batches: list[list[int]] = []
    for _, indices in groupby(range(len(trials)), lambda t: trials[t].open_document):
        if not batches or sum(len(trials[t].labels) for t in batches[-1]) >= _LABELS_PER_TASK:
            batches.append([])
        batches[-1] += indices
    return batches


def _replayed(trial: LabelledTrial, candidate: Candidate, replayer: Replayer) -> Replayed:
    trial.open_document()  # a damaged article must not be reported as a plug-in's failure
    with candidate.reporting_failures(trial.article):
        offered = replayer.offer(trial)
    least = _surely_read(trial, offered)
    possible = (
        _trial_data(trial, offered, read) for read in range(least, (least if trial.stopped else len(offered)) + 1)
    )
    return Replayed(offered, least, [[measure.formula(data) for measure in REPLAYED] for data in possible])


def _surely_read(trial: LabelledTrial, offered: Sequence[int]) -> int:
    """The fewest of the offered sentences that the person would have read."""
    counts, lengths = range(len(offered)), trial.lengths
    by_share = bisect_left(counts, True, key=lambda read: budget_spent(lengths, offered[:read], trial.share_read))
    return min(max(trial.n_read, by_share), len(offered))


def _trial_data(trial: LabelledTrial, offered: Sequence[int], read: int) -> TrialData:
    """What the measures would know, had the person read the first `read` of the offered sentences."""
    ended_by = "stop" if read < len(offered) else "end"
    return TrialData(trial.lengths, offered[:read], trial.labels, ended_by, trial.budget)


def _bounds(values: Floats) -> Floats:
    """The lowest and highest values over every length read. A bound is missing only if all its values are.

    The shortest and longest readings would not do, because most measures both rise and fall as one reads on.
    """
    return np.array([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)])


def _spaced(positions: Iterable[int]) -> str:
    return " ".join(map(str, positions))
