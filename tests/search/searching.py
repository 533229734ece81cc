"""What the tests of the search share."""

import numpy as np
import pytest

from knnbatch.search.election import Electorate
from knnbatch.search.index import Index
from knnbatch.search.metrics import Metric

METHODS = ["tree", "squads", "brute"]
METRICS = [
    ("euclidean", 2),
    ("manhattan", 1),
    ("chebyshev", 1),
    ("minkowski", 3),
    ("minkowski", 1.5),
    ("cosine", 2),
    ("inner-product", 2),
    ("hamming", 1),
    ("jaccard", 1),
]


def grid(rng, rows, features, steps, metric="euclidean"):
    """Small whole numbers: repeats and ties everywhere."""
    values = rng.integers(-1, steps - 1, (rows, features)).astype(float)
    if metric == "cosine":
        values[~values.any(axis=1), 0] = 1
    return values


def electorate_of(values, labels, metric="euclidean", p=2, method="auto"):
    index = Index(np.asarray(values, float), Metric.named(metric, p), method)
    return Electorate(index, np.asarray(labels), max(labels) + 1)


def fractions_of(answers, query):
    starts, labels, values = answers.fractions
    span = slice(starts[query], starts[query + 1])
    return dict(zip(labels[span].tolist(), values[span].tolist(), strict=True))


def assert_agrees(answers, outcomes):
    decisions = answers.decisions
    assert len(outcomes) == len(decisions.winners)
    for query, outcome in enumerate(outcomes):
        assert fractions_of(answers, query) == pytest.approx(outcome.fractions, rel=1e-9)
        assert decisions.winners[query] == outcome.winner
        assert decisions.fractions[query] == fractions_of(answers, query)[outcome.winner]
        assert decisions.ties[query] == outcome.is_tie
        assert decisions.voter_counts[query] == outcome.voter_count


def assert_same_bits(one, other):
    for mine, theirs in zip(one, other, strict=True):
        if isinstance(mine, tuple):
            assert_same_bits(mine, theirs)
        else:
            np.testing.assert_array_equal(mine, theirs)
