"""Seeded property tests of the search and the vote."""

import numpy as np
import pytest
from oracle import classify, distance_table, nearest_rows, vote
from searching import METHODS, METRICS, assert_agrees, assert_same_bits, electorate_of, grid
from sklearn.neighbors import KNeighborsClassifier

from knnbatch import KnnbatchError, KNNClassifier
from knnbatch.search.vote import Rule

#: Rows, features and steps: from one point to three levels of boxes, and from all ties to few.
SHAPES = [(1, 2, 3), (7, 1, 4), (16, 3, 9), (17, 2, 30), (300, 2, 5), (257, 9, 3), (700, 3, 12), (5000, 5, 9)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_grids_full_of_ties(metric, p, method):
    rng = np.random.default_rng(1)
    for rows, features, steps in SHAPES:
        values, queries = (grid(rng, count, features, steps, metric) for count in (rows, 19))
        labels = rng.integers(4, size=rows)
        electorate = electorate_of(values, labels, metric, p, method)
        table = distance_table(values, queries, metric, p)
        for k in sorted({min(k, rows) for k in (1, 2, 5, 13, 14, 16, 17, 33, 201, 700)}):
            weights = "uniform" if metric == "inner-product" else rng.choice(["uniform", "distance"])
            balanced = bool(rng.integers(2))
            answers = electorate.answer(queries, Rule(k, bool(weights == "distance"), balanced), min(k, 25))
            assert_agrees(answers, [vote(row, labels, k, weights, balanced) for row in table])

            distances, listed = electorate.index.neighbors(queries, k)
            assert_same_bits((distances[:, :25], listed[:, :25]), (answers.distances, answers.rows))
            np.testing.assert_allclose(distances, np.sort(table)[:, :k], atol=1e-12)
            np.testing.assert_allclose(distances, np.take_along_axis(table, listed, 1), atol=1e-12)
            assert ((np.diff(distances) > 0) | (np.diff(listed) > 0)).all()
            if metric not in ("cosine", "minkowski"):  # Whose last bits differ from SciPy's.
                np.testing.assert_array_equal(listed, nearest_rows(table, k))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("metric", "p"), METRICS[:5])
def test_decimal_grids_tie_within_the_tolerance(metric, p, method):
    rng = np.random.default_rng(2)
    values, queries = (25 + grid(rng, count, 3, 14) / 10 for count in (2000, 30))
    labels = rng.integers(3, size=len(values))
    electorate = electorate_of(values, labels, metric, p, method)
    for k in (1, 5, 12, 40, 150):
        for weights in ("uniform", "distance"):
            answers = electorate.answer(queries, Rule(k, weights == "distance"))
            assert_agrees(answers, classify(values, labels, queries, k, metric, p, weights))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("distance", [1e3, 1e8, 1e9, 1e10, 1e13, 1e16, 1e17, 1e40])
def test_queries_far_outside_the_data(distance, metric, method):
    rng = np.random.default_rng(3)
    values, queries = rng.normal(size=(6000, 2)).round(2), rng.normal(size=(12, 2))
    queries[:, 0] *= distance
    queries[::2, 1] *= distance
    labels = rng.integers(3, size=len(values))
    electorate = electorate_of(values, labels, metric, method=method)
    table = distance_table(values, queries, metric)
    for k in (1, 5, 60):
        answers = electorate.answer(queries, Rule(k), k)
        assert_agrees(answers, [vote(row, labels, k) for row in table])
        np.testing.assert_array_equal(answers.rows, nearest_rows(table, k))
        assert_same_bits(electorate.index.neighbors(queries, k), (answers.distances, answers.rows))


@pytest.mark.parametrize("method", METHODS)
def test_the_line_of_the_tolerance_is_drawn_exactly(method):
    values, labels = -np.arange(600.0)[:, None], np.arange(600) % 3
    queries = 1e9 * np.arange(1, 400, 7)[:, None] - 1
    answers = electorate_of(values, labels, method=method).answer(queries, Rule(1))
    assert_agrees(answers, classify(values, labels, queries, 1))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner-product"])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 0), (1e-20, 0), (1e30, 0), (1e-3, 1e6), (np.logspace(-6, 6, 40), 0)]
)
def test_float32_estimates_never_cost_a_neighbor(metric, scale, offset):
    rng = np.random.default_rng(4)
    values = rng.normal(size=(30, 40)).repeat(50, axis=0) + rng.normal(size=(1500, 40)) * 1e-6
    values[0] *= 1e4
    values = values * scale + offset
    queries, labels = values[::30] * (1 + 1e-8), rng.integers(3, size=len(values))
    electorate = electorate_of(values, labels, metric, method="brute")
    everything = electorate.index.neighbors(queries, len(values))
    assert_same_bits(electorate.index.neighbors(queries, 7), [part[:, :7] for part in everything])


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["mahalanobis", "within-class"])
def test_covariance_metrics(metric, weights):
    rng = np.random.default_rng(5)
    labels = rng.integers(3, size=400)
    mixing = np.array([[1, 2, 0], [0, 1, 3], [1, 0, 5]])
    values, queries = (grid(rng, 400, 3, 6) + labels[:, None]) @ mixing, grid(rng, 40, 3, 8) @ mixing
    for k in (1, 5, 30):
        model = KNNClassifier(k, metric=metric, weights=weights).fit(values, labels)
        outcomes = classify(values, labels, queries, k, metric, weights=weights)
        expected = [[outcome.fractions.get(label, 0) for label in range(3)] for outcome in outcomes]
        np.testing.assert_allclose(model.predict_proba(queries), expected)
        assert model.predict(queries).tolist() == [outcome.winner for outcome in outcomes]
        table = distance_table(values, queries, metric, labels=labels)
        np.testing.assert_allclose(model.kneighbors(queries)[0], np.sort(table)[:, :k])


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(("metric", "p"), METRICS[:6])
@pytest.mark.parametrize(("features", "k"), [(2, 1), (3, 5), (6, 25), (8, 201), (40, 5)])
def test_without_ties_it_is_scikit_learn(features, k, metric, p, weights):
    rng = np.random.default_rng(6)
    values, queries = rng.normal(size=(3000, features)), rng.normal(size=(80, features))
    labels = rng.integers(4, size=len(values))
    ours, theirs = (
        kind(k, weights=weights, metric=metric, p=p).fit(values, labels)
        for kind in (KNNClassifier, KNeighborsClassifier)
    )
    (distances, rows), (their_distances, their_rows) = ours.kneighbors(queries), theirs.kneighbors(queries)
    np.testing.assert_array_equal(rows, their_rows)
    np.testing.assert_allclose(distances, their_distances, atol=1e-12)
    np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), atol=1e-6)


@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_order_batches_threads_and_method_change_no_bit(metric, p):
    rng = np.random.default_rng(7)
    values, queries = (grid(rng, count, 4, 7, metric) * 0.1 for count in (3000, 1500))
    labels = rng.integers(5, size=len(values))
    order = rng.permutation(len(values))
    electorate = electorate_of(values, labels, metric, p, "tree")
    for rule in (Rule(5), Rule(40, metric != "inner-product", True)):
        whole = electorate.answer(queries, rule, 5)
        assert_same_bits(electorate.answer(queries, rule, 5, threads=3), whole)
        for method in METHODS:
            other = electorate_of(values, labels, metric, p, method)
            assert_same_bits(other.answer(queries, rule, 5, threads=2), whole)
        shuffled = electorate_of(values[order], labels[order], metric, p).answer(queries, rule, 5)
        assert_same_bits(shuffled[:3], whole[:3])
        parts = [electorate.answer(part, rule, 5) for part in np.split(queries, [0, 1, 30, 700])]
        for pick in (lambda a: a.fractions.values, lambda a: a.decisions.winners, lambda a: a.rows):
            np.testing.assert_array_equal(np.concatenate([pick(part) for part in parts]), pick(whole))


def test_repeated_queries_get_their_own_answers():
    rng = np.random.default_rng(8)
    values, labels, queries = grid(rng, 500, 2, 12), rng.integers(3, size=500), grid(rng, 20, 2, 12)
    picks = rng.integers(20, size=3000)
    outcomes = classify(values, labels, queries, 7)
    answers = electorate_of(values, labels).answer(queries[picks], Rule(7), 7)
    assert_agrees(answers, [outcomes[pick] for pick in picks])
    np.testing.assert_array_equal(answers.rows, nearest_rows(distance_table(values, queries), 7)[picks])


@pytest.mark.parametrize("distance", [1e13, 1e40])
def test_far_queries_get_few_voters_however_many_samples_tie(distance):
    rng = np.random.default_rng(9)
    electorate = electorate_of(rng.normal(size=(50_000, 3)), np.arange(50_000) % 2)
    queries = rng.normal(size=(100, 3)) * distance
    assert set(electorate.answer(queries, Rule(5)).decisions.voter_counts) == {50_000}
    runs = electorate.index.search(queries, 5, 1, lambda which, found: found.starts[len(which)])
    assert sum(runs) < 2500 * len(queries)
    assert len(electorate.voters(queries[0], Rule(5)).rows) == 50_000


@pytest.mark.parametrize("k", [5, 300])
def test_squads_hand_on_what_they_have_no_room_for(k):
    rng = np.random.default_rng(9)
    values, queries = rng.normal(size=(30_000, 5)), rng.normal(size=(600, 5))
    queries[::7] *= 1e12
    squads, alone = (electorate_of(values, np.arange(30_000) % 3, method=name) for name in ("squads", "tree"))
    assert_same_bits(squads.answer(queries, Rule(k), 5), alone.answer(queries, Rule(k), 5))


def test_a_million_identical_samples():
    labels = np.arange(1_000_000) % 4 // 3
    electorate = electorate_of(np.ones((len(labels), 2)), labels)
    answers = electorate.answer(np.random.default_rng(9).normal(size=(10_000, 2)), Rule(5), 5)
    assert set(answers.decisions.fractions) == {0.75}
    assert (answers.rows == range(5)).all()
    np.testing.assert_allclose(electorate.voters(np.zeros(2), Rule(5)).shares, np.full(len(labels), 1e-6))


def test_the_voters_of_a_query():
    rng, grounds = np.random.default_rng(10), set()
    for trial in range(300):
        rows = (8, 400)[trial % 10 == 0]
        values, labels, query = (
            grid(rng, rows, 2, 6) / 10,
            rng.integers(4, size=rows),
            grid(rng, 1, 2, 6) / 10,
        )
        k, weights, balanced = (
            int(rng.integers(1, 9)),
            ("uniform", "distance")[trial % 3 == 0],
            trial % 4 == 0,
        )
        distances = distance_table(values, query)[0]
        outcome = vote(distances, labels, k, weights, balanced)
        ballots = electorate_of(values, labels).voters(query[0], Rule(k, weights == "distance", balanced))
        np.testing.assert_array_equal(ballots.rows, nearest_rows(distances, outcome.voter_count))
        np.testing.assert_allclose(ballots.distances, distances[ballots.rows])
        np.testing.assert_allclose(ballots.shares, outcome.shares[ballots.rows])
        assert (ballots.radius, ballots.settled_by) == (pytest.approx(outcome.radius), outcome.settled_by)
        grounds.add(ballots.settled_by)
    assert grounds == {"most votes", "nearest voter", "more training samples", "name"}


@pytest.mark.parametrize(
    ("queries", "listed", "message"),
    [
        ([[1, 2], [np.nan, 2]], 1, "Row 2: a value is NaN"),
        ([[1e200, 2]], 1, "too large"),
        ([[1, 2, 3]], 1, "3 features, but the samples 2"),
        ([[1, 2]], 3, "3 neighbors cannot be listed"),
    ],
)
def test_what_cannot_be_answered_is_refused(queries, listed, message):
    with pytest.raises(KnnbatchError, match=message):
        electorate_of(np.eye(2), [0, 1]).answer(np.array(queries, float), Rule(2), listed)
