"""The science of Hone as You Read: models, oracles, the simulated reader and the score."""

from hare_core.building import builder, create, parameters
from hare_core.checks import check_model
from hare_core.context import EarlierReading, ReadingContext
from hare_core.document import SUMMARIZERS, Document, find_concepts
from hare_core.model import Build, Model
from hare_core.models import MODELS
from hare_core.plugins import ModelName, describe_failure, model_from_source
from hare_core.reading import Reading, budget_spent, reading
from hare_core.simulation.oracles import ORACLES
from hare_core.simulation.simulated_reader import READERS, ReaderKind, SimulatedReader, draw_reader, score

__all__ = [
    "MODELS",
    "ORACLES",
    "READERS",
    "SUMMARIZERS",
    "Build",
    "Document",
    "EarlierReading",
    "Model",
    "ModelName",
    "ReaderKind",
    "Reading",
    "ReadingContext",
    "SimulatedReader",
    "budget_spent",
    "builder",
    "check_model",
    "create",
    "describe_failure",
    "draw_reader",
    "find_concepts",
    "model_from_source",
    "parameters",
    "reading",
    "score",
]
