"""`hear` against the slow way: an electorate made anew without the samples left out."""

import numpy as np
import pytest
from searching import METHODS, METRICS, assert_same_bits, electorate_of, fractions_of, grid

from knnbatch.search.election import Electorate
from knnbatch.search.index import Index
from knnbatch.search.vote import Rule


def assert_heard(hearings, number, query, answers, label):
    assert hearings.winners[number, query] == answers.decisions.winners[0]
    assert hearings.fractions[number, query] == answers.decisions.fractions[0]
    assert hearings.agreement[number, query] == fractions_of(answers, 0).get(label, 0)


@pytest.mark.parametrize("grouping", ["rows", "hauls", "one large"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_leaving_out_equals_refitting(metric, p, method, grouping):
    rng = np.random.default_rng(1)
    values, labels = grid(rng, 600, 3, 8, metric) * 0.1, rng.integers(4, size=600)
    groups = {
        "rows": np.arange(600),
        "hauls": rng.integers(40, size=600),
        "one large": np.where(values[:, 0] > 0.15, 0, np.arange(600)),
    }[grouping]
    weighted = metric != "inner-product"
    rules = [
        Rule(k, *how) for k in (1, 4, 15, 60) for how in ((False, False), (weighted, False), (weighted, True))
    ]
    electorate = electorate_of(values, labels, metric, p, method)
    hearings = electorate.hear(values, labels, rules, 1, (groups, groups))
    assert_same_bits(electorate.hear(values, labels, rules, 3, (groups, groups)), hearings)
    for query in range(0, 600, 75):
        others = groups != groups[query]
        without = Electorate(Index(values[others], electorate.index.metric), labels[others], 4)
        for number, rule in enumerate(rules):
            assert_heard(hearings, number, query, without.answer(values[[query]], rule), labels[query])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_queries_deep_inside_a_large_group(metric):
    rng = np.random.default_rng(3)
    groups, labels = np.arange(15_000) // 5000, rng.integers(3, size=15_000)
    values = rng.normal(size=(15_000, 3)) + 20 * np.eye(3)[groups]
    rules, picks = [Rule(3), Rule(20, True, True)], np.arange(0, 15_000, 2500)
    electorate = electorate_of(values, labels, metric)
    hearings = electorate.hear(values[picks], labels[picks], rules, 1, (groups[picks], groups))
    for query, row in enumerate(picks):
        without = electorate_of(values[groups != groups[row]], labels[groups != groups[row]], metric)
        for number, rule in enumerate(rules):
            assert_heard(hearings, number, query, without.answer(values[[row]], rule), labels[row])


@pytest.mark.parametrize("leaving_out", [None, (np.full(20, 99), np.zeros(200, int))])
def test_with_nobody_left_out_it_is_the_plain_vote(leaving_out):
    rng = np.random.default_rng(2)
    electorate = electorate_of(grid(rng, 200, 2, 9), rng.integers(3, size=200))
    queries, labels = grid(rng, 20, 2, 9), rng.integers(3, size=20)
    rules = [Rule(1), Rule(9, True), Rule(200)]
    hearings = electorate.hear(queries, labels, rules, 1, leaving_out)
    for number, rule in enumerate(rules):
        for query in range(20):
            assert_heard(hearings, number, query, electorate.answer(queries[[query]], rule), labels[query])


def test_when_fewer_than_k_are_left_they_all_vote():
    values, labels, groups = np.array([[0.0], [1], [2], [9]]), np.array([0, 1, 1, 0]), np.array([0, 1, 2, 0])
    hearings = electorate_of(values, labels).hear(values, labels, [Rule(4)], 1, (groups, groups))
    assert hearings.winners.tolist() == [[1, 0, 0, 1]]
    assert hearings.agreement.tolist() == [[0, 1 / 3, 1 / 3, 0]]


def test_when_nobody_is_left_nobody_wins():
    values, labels, groups = np.eye(2), np.arange(2), np.zeros(2, int)
    hearings = electorate_of(values, labels).hear(values, labels, [Rule(1)], 1, (groups, groups))
    assert [part.tolist() for part in hearings] == [[[-1, -1]], [[0, 0]], [[0, 0]]]
