"""Articles of a test's own, with random embeddings, which spares the encoder."""

import numpy as np

import hare_core
from articles import DEFAULT_ENCODER, DEFAULT_LANGUAGE
from articles.features import content_key, pack


def only_article(study, sentences, title="A story", language=DEFAULT_LANGUAGE):
    """Put this one in place of the study's articles."""
    for file in (study / "texts").iterdir():
        file.unlink()
    (study / "texts" / "story.txt").write_text("\n".join(["# id: story", f"# title: {title}", "", *sentences]), "utf-8")
    rng = np.random.default_rng(0)
    embeddings = rng.normal(size=(len(sentences), 768))
    rankings = {name: rng.random(len(sentences)) for name in hare_core.SUMMARIZERS}
    features = pack(embeddings, hare_core.find_concepts(embeddings), rankings)
    (study / "prepared" / f"{content_key(sentences, DEFAULT_ENCODER, language)}.npz").write_bytes(features)
