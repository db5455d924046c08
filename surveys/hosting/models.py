"""The models of the readings under way, rebuilt from the stored answers whenever one is not at hand."""

import logging
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import articles
import hare_core
from surveys.conversation.course import ModelFailure, Trial
from surveys.study.plugins import pinned_model
from surveys.study.version import Study

log = logging.getLogger(__name__)

KEPT_READINGS = 2048
# Readers of one article share its document, and with it the similarities.
_document = lru_cache(maxsize=512)(articles.unpack)


@dataclass(slots=True)
class _Reading:
    model: hare_core.Model
    length: int
    heard: tuple[bool, ...] = ()
    position: int | None = None

    def move_on(self, start: int) -> None:
        self.position = next((i for i in range(start, self.length) if self.model.show(i)), None)


class Readings:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._kept: OrderedDict[Hashable, _Reading] = OrderedDict()

    def next_sentence(self, study: Study, trial: Trial) -> int | None:
        """The position that the trial's model shows after the answers so far; None at the end."""
        key = _key(study.version, trial)
        reading = self._kept.pop(key, None)
        try:
            # A kept model may have heard an answer whose transaction then failed.
            if reading is None or reading.heard != trial.accepts[: len(reading.heard)]:
                reading = self._open(study, trial)
            _catch_up(reading, trial)
        except (Exception, SystemExit) as error:
            cause = hare_core.describe_failure(error)
            log.error("A reading of %s in arm %s is interrupted: %s", trial.article, trial.arm, cause)
            raise ModelFailure from error
        if reading.position is not None:
            self._kept[key] = reading
            if len(self._kept) > KEPT_READINGS:
                self._kept.popitem(last=False)
        return reading.position

    def forget(self, version: str | None, trial: Trial) -> None:
        self._kept.pop(_key(version, trial), None)

    def _open(self, study: Study, trial: Trial) -> _Reading:
        arm, article = study.design.arm(trial.arm), study.articles[trial.article]
        model = pinned_model(arm.model, self._folder, study.plugins.get(arm.model, ""))
        document = _document(article.features)
        reading = _Reading(hare_core.create(model, document, trial.seed, **arm.parameters), len(document))
        reading.move_on(0)
        return reading


def _key(version: str | None, trial: Trial) -> Hashable:
    return version, trial.article, trial.arm, trial.seed


def _catch_up(reading: _Reading, trial: Trial) -> None:
    done = len(reading.heard)
    for position, accepted in zip(trial.shown[done:], trial.accepts[done:], strict=True):
        if reading.position != position:
            raise ModelFailure(f"the model now shows sentence {reading.position} where it showed {position}")
        reading.model.observe(position, accepted)
        reading.move_on(position + 1)
    reading.heard = trial.accepts
