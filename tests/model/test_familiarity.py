import json

import numpy as np
import pytest
from specimens import bream_and_smelt, read, rows_of, shuffled, simulated

from knnbatch.model import ellipsoid
from knnbatch.model.causes import likely_cause
from knnbatch.model.familiarity import Familiarity
from knnbatch.model.options import Options
from knnbatch.model.spec import METRICS, Spec
from knnbatch.model.tuning import tune

FISH = ["fish_market.csv", "InchLake2.csv", "noaa_survey.csv.gz"]


def judge(rows, **options):
    """Which raw rows are unfamiliar to a model of these rows that was saved and loaded."""
    classifier = rows.classifier(tune(rows, Options(**options), 2).spec)
    saved = json.dumps(Familiarity.learn(classifier, rows).to_json(), allow_nan=False)
    loaded = Familiarity.from_json(json.loads(saved), rows.labels)
    return lambda values: loaded.unfamiliar(values, classifier.answer(values))


def split(rows):
    is_held_out = np.random.default_rng(0).random(len(rows)) < 0.35
    return rows.part(~is_held_out), rows.part(is_held_out)


@pytest.mark.parametrize("k", [5, None])
@pytest.mark.parametrize(
    ("units", "text"),
    [
        ([10, 1], "length would fit if multiplied by 0.1 (mm for cm?)"),
        ([1, 0.001], "weight would fit if multiplied by 1000 (kg for g?)"),
        (
            [10, 0.001],
            "length would fit if multiplied by 0.1 (mm for cm?), "
            "and weight if multiplied by 1000 (kg for g?)",
        ),
    ],
)
def test_smelt_in_another_unit_are_unfamiliar_and_the_unit_is_named(k, units, text):
    fish = bream_and_smelt()
    unfamiliar, smelt = judge(fish, k=k), fish.values[fish.labels == 1] * units
    assert not unfamiliar(fish.values).any()
    assert unfamiliar(smelt).all()
    cause = likely_cause(smelt, ["length", "weight"], unfamiliar)
    assert cause.text == text
    assert [cause.factors.get(name, 1) for name in ("length", "weight")] == pytest.approx(1 / np.array(units))


@pytest.mark.parametrize("k", [5, None])
@pytest.mark.parametrize("name", [*FISH, "pendigits.tra"])
def test_no_ordinary_file_is_mostly_unfamiliar(real_data, name, k):
    training, later = split(read(real_data / name)[0])
    found = judge(training, k=k)(later.values)
    assert found.mean() <= 0.02
    of_one_label = [found[later.labels == label] for label in np.flatnonzero(later.label_sizes >= 10)]
    few = 10 if name in FISH else len(later) // 50
    by_size = [found[np.argsort(sign * column)[:few]] for column in later.values.T for sign in (1, -1)]
    assert max(file.mean() for file in of_one_label + by_size) <= 0.5


@pytest.mark.parametrize("name", FISH)
def test_wrong_units_and_swaps_are_caught_and_named(real_data, name):
    rows, features = read(real_data / name)
    training, later = split(rows)
    unfamiliar, values = judge(training, k=5), later.values[:: 1 + len(later) // 500]
    is_weight = np.array([feature.lower().startswith("weight") for feature in features])
    to_inches = 1 / 25.4 if "length_mm" in features else 2.54 if "Inch" in name else 1 / 2.54
    for length, weight in [
        (10, 1),
        (0.1, 1),
        (to_inches, 1),
        (1, 0.001),
        (1, 1000),
        (1, 1 / 453.59237),
        (10, 10),
    ]:
        units = np.where(is_weight, weight, length)
        assert unfamiliar(values * units).mean() > 0.5
        cause = likely_cause(values * units, features, unfamiliar)
        assert [cause.factors.get(feature, 1) for feature in features] == pytest.approx(1 / units)
    cause = likely_cause(values[:, [1, 0, *range(2, len(features))]], features, unfamiliar)
    assert (cause.text, cause.factors) == (f"{features[0]} and {features[1]} look swapped", {})


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric(metric):
    unfamiliar, later = judge(simulated(400, 4), k=5, metric=metric), simulated(400, 4, seed=1).values
    assert unfamiliar(later).mean() <= 0.02
    assert unfamiliar(later * [1, 1, 1000, 1]).all()
    assert unfamiliar(later * [1, 0.01, 1, 1]).all()


def test_heavily_repeated_rows_leave_room_between_them():
    grid = np.array([[length, weight] for length in range(20, 26) for weight in range(100, 160, 10)])
    unfamiliar = judge(rows_of(np.repeat(grid, 500, axis=0), np.arange(18_000) % 3), k=5)
    assert not unfamiliar(grid + np.array([0.5, 5])).any()
    assert unfamiliar(grid * [10.0, 1]).all()


@pytest.mark.parametrize("count", [1, 2, 6, 1000])
def test_tiny_and_constant_training_sets(count):
    values = np.resize([[20.0, 14.62, 0], [22, 14.62, 0]], (count, 3))
    unfamiliar = judge(rows_of(values, np.arange(count) % 2), k=1)
    assert unfamiliar(np.array([[21, 14.7, 0], [21, 14620, 0], [0.02, 14.62, 0]])).tolist() == [
        False,
        True,
        True,
    ]


def test_the_hole_in_a_ring_is_unfamiliar():
    angles = np.linspace(0, 2 * np.pi, 500)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    unfamiliar = judge(rows_of(ring[::2], angles[::2] > 2), k=5, scaler="none", metric="euclidean")
    assert not unfamiliar(ring * 1.1).any()
    assert unfamiliar(ring * 0.1).all()


def test_a_rare_label_far_from_the_rest_is_familiar():
    common, random = simulated(30_000), np.random.default_rng(0)
    sharks = np.exp(random.normal([6, 9], 0.15, (60, 2)))
    unfamiliar = judge(rows_of([*common.values, *sharks[:20]], [*common.labels, *[9] * 20]), k=5)
    assert unfamiliar(sharks[20:]).mean() < 0.25


def test_a_few_slips_in_training_do_not_excuse_a_file_of_them():
    fish = bream_and_smelt()
    unfamiliar = judge(rows_of([*fish.values, [110, 9.8], [30, 0]], [*fish.labels, 1, 0]), k=5)
    smelt = fish.values[fish.labels == 1]
    assert unfamiliar(smelt * [10, 1]).all()
    assert unfamiliar(smelt * [1, 0.001]).all()


def test_row_order_threads_and_chunks_change_nothing():
    rows, spec = simulated(30_000, 3, group_size=4), Spec(log=True)
    other = shuffled(rows)[0]
    learned = Familiarity.learn(rows.classifier(spec), rows, 1)
    assert learned.to_json() == Familiarity.learn(other.classifier(spec), other, 2).to_json()
    queries = rows.values[:300] * np.random.default_rng(0).lognormal(0, 0.8, (300, 3))
    whole = ellipsoid.reach(learned.envelope.shape, queries)
    pieces = [ellipsoid.reach(learned.envelope.shape, piece) for piece in np.array_split(queries, 41)]
    assert np.array_equal(np.concatenate(pieces), whole)
    np.testing.assert_allclose(
        whole, np.linalg.norm(learned.envelope.shape.apply(queries), axis=1), atol=0.02
    )


def test_no_cause_is_made_up():
    fish = bream_and_smelt()
    unfamiliar, scattered = judge(fish, k=5), np.random.default_rng(0).lognormal(3, 4, (200, 2))
    assert likely_cause(scattered, ["length", "weight"], unfamiliar) is None
    assert likely_cause(fish.values, ["length", "weight"], unfamiliar) is None


def test_a_cause_is_found_among_many_features_with_bounded_effort():
    unfamiliar, asked = judge(simulated(500, 120), k=5), []
    values = simulated(2000, 120, seed=1).values * np.where(np.arange(120) == 77, 0.001, 1)

    def counting(values):
        asked.append(len(values))
        return unfamiliar(values)

    assert likely_cause(values, [f"x{at}" for at in range(120)], counting).factors == {"x77": 1000}
    assert sum(asked) < 30_000
