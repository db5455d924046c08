"""model-traces.jsonl holds made-up documents, with what the paper's own program shows of each."""

import json
from pathlib import Path

import numpy as np
import pytest

from hare_core import ORACLES, Document, SimulatedReader, create, reading, score

LINES = Path(__file__).with_name("model-traces.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("trace", [json.loads(line) for line in LINES])
def test_models_and_oracles_show_and_score_what_the_papers_program_does(trace):
    document = Document(trace["embeddings"], rankings={"sum_basic": trace["ranking"]})
    importance = np.array(trace["importance"])
    reader = SimulatedReader(importance, trace["length"], threshold=0, noise=1, luck=np.zeros(len(document)))
    for run in trace["runs"]:
        if run["model"] in ORACLES:
            shown = ORACLES[run["model"]](document, reader, 0)
        else:
            model = create(run["model"], document, **run["parameters"])
            shown = list(reading(model, [bool(answer) for answer in trace["accepts"]]))
        assert shown == run["shown"], run["model"]
        assert score(document, importance, shown) == pytest.approx(run["score"], abs=1e-4)
