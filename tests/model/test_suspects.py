import numpy as np
import oracle
import pytest
from specimens import read, rows_of, shuffled, simulated

from knnbatch.model import suspects
from knnbatch.model.options import Options
from knnbatch.model.spec import Spec
from knnbatch.model.suspects import review
from knnbatch.model.tuning import tune


@pytest.mark.parametrize("group_size", [None, 2])
@pytest.mark.parametrize(
    "spec", [Spec(k=1), Spec(k=12, weights="distance"), Spec(k=40, balanced=True)], ids=str
)
def test_each_sample_is_judged_without_its_group(spec, group_size):
    rows = simulated(200, group_size=group_size)
    classifier = rows.classifier(spec)
    found, points = review(classifier, rows), classifier.transform.apply(rows.values)
    for row, distances in enumerate(oracle.distance_table(points, points)):
        others, label = rows.units != rows.units[row], rows.labels[row]
        voters = distances[others], rows.labels[others]
        assert found.predicted[row] == oracle.vote(*voters, spec.k, spec.weights, spec.balanced).winner
        jury = oracle.vote(*voters, np.clip(spec.k, 9, 21), balanced=spec.balanced)
        own = jury.fractions.get(label, 0)
        assert found.agreement[row] == pytest.approx(own)
        assert found.suspicion[row] == pytest.approx(jury.fractions[jury.winner] - own)
        assert found.suggested[row] == (jury.winner if found.suspicion[row] else label)


def test_row_order_and_threads_change_nothing():
    rows = simulated(3000, group_size=2)
    other, order = shuffled(rows)
    one, two = review(rows.classifier(Spec()), rows, 1), review(other.classifier(Spec()), other, 2)
    np.testing.assert_equal([column[order] for column in one], list(two))


def test_a_small_label_that_keeps_together_is_not_suspect_but_a_lone_one_is():
    rows = rows_of([*range(30), 50, 51, 52, 15.5], [0] * 30 + [1] * 3 + [2])
    found = review(rows.classifier(Spec()), rows)
    assert np.flatnonzero(found.suspicion).tolist() == [33]
    assert (found.suggested[33], found.suspicion[33]) == (0, 1)


def test_one_sample_has_no_one_to_judge_it():
    rows = rows_of([1], [0])
    found = review(rows.classifier(Spec(k=1)), rows)
    assert (found.predicted[0], found.suggested[0], found.suspicion[0]) == (-1, 0, 0)


def test_past_what_is_affordable_two_models_predict_the_same_samples(monkeypatch):
    rows = simulated(2000, 4)
    complete = review(rows.classifier(Spec(k=50)), rows)
    monkeypatch.setattr(suspects, "_AFFORDABLE", 30_000)
    more, fewer = (review(rows.classifier(Spec(k=k)), rows) for k in (50, 100))
    is_predicted = more.predicted >= 0
    assert 0.25 < is_predicted.mean() < 0.35
    assert is_predicted[fewer.predicted >= 0].all()
    assert np.array_equal(more.predicted[is_predicted], complete.predicted[is_predicted])
    assert np.array_equal(more.suspicion, complete.suspicion)


@pytest.mark.parametrize("k", [None, 1, 5])
def test_flipped_labels_lead_the_suspects(real_data, k):
    rows, random = read(real_data / "pendigits.tra")[0], np.random.default_rng(0)
    flipped, labels = random.choice(len(rows), len(rows) // 20, replace=False), rows.labels.copy()
    labels[flipped] = (labels[flipped] + random.integers(1, 10, len(flipped))) % 10
    rows = rows_of(rows.values, labels)
    found = review(rows.classifier(tune(rows, Options(k=k), 2).spec), rows, 2)
    top = np.argsort(-found.suspicion)[: len(rows) * 6 // 100]
    assert np.isin(flipped, top[found.suspicion[top] > 0]).mean() >= 0.9
