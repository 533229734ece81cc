"""Seeded mixtures of tiny, constant, repeated and extreme rows under any options."""

import json

import numpy as np
import pytest
from specimens import rows_of, shuffled

from knnbatch.errors import KnnbatchError
from knnbatch.model.evaluation import choose
from knnbatch.model.familiarity import Familiarity
from knnbatch.model.options import Options
from knnbatch.model.spec import METRICS
from knnbatch.model.suspects import review

CHOICES = {
    "k": [1, 3, "sqrt"],
    "metric": METRICS,
    "scaler": ["standard", "minmax", "robust", "none"],
    "log": [True, False],
    "weights": ["uniform", "distance"],
    "balanced": [True],
    "target": ["balanced-accuracy"],
    "seed": [-1, 2**70],
}


def awkward(seed):
    random = np.random.default_rng(seed)
    count = random.choice([1, 2, 3, 9, 10, 11, 25, 60])
    columns = [
        np.zeros(count),
        np.full(count, -14.62),
        random.integers(2, size=count),
        random.integers(-1, 2, size=count),
        random.lognormal(0, 1, count),
        random.lognormal(0, 40, count),
        random.normal(1e9, 1, count),
        random.normal(0, 1e-200, count),
        np.arange(count) == 0,
    ]
    values = np.array([columns[at] for at in random.integers(len(columns), size=random.integers(1, 5))]).T
    labels = random.integers(random.choice([1, 2, 3, 40]), size=count)
    groups = random.integers(random.choice([1, 2, 8]), size=count) if random.random() < 0.4 else None
    given = {
        name: some[random.integers(len(some))] for name, some in CHOICES.items() if random.random() < 0.35
    }
    return rows_of(values, labels, groups), given


def trained(rows, given, order):
    """All that training gives, as text, or its refusal."""
    try:
        tuning, evaluation = choose(rows, Options(**given))
    except KnnbatchError as error:
        assert given, "default training refused finite rows"
        return getattr(error, "reason", str(error))
    classifier = rows.classifier(tuning.spec)
    familiarity = Familiarity.learn(classifier, rows)
    unfamiliar = familiarity.unfamiliar(rows.values, classifier.answer(rows.values))
    by_row = [column[order].tolist() for column in (*review(classifier, rows), unfamiliar)]
    return json.dumps([repr(tuning), repr(evaluation), familiarity.to_json(), by_row], allow_nan=False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_training_ends_the_same_way_in_any_row_order(seed):
    rows, given = awkward(seed)
    other, order = shuffled(rows)
    assert trained(rows, given, order) == trained(other, given, slice(None))
