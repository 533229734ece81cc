import numpy as np
import oracle
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from specimens import bream_and_smelt, rows_of, shuffled, simulated

from knnbatch.errors import KnnbatchError
from knnbatch.model.spec import Spec
from knnbatch.model.statistics import Statistics
from knnbatch.model.transform import Transform

SPECS = [
    *(Spec(scaler=scaler, log=log) for scaler in ("standard", "minmax", "robust") for log in (False, True)),
    Spec(metric="mahalanobis"),
    Spec(metric="within-class", log=True),
]


def mapped(rows, spec):
    return rows.statistics.transform(spec).apply(rows.values)


def test_the_known_statistics_of_bream_and_smelt():
    summary = bream_and_smelt().statistics.summary
    assert summary["mean"] == pytest.approx([27.055102, 444.5], abs=1e-6)
    assert summary["stddev"] == pytest.approx([10.137746, 324.777572], abs=1e-6)


@pytest.mark.parametrize("unit", [1, 10])
def test_scaling_makes_the_doubtful_fish_a_bream_in_any_unit(unit):
    fish = bream_and_smelt()
    classifier = rows_of(fish.values * [unit, 1], fish.labels).classifier(Spec())
    answers = classifier.answer(np.array([[25.0 * unit, 150]]), listed=5)
    assert (answers.decisions.winners[0], answers.decisions.fractions[0]) == (0, 1.0)
    assert sorted(answers.rows[0] + 1) == [1, 2, 3, 4, 8]


@pytest.mark.parametrize(
    ("scaler", "peer"), [("standard", StandardScaler), ("minmax", MinMaxScaler), ("robust", RobustScaler)]
)
@pytest.mark.parametrize("log", [False, True])
def test_scalers_agree_with_scikit_learn(scaler, peer, log):
    rows = simulated(5000, 3)
    expected = peer().fit_transform(np.log(rows.values) if log else rows.values)
    np.testing.assert_allclose(mapped(rows, Spec(scaler=scaler, log=log)), expected, atol=1e-11)


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_any_row_order_gives_the_same_bits(spec):
    random = np.random.default_rng(0)
    values = np.c_[random.lognormal(0, 3, (6000, 2)), random.choice([-0.0, 0.0, 1.0], 6000)]
    rows = rows_of(values, random.integers(3, size=6000))
    other = shuffled(rows)[0]
    expected = [part.tobytes() for part in rows.statistics.transform(spec)]
    for statistics in (other.statistics, Statistics(other.values, other.labels)):
        assert [part.tobytes() for part in statistics.transform(spec)] == expected


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_a_row_maps_to_the_same_bits_alone_and_after_saving(spec):
    rows = simulated(200, 5)
    transform = Transform.from_json(rows.statistics.transform(spec).to_json())
    assert np.array_equal(np.vstack([transform.apply(row[None]) for row in rows.values]), mapped(rows, spec))


@pytest.mark.parametrize("spec", SPECS, ids=str)
@pytest.mark.parametrize("constant", [[14.62], [0.3, 0.1 + 0.2]])
def test_a_constant_feature_has_scale_1_and_changes_no_distance(spec, constant):
    rows = simulated(1000)
    wider = rows_of(np.c_[rows.values, np.resize(constant, 1000)], rows.labels)
    assert wider.statistics.transform(spec).scale[2] == 1
    with_it, without = mapped(wider, spec)[:50], mapped(rows, spec)[:50]
    np.testing.assert_allclose(cdist(with_it, with_it), cdist(without, without), atol=1e-9, equal_nan=False)


@pytest.mark.parametrize("metric", ["mahalanobis", "within-class"])
@pytest.mark.parametrize("collinear", [False, True])
def test_covariance_metrics_agree_with_scipy(metric, collinear):
    rows = simulated(5000, 3)
    expected = oracle.distance_table(rows.values, rows.values[:20], metric, labels=rows.labels)
    if collinear:
        rows = rows_of(np.c_[rows.values, rows.values @ [2.54, -1, 0], rows.values[:, 2]], rows.labels)
    points = mapped(rows, Spec(metric=metric))
    np.testing.assert_allclose(cdist(points[:20], points), expected, atol=1e-8)


def test_a_feature_that_is_constant_within_labels_separates_them():
    rows = simulated(300, apart=0)
    rows = rows_of(np.c_[rows.values, rows.labels], rows.labels)
    answers = rows.classifier(Spec(k=25, metric="within-class")).answer(rows.values + np.array([9, -9, 0]))
    assert np.array_equal(answers.decisions.winners, rows.labels)


def test_a_log_is_floored_at_half_the_least_positive_value_and_spares_a_feature_with_negatives():
    rows = rows_of([[0, -1], [4, 2], [8, 3]], [0, 0, 1])
    transform = rows.statistics.transform(Spec(k=1, scaler="none", log=True))
    found = transform.apply(np.array([[0.0, -5], [-3, 0], [8, 7]]))
    np.testing.assert_allclose(found, [[np.log(2), -5], [np.log(2), 0], [np.log(8), 7]])


def test_a_value_too_large_for_a_variance_is_refused():
    with pytest.raises(KnnbatchError, match=r"1e\+200"):
        Statistics(np.array([[1.0], [1e200]]), np.array([0, 1])).transform(Spec())
