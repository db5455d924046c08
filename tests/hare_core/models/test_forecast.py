import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import articles
from articles.folder import SAMPLE
from hare_core import Document, EarlierReading, Reading, budget_spent, builder
from hare_core.models.forecast import features, plan
from hare_core.models.forecast.fitting import fitted_to
from hare_core.models.forecast.model import Forecast
from surveys.study.measures import TrialData, advantage
from tests.hare_core.documents import made_up

BUILD = builder("forecast", {})


@pytest.fixture(scope="module")
def sample():
    return [article.document() for article in articles.load(SAMPLE)]


def shown(document, accepts=None, budget=0.5, build=BUILD, **context):
    return list(Reading(build, document, 0, budget, **context).answered(accepts or [False] * len(document)))


def two_topics():
    """Sentences that differ only in their topic, which alternates."""
    embeddings = np.eye(2)[np.arange(20) % 2] + np.random.default_rng(0).normal(size=(20, 2)) * 0.05
    return Document(embeddings, sentences=[f"Word{i:02} thing{i:02}." for i in range(20)])


@pytest.mark.parametrize("budget", [0.25, 0.5, 0.75])
def test_it_opens_news_with_the_lead_and_spends_nearly_all_of_the_budget(sample, budget):
    for document in sample:
        read = shown(document, [i % 3 == 0 for i in range(len(document))], budget)
        assert read[0] == 0 and budget_spent(document.lengths, read, budget - 0.08)


def test_it_skips_a_sentence_that_is_quoted_again(sample):
    order = [0, 1, 2, 0, 1, *range(3, 20)]
    document = Document(sample[0].embeddings[order], sentences=[sample[0].sentences[i] for i in order])
    read = shown(document, [True] * len(order))
    assert 0 in read and not {3, 4} & set(read)


@pytest.mark.parametrize("topic", [0, 1])
def test_it_favours_the_topic_that_this_person_accepted_in_other_articles(topic):
    document = two_topics()
    before = EarlierReading.of(two_topics, range(20), [i % 2 == topic for i in range(20)], [None] * 20, "end")
    plain, informed = (
        Reading(BUILD, document, 0, 0.5, earlier).model.accept_probabilities() for earlier in ([], [before] * 5)
    )
    assert (informed > plain)[topic::2].all() and (informed < plain)[1 - topic :: 2].all()


def test_it_leaves_alone_the_labels_given_after_an_earlier_reading_and_one_under_another_encoder(sample):
    def after(document, labels):
        before = EarlierReading(lambda: document, (0, 1), (True, False), (None, None), labels, "budget")
        return Reading(BUILD, sample[0], 0, 0.5, [before]).model.accept_probabilities().tolist()

    assert after(sample[1], {5: True, 6: False}) == after(sample[1], {5: False, 6: True})
    assert after(made_up(0), {}) == Reading(BUILD, sample[0], 0, 0.5).model.accept_probabilities().tolist()


def test_it_follows_other_readers_but_never_its_own_readers_labels(sample):
    late = {i: i >= 15 for i in range(20)}
    assert set(shown(sample[0], budget=0.3, others={"a": late, "b": late, "c": late})) >= {15, 16, 17, 18}
    assert shown(sample[0], budget=0.3, person="a", others={"a": late}) == shown(sample[0], budget=0.3)


def test_without_a_budget_it_is_choosier_for_someone_who_stops_early(sample):
    def hidden(read, ended_by):
        accepts = [True] * 20
        earlier = [EarlierReading.of(lambda: sample[0], range(read), accepts, [None] * 20, ended_by)] * 6
        return sum(shown(each, budget=None, earlier=earlier)[3] - 3 for each in sample)

    assert hidden(5, "stop") > hidden(20, "end")


def labelled(documents, wanted, people="abcd"):
    """`wanted(document)` gives one person's labels."""
    return [(document, {person: list(wanted(document)) for person in people}) for document in documents]


def mean_advantage(model, pilot, others=False):
    found = []
    for document, labels in pilot:
        known = {person: dict(enumerate(each)) for person, each in labels.items() if others}
        for person, wanted in labels.items():
            read = shown(document, wanted, build=builder(model, {}), person=person, others=known)
            found.append(advantage(TrialData(document.lengths, read, wanted, "end", 0.5)))
    return np.mean(found)


def test_it_learns_that_an_audience_wants_only_the_opening(sample):
    pilot = labelled(sample, lambda document: np.arange(20) < 8)
    assert mean_advantage(Forecast, pilot[5:]) < mean_advantage(fitted_to(pilot[:5]), pilot[5:]) == 0


def test_it_learns_the_words_that_an_audience_wants_even_without_embeddings(sample):
    rng = np.random.default_rng(0)

    def marked(document):
        sentences = [text + str(rng.choice([" Cats purr.", " Dogs bark."])) for text in document.sentences]
        return Document(document.embeddings, sentences=sentences)

    pilot = labelled(map(marked, sample), lambda document: ["Cats purr" in text for text in document.sentences])
    bare = [(Document(np.zeros((20, 1)), sentences=document.sentences), labels) for document, labels in pilot[:7]]
    fitted = fitted_to(bare)
    assert mean_advantage(fitted, pilot[7:]) > mean_advantage(Forecast, pilot[7:]) + 0.15
    assert fitted.coefficients["like_accepted"] == Forecast.coefficients["like_accepted"]


def test_it_learns_to_ignore_other_readers_who_each_want_a_passage_of_their_own(sample):
    rng = np.random.default_rng(0)
    pilot = labelled(sample * 2, lambda document: np.roll(np.arange(20) < 4, rng.integers(17)))
    fitted, test = fitted_to(pilot[:10]), pilot[10:]
    assert fitted.coefficients["last_answer"] > 2 * Forecast.coefficients["last_answer"]
    assert mean_advantage(fitted, test, others=True) > mean_advantage(Forecast, test, others=True) + 0.05


def test_the_fit_is_the_same_each_time_whatever_the_order_of_the_labels(sample):
    rng = np.random.default_rng(0)
    pilot = labelled(sample[:4], lambda document: rng.random(20) < 0.3)
    backwards = [(document, dict(reversed(labels.items()))) for document, labels in reversed(pilot)]
    assert fitted_to(pilot).coefficients == fitted_to(backwards).coefficients != Forecast.coefficients


def test_labels_that_say_nothing_leave_the_shipped_model_and_one_reading_hardly_moves_it(sample):
    for pilot in ([], labelled(sample, lambda _: [True] * 20), labelled(sample, lambda _: [False] * 20)):
        assert fitted_to(pilot).coefficients == Forecast.coefficients
    fitted = fitted_to(labelled(sample[:1], lambda _: np.arange(20) % 3 == 0, people="a"))
    before, after = (model(sample[1]).accept_probabilities() for model in (Forecast, fitted))
    assert np.corrcoef(before, after)[0, 1] > 0.95


def test_new_shipped_coefficients_come_with_a_new_revision():
    """Otherwise a study under way would pool the old and the new behaviour."""
    assert (Forecast.revision, round(sum(Forecast.coefficients.values()), 3)) == (2, 13.572)


def test_the_plan_is_as_good_as_the_best_of_all_choices():
    rng = np.random.default_rng(0)
    for _ in range(20):
        lengths, chances = rng.integers(1, 20, size=8).astype(float), rng.random(8)

        def worth(chosen, lengths=lengths, chances=chances):
            read = [i for n, i in enumerate(chosen) if lengths[chosen[:n]].sum() < plan.STEPS]
            return lengths[read] @ chances[read] - 0.5 * max(0, lengths[read].sum() - plan.STEPS)

        best = max(worth([i for i in range(8) if choice >> i & 1]) for choice in range(256))
        first = plan.worth_showing(lengths, chances, plan.STEPS, np.ones(plan.STEPS), 0.5).index(True)
        rests = ([i for i in range(first + 1, 8) if choice >> i & 1] for choice in range(256))
        assert max(worth([first, *rest]) for rest in rests) == pytest.approx(best)


def test_text_without_spaces_has_words_too():
    found = features.of_text(Document(np.eye(3), sentences=["地震が起きた。", "地震が起きた。", "被害は小さい。"]))
    assert found["repeats"].round(2).tolist() == [0, 1, 0]
    assert np.expm1(found["new_words"]).round().tolist() == [6, 0, 6]
    assert found["capital"].all() and found["full_stop"].all()


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.text(max_size=12), st.booleans(), st.integers(0, 2)), min_size=1, max_size=9), st.data())
def test_any_text_is_read_in_order_without_a_warning(rows, data):
    sentences, accepts, kinds = zip(*rows, strict=True)
    document = Document(np.tri(3, k=-1)[list(kinds)], sentences=sentences)
    others = {"a": data.draw(st.dictionaries(st.integers(0, len(rows) - 1), st.booleans()))}
    read = shown(document, accepts, data.draw(st.sampled_from([None, 0.01, 0.5, 1])), others=others)
    assert read == sorted(set(read))
    fitted = fitted_to([(document, {"a": accepts, "b": accepts[::-1]})])
    assert np.isfinite(fitted(document).accept_probabilities()).all()
