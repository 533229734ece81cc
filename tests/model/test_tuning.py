from dataclasses import replace

import numpy as np
import oracle
import pytest
from specimens import rows_of, shuffled, simulated

from knnbatch.errors import KnnbatchError
from knnbatch.model.options import Options, plain
from knnbatch.model.rows import UnusableRow
from knnbatch.model.spec import METRICS, Spec
from knnbatch.model.trials import Trials
from knnbatch.model.tuning import tune


def chosen_score(tuning):
    (score,) = (trial.score for trial in tuning.trials if trial.is_chosen)
    return score


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"k": 3}, Spec(3, "euclidean", 2, "standard", False, "uniform", False)),
        ({"k": "sqrt"}, Spec(k=7)),
        ({"k": 3, "p": 3}, Spec(3, "minkowski", 3)),
        ({"k": 3, "p": 1}, Spec(3, "manhattan")),
        ({"k": 3, "metric": "jaccard"}, Spec(3, "jaccard", scaler="none")),
        ({"k": 3, "metric": "cosine", "scaler": "none"}, Spec(3, "cosine", scaler="none")),
        ({"k": 3, "metric": "cosine"}, Spec(3, "cosine")),
        ({"k": 50, "log": True, "balanced": True}, Spec(k=50, log=True, balanced=True)),
    ],
)
def test_with_k_nothing_is_searched(given, expected):
    tuning = tune(simulated(50), Options(**given))
    assert (tuning.spec, tuning.trials) == (expected, [])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"k": 5}, "k is 5, but there are only 3"),
        ({"metric": "jaccard", "scaler": "standard"}, "zeros"),
        ({"metric": "jaccard", "log": True}, "zeros"),
        ({"metric": "inner-product", "weights": "distance"}, "1/distance"),
        ({"metric": "cosine", "p": 3}, "cosine has no p"),
        ({"p": 0.5}, "p is 0.5"),
        ({"p": float("nan")}, "p is nan"),
    ],
)
def test_what_has_no_meaning_is_refused(given, message):
    with pytest.raises(KnnbatchError, match=message):
        tune(rows_of([1, 2, 3], [0, 0, 1]), Options(**given))


def test_options_that_mean_the_same_have_one_spelling():
    assert plain(Options(k=5)) == plain(Options(k=5, p=2, scaler="standard", log=False))
    assert plain(Options(metric="minkowski", p=1)) == plain(Options(metric="manhattan"))
    assert plain(Options()) != plain(Options(metric="euclidean"))


@pytest.mark.parametrize(
    ("row", "given", "reason"),
    [
        ([0, 0], {"metric": "cosine", "scaler": "none"}, "zero vector"),
        ([0, 0], {"metric": "cosine", "scaler": "none", "k": 1}, "zero vector"),
        ([1e200, 1], {}, "too large"),
        ([1e12, 1], {"p": 30, "scaler": "none"}, "too large"),
    ],
)
def test_a_row_without_a_distance_is_named(row, given, reason):
    rows = simulated(40)
    rows.values[17] = row
    with pytest.raises(UnusableRow) as raised:
        tune(rows, Options(**given))
    assert raised.value.row == 17
    assert reason in raised.value.reason


@pytest.mark.parametrize("metric", [None, *METRICS])
def test_what_tuning_picks_can_score_zeros_negatives_and_the_mean(metric):
    rows = simulated(60, 3)
    scaler = "none" if metric == "cosine" else None  # Once centred, the mean has no direction.
    classifier = rows.classifier(tune(rows, Options(metric=metric, scaler=scaler)).spec)
    queries = np.array([[0, 5, 5], [-4, -1, 9], [1, 1, 1], rows.values.mean(0), rows.values.min(0)])
    assert np.isfinite(classifier.answer(queries).distances).all()


def test_a_space_in_which_a_row_has_no_distance_is_not_chosen():
    rows = simulated(200, apart=3)
    values = np.c_[rows.values, np.random.default_rng(0).normal(0, 1e-3, (200, 8))]
    values[0, 0] = 1e12  # Too large for this p unless scaled, and only scaling amplifies the noise.
    rows = rows_of(values, rows.labels)
    assert rows.fault(Spec(metric="minkowski", p=30, scaler="none"))
    assert rows.fault(tune(rows, Options(p=30, log=False)).spec) is None


@pytest.mark.parametrize(
    "given", [{"metric": "chebyshev"}, {"scaler": "robust", "log": True}, {"weights": "distance"}]
)
def test_what_is_given_is_kept_and_the_rest_is_tried(given):
    trials = tune(simulated(100), Options(**given)).trials
    assert all(getattr(trial.spec, name) == value for trial in trials for name, value in given.items())
    assert len({replace(trial.spec, k=1, weights="uniform") for trial in trials}) > 1
    assert len({trial.spec for trial in trials}) == len(trials)


@pytest.mark.parametrize("group_size", [None, 3])
@pytest.mark.parametrize("target", ["accuracy", "balanced-accuracy"])
def test_the_leave_one_out_shortcut_equals_the_slow_way(group_size, target):
    rows = simulated(60, group_size=group_size)
    trials = [one for one in tune(rows, Options(target=target)).trials if one.spec.metric != "within-class"]
    for trial in trials[:: len(trials) // 24]:
        spec, hits = trial.spec, np.empty(len(rows))
        points = rows.statistics.transform(spec).apply(rows.values)
        table = oracle.distance_table(points, points, spec.metric.replace("mahalanobis", "euclidean"))
        for row, unit in enumerate(rows.units):
            others = rows.units != unit
            outcome = oracle.vote(
                table[row, others], rows.labels[others], spec.k, spec.weights, spec.balanced
            )
            hits[row] = outcome.winner == rows.labels[row]
        recalls = np.bincount(rows.labels, hits) / rows.label_sizes
        assert trial.score == pytest.approx(hits.mean() if target == "accuracy" else recalls.mean())


def test_large_groups_are_left_out_by_fold():
    rows = simulated(1200, group_size=400).ordered
    spec, asked = Spec(k=7), np.arange(0, 1200, 40)
    hits = Trials(rows, 0, 1).hits([spec], asked)[0]
    for row, hit in zip(asked, hits, strict=True):
        others = rows.part(rows.groups != rows.groups[row])
        winner = others.classifier(spec).answer(rows.values[[row]]).decisions.winners[0]
        assert hit == (winner == rows.labels[row])


def test_within_class_distance_is_not_flattered_on_noise():
    random = np.random.default_rng(0)
    rows = rows_of(random.normal(size=(200, 40)), np.arange(200) % 2)
    scores = [trial.score for trial in tune(rows, Options(metric="within-class")).trials]
    assert np.mean(scores) < 0.56


@pytest.mark.parametrize(("count", "group_size"), [(150, None), (1500, 4), (1500, 500), (60_000, 3)])
def test_row_order_and_threads_change_nothing(count, group_size):
    rows = simulated(count, group_size=group_size)
    assert tune(rows, Options(), 1) == tune(shuffled(rows)[0], Options(), 2)


def test_the_usual_setting_stands_where_nothing_is_better():
    assert tune(simulated(100, apart=20), Options()).spec == Spec()


def test_tuning_finds_that_shape_tells_the_labels_apart():
    random = np.random.default_rng(0)
    labels, size = np.arange(120) % 2, random.normal(3, 0.8, 120)
    values = np.exp(np.c_[size, 3 * size + 0.2 * labels] + random.normal(0, 0.01, (120, 2)))
    tuning = tune(rows_of(values, labels), Options())
    assert tuning.spec.log
    assert chosen_score(tuning) > 0.97
    assert next(trial.score for trial in tuning.trials if trial.spec == Spec()) < 0.8


def test_balanced_accuracy_brings_balanced_votes():
    random = np.random.default_rng(0)
    labels = (np.arange(3000) < 90).astype(int)
    rows = rows_of(random.normal(size=3000) + 1.5 * labels, labels)
    tuning = tune(rows, Options(target="balanced-accuracy"))
    assert tuning.spec.balanced
    assert 0.7 < chosen_score(tuning) < 0.85
    assert not tune(rows, Options()).spec.balanced
