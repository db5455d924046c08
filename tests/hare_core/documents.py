import re
from pathlib import Path

import numpy as np

from hare_core import SUMMARIZERS, Document


def made_up(seed, n=25, width=64):
    """Sentences on four topics, with the norms and similarities of the paper's encoder."""
    rng = np.random.default_rng(seed)
    topics = rng.normal(size=(4, width)) + rng.normal(size=width)
    embeddings = topics[rng.integers(4, size=n)] + rng.normal(size=(n, width)) * rng.uniform(0.4, 1.2, (n, 1))
    return Document(embeddings * 10 / np.sqrt(width), {name: rng.random(n) for name in SUMMARIZERS})


def documented_code():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", page, re.DOTALL)
