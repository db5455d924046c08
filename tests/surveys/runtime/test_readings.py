import gc
import weakref

from surveys.conversation.states import Trial
from surveys.runtime import readings
from surveys.runtime.readings import ModelInputs, Readings
from surveys.study.plugins import pin
from surveys.study.version import load_study


def test_documents_are_kept_by_their_bytes_and_take_their_readings_with_them(sample_study, monkeypatch):
    study = load_study(sample_study)
    texts, model = list(study.articles.values()), pin(study.design.arm("hide_all_similar"), {}, sample_study)
    monkeypatch.setattr(readings, "KEPT_BYTES", int(3.5 * texts[0].document().nbytes))
    cache, arrays = Readings(), []
    for article in texts:
        inputs, trial = ModelInputs(model, article, None, "", ()), Trial(1, article.id, "", 0)
        assert cache.decide(article.id, trial, inputs) == 0
        arrays.append(weakref.ref(cache.build(inputs, 0).model.document.embeddings))
    gc.collect()
    assert [array() is not None for array in arrays] == [False] * 7 + [True] * 3
    assert [cache.has(article.id, trial) for article in texts] == [False] * 7 + [True] * 3
