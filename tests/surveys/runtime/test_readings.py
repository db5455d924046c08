import gc
import weakref

from surveys.conversation.states import Trial
from surveys.runtime import readings
from surveys.runtime.readings import ModelInputs, Readings
from surveys.study.plugins import pin
from surveys.study.version import load_study


def test_long_documents_are_kept_by_their_bytes_and_take_their_readings_with_them(sample_study, monkeypatch):
    monkeypatch.setattr("hare_core.document._LONG_ARTICLE", 10)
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


def test_other_documents_stay_for_as_long_as_someone_is_reading_them(sample_study, monkeypatch):
    study, now = load_study(sample_study), 0
    texts, model = list(study.articles.values()), pin(study.design.arm("hide_all_similar"), {}, sample_study)
    monkeypatch.setattr(readings, "KEPT_BYTES", int(1.5 * texts[0].document().nbytes))
    monkeypatch.setattr(readings, "monotonic", lambda: now)
    cache, trial = Readings(), Trial(1, "", "", 0)
    inputs = [ModelInputs(model, article, None, "", ()) for article in texts]
    for key, each in enumerate(inputs):
        cache.decide(key, trial, each)
    assert all(cache.has(key, trial) for key in range(10))
    array = weakref.ref(cache.build(inputs[0], 0).model.document.embeddings)
    cache.build(inputs[1], 0)
    assert cache.build(inputs[0], 0).model.document.embeddings is array()

    now += readings.IDLE_SECONDS + 1
    cache.decide("newcomer", trial, inputs[5])
    gc.collect()
    assert not any(cache.has(key, trial) for key in range(10)) and array() is None
