"""The science of Hone as You Read: models, oracles, the simulated reader and the score. No I/O."""

from hare_core.catalogue import builder, create, parameters
from hare_core.checks import check_model
from hare_core.document import SUMMARIZERS, Document, find_concepts
from hare_core.model import Model, reading
from hare_core.models import MODELS
from hare_core.plugins import describe_failure, model_from_source
from hare_core.simulation.oracles import ORACLES
from hare_core.simulation.reader import READERS, Reader, ReaderKind, draw_reader, score

__all__ = [
    "MODELS",
    "ORACLES",
    "READERS",
    "SUMMARIZERS",
    "Document",
    "Model",
    "Reader",
    "ReaderKind",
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
