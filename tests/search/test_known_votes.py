"""Small cases whose right results were worked out beforehand."""

import csv
from importlib.resources import files

import numpy as np
import pytest
from searching import METHODS, electorate_of, fractions_of
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from knnbatch import KnnbatchError, KNNClassifier
from knnbatch.search.vote import Rule


@pytest.fixture(scope="module")
def fish():
    rows = list(csv.DictReader((files("knnbatch.data") / "bream_smelt.csv").read_text().splitlines()))
    ids, species, lengths, weights = (
        np.array([row[name] for row in rows]) for name in ("fish_id", "species", "length", "weight")
    )
    return ids, species, np.column_stack([lengths, weights]).astype(float)


def shares(samples, query, k, **settings):
    """The winner and the fractions, for (label, value) pairs of one feature."""
    model = KNNClassifier(k, **settings).fit([[value] for _, value in samples], [name for name, _ in samples])
    return model.predict([[query]])[0], dict(
        zip(model.classes_, model.predict_proba([[query]])[0], strict=True)
    )


def test_raw_fish(fish):
    ids, species, values = fish
    model = KNNClassifier().fit(values, species)
    distances, rows = model.kneighbors([[30, 600]])
    assert ids[rows[0]].tolist() == ["F15", "F16", "F19", "F23", "F21"]
    assert distances[0] == pytest.approx([2, 2, 10.594810, 20.5, 25.317978])
    assert model.predict_proba([[30, 600], [25, 150]]).tolist() == [[1, 0], [0.2, 0.8]]


@pytest.mark.parametrize("unit", [1, 10])
def test_scaled_fish_in_any_unit(fish, unit):
    ids, species, values = fish
    model = make_pipeline(StandardScaler(), KNNClassifier()).fit(values * [unit, 1], species)
    query = [[25 * unit, 150]]
    rows = model[1].kneighbors(model[0].transform(query), return_distance=False)
    assert sorted(ids[rows[0]]) == ["F01", "F02", "F03", "F04", "F08"]
    assert model.predict_proba(query).tolist() == [[1, 0]]


def test_when_all_vote_the_majority_wins(fish):
    _, species, values = fish
    model = KNNClassifier(49).fit(values, species)
    assert set(model.predict(values)) == {"Bream"}
    assert model.score(values, species) == 35 / 49


def test_three_samples_share_the_last_vote():
    electorate = electorate_of([(1, 2), (2, 3), (3, 3), (5, 3), (1, 6), (4, 5)], [0, 0, 1, 1, 2, 2])
    answers = electorate.answer(np.array([[2.0, 4.0]]), Rule(3))
    assert fractions_of(answers, 0) == {0: 4 / 9, 1: 3 / 9, 2: 2 / 9}
    assert answers.decisions.voter_counts[0] == 5


@pytest.mark.parametrize(("k", "published"), [(1, 97.74), (3, 97.80), (5, 97.60)])
def test_pendigits(real_data, k, published):
    training, test = (np.loadtxt(real_data / f"pendigits.{part}", delimiter=",") for part in ("tra", "tes"))
    model = KNNClassifier(k).fit(training[:, :-1], training[:, -1])
    assert 100 * model.score(test[:, :-1], test[:, -1]) == pytest.approx(published, abs=0.2)


@pytest.mark.parametrize("order", [1, -1])
def test_identical_samples_share_the_votes(order):
    samples = ([("Perch", 20)] * 3 + [("Roach", 20)] * 5)[::order]
    assert shares(samples, 20, 5) == ("Roach", {"Perch": 0.375, "Roach": 0.625})


@pytest.mark.parametrize("name", ["Bream", "Zander"])
def test_the_nearest_voter_settles_a_tie(name):
    assert shares([("Roach", 20.1), (name, 25)], 20, 2) == ("Roach", {"Roach": 0.5, name: 0.5})
    assert electorate_of([[20.1], [25]], [1, 0]).answer(np.array([[20.0]]), Rule(2)).decisions.ties[0]


def test_rounding_does_not_break_a_tie():
    assert 25.4 - 25.3 != 25.5 - 25.4
    assert shares([("Perch", 25.3), ("Roach", 25.5)], 25.4, 1)[1] == {"Perch": 0.5, "Roach": 0.5}


def test_an_exact_match_takes_all():
    samples = [("Pike", 20), ("Perch", 20.1), ("Perch", 20.2)]
    assert shares(samples, 20, 3, weights="distance") == ("Pike", {"Perch": 0, "Pike": 1})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("features", [1, 64])
def test_large_offsets_lose_nothing(features, method):
    values = np.full((2, features), 1e9)
    values[:, 0] += [3, 1]
    index = electorate_of(values, [0, 1], method=method).index
    distances, rows = index.neighbors(np.full((1, features), 1e9), 2)
    assert (distances.tolist(), rows.tolist()) == ([[1, 3]], [[1, 0]])


def test_a_zero_vector_has_no_cosine():
    model = KNNClassifier(1, metric="cosine").fit([[1, 2], [2, 1]], [0, 1])
    with pytest.raises(KnnbatchError, match="Row 2: a zero vector"):
        model.predict([[1, 1], [0, 0]])


def test_too_few_samples_are_refused_with_both_numbers():
    with pytest.raises(KnnbatchError, match=r"5.*3"):
        shares([("Perch", 1), ("Roach", 2), ("Pike", 3)], 2, 5)
    with pytest.raises(KnnbatchError, match=r"5.*3"):
        electorate_of([[1], [2], [3]], [0, 1, 2]).answer(np.zeros((1, 1)), Rule(5))
